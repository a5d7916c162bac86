#include "tools/nanwatch/logs/files.h"

#include <algorithm>

#include "base/log.h"
#include "tools/nanwatch/failure.h"

namespace nanwatch::logs {

namespace fs = std::filesystem;

bool is_event_log(std::string_view file_name) {
  return file_name.starts_with("nanwatch.") && file_name.ends_with(".jsonl");
}

std::vector<fs::path> find_logs(const fs::path& path, bool (*is_wanted)(std::string_view name)) {
  std::error_code error;
  if (!fs::is_directory(path, error)) return {path};
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code ignored;
    if (is_wanted(entry->path().filename().string()) && entry->is_regular_file(ignored))
      files.push_back(entry->path());
  }
  if (error) throw Failure(kBadUsage, "cannot list " + printable(path.string()) + ": " + error.message());
  std::ranges::sort(files);
  return files;
}

}  // namespace nanwatch::logs
