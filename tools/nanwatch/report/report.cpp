#include "tools/nanwatch/report/report.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <iostream>

#include "base/log.h"
#include "tools/nanwatch/failure.h"
#include "tools/nanwatch/logs/files.h"
#include "tools/nanwatch/logs/line_reader.h"
#include "tools/nanwatch/report/html.h"
#include "tools/nanwatch/report/text.h"

namespace nanwatch {
namespace {

logs::Job read_job(const std::vector<std::string>& paths) {
  std::vector<std::filesystem::path> files;
  for (const std::string& path : paths) {
    const std::vector<std::filesystem::path> found = logs::find_logs(path, logs::is_event_log);
    if (found.empty()) {
      throw Failure(kBadUsage, "there is no nanwatch.*.jsonl in " + printable(path) +
                                   ": `nanwatch run --output-dir DIR` writes them");
    }
    files.insert(files.end(), found.begin(), found.end());
  }

  logs::Job job;
  logs::Progress progress(logs::total_bytes(files));
  for (const std::filesystem::path& file : files) job.read(*logs::open_log(file), &progress);
  if (job.events == 0) {
    throw Failure(kBadUsage, "there is no whole event in " + printable(paths.front()) +
                                 ": expected the JSON lines of nanwatch.*.jsonl");
  }
  return job;
}

void write_page(const std::string& path, const std::string& html) {
  // `--html logs/*.jsonl` would otherwise destroy the first of them.
  if (path.ends_with(".jsonl"))
    throw Failure(kBadUsage,
                  "--html would overwrite the log " + printable(path) + ": name a file for the page");
  std::ofstream file(path);
  file << html << std::flush;
  if (!file) throw Failure(kBadUsage, "cannot write " + printable(path) + ": " + std::strerror(errno));
}

}  // namespace

int perform(const ReportRequest& request) {
  const logs::Job job = read_job(request.paths);
  const logs::Outline outline = logs::outline_of(job);
  const int status = request.fails_if_found && outline.first_cause ? 1 : 0;
  if (request.html_file == "-") {
    std::cout << logs::html_of(outline);
    return status;
  }
  std::cout << logs::text_of(outline, request.is_complete);
  if (!request.html_file.empty()) {
    write_page(request.html_file, logs::html_of(outline));
    std::cout << "\nThe page is in " << printable(request.html_file) << "\n";
  }
  return status;
}

}  // namespace nanwatch
