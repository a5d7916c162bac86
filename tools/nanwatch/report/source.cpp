#include "tools/nanwatch/report/source.h"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "stacks/text.h"
#include "tools/nanwatch/logs/line_reader.h"

namespace nanwatch::logs {
namespace {

constexpr size_t kLongestShown = 200;
constexpr uint64_t kLargestSource = uint64_t{16} << 20;

// A log may come from someone else, and a page goes to someone else: it quotes source code and nothing more.
bool is_source_file(const std::filesystem::path& path) {
  constexpr std::string_view kExtensions[] = {".py", ".pyx", ".c",   ".cc",  ".cpp", ".cxx", ".cu",
                                              ".h",  ".hh",  ".hpp", ".cuh", ".inl", ".f90", ".rs"};
  std::error_code error;
  const uint64_t bytes = std::filesystem::file_size(path, error);
  return !error && bytes <= kLargestSource && std::ranges::count(kExtensions, path.extension().string()) > 0;
}

}  // namespace

std::vector<SourceLine> source_around(const Frame& site, int context) {
  if (!site.source.empty()) return {{site.line, site.source}};
  if (site.line <= 0 || !is_source_file(site.file)) return {};
  std::ifstream file(site.file, std::ios::binary);
  LineReader reader(file);
  std::vector<SourceLine> lines;
  while (const std::optional<std::string_view> text = reader.next()) {
    const auto number = static_cast<int>(reader.line_number());
    if (number - site.line > context) break;
    if (site.line - number > context) continue;
    lines.push_back({number, std::string(text->substr(0, kLongestShown))});
    std::ranges::replace(lines.back().text, '\t', ' ');
  }
  if (!lines.empty() && lines.back().number < site.line) lines.clear();
  return lines;
}

std::string source_at(const Frame& site) {
  const std::vector<SourceLine> lines = source_around(site, 0);
  return lines.empty() ? "" : std::string(stacks::trimmed(lines.front().text));
}

}  // namespace nanwatch::logs
