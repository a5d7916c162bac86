#include "tools/nanwatch/doctor/examination.h"

#include <fmt/format.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <sstream>

#include "base/log.h"
#include "config/config.h"
#include "tools/nanwatch/failure.h"
#include "tools/nanwatch/logs/files.h"
#include "tools/nanwatch/logs/line_reader.h"
#include "tools/nanwatch/report/job.h"

namespace nanwatch {

namespace fs = std::filesystem;

Words lines_of(const std::string& text) {
  Words lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

Examination::Examination() : scratch_(fs::temp_directory_path() / "nanwatch-doctor-XXXXXX") {
  if (!mkdtemp(scratch_.data()))
    throw Failure(kBrokenInstallation,
                  "cannot make " + scratch_ + ": " + std::strerror(errno) + "; set TMPDIR");
}

Examination::~Examination() {
  std::error_code ignored;
  fs::remove_all(scratch_, ignored);
}

void Examination::say(std::string_view verdict, std::string_view subject, std::string_view fact,
                      std::string_view advice) {
  fmt::print("{:<6}{:<11}{}\n", verdict, subject, printable(fact));
  if (!advice.empty()) fmt::print("{:17}{}\n", "", advice);
  std::fflush(stdout);
}

void Examination::fail(std::string_view subject, std::string_view fact, std::string_view advice) {
  ++problems_;
  say("FAIL", subject, fact, advice);
}

Planting Examination::plant(Words command, Words variables) {
  const fs::path folder = fs::path(scratch_) / std::to_string(++plantings_);
  fs::create_directory(folder);
  variables.push_back("NANWATCH_OUTPUT_DIR=" + folder.string());
  Planting planting{run_child(std::move(command), std::move(variables), scratch_)};
  logs::Job job;
  for (const fs::path& file : logs::find_logs(folder, logs::is_event_log)) job.read(*logs::open_log(file));
  const std::vector<const logs::Incident*> findings = job.findings.in_order();
  if (planting.status != kStopStatus || findings.empty()) return planting;
  const auto& birth = *findings[0]->birth();
  planting.op = birth.op;
  if (birth.site) planting.function = birth.site->function;
  return planting;
}

}  // namespace nanwatch
