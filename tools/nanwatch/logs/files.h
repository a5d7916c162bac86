// Finds the logs that a path on the command line stands for.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace nanwatch::logs {

bool is_event_log(std::string_view file_name);

// The path itself if it is no folder. Otherwise the files in and below it whose names are wanted, sorted.
// Throws Failure.
std::vector<std::filesystem::path> find_logs(const std::filesystem::path& path,
                                             bool (*is_wanted)(std::string_view name));

}  // namespace nanwatch::logs
