#include "stacks/source_lines.h"

#include <atomic>
#include <filesystem>
#include <fstream>

#include "base/keep_errno.h"
#include "stacks/python_heap.h"
#include "stacks/python_object.h"
#include "stacks/text.h"

namespace nanwatch {
namespace {

// linecache.cache, which maps a file's name to (size, time, lines, path).
constinit std::atomic<stacks::Address> line_cache = 0;

// A script can be a pipe, and reading that would block or take the program's input.
bool is_in_a_file(const Frame& frame) {
  std::error_code error;
  return std::filesystem::is_regular_file(frame.file, error);
}

std::vector<std::string> cached_lines(const Frame& frame, int count) {
  if (line_cache == 0) return {};
  stacks::PythonHeap heap(*stacks::python_runtime()->layout);
  const std::vector<stacks::Address> entry =
      stacks::PythonHeap::items_of(heap.value_of(heap.entries_of(line_cache), frame.file));
  if (entry.size() < 3) return {};
  const std::vector<stacks::Address> all = stacks::PythonHeap::items_of(entry[2]);
  std::vector<std::string> lines;
  for (size_t at = frame.line - 1; at < all.size() && std::ssize(lines) < count; ++at)
    lines.push_back(heap.text_of(all[at]));
  return lines;
}

}  // namespace

std::vector<std::string> source_lines_from(const Frame& frame, int count) {
  const KeepErrno keep_errno;
  if (frame.line <= 0) return {};
  if (!is_in_a_file(frame)) return cached_lines(frame, count);
  std::ifstream file(frame.file);
  std::vector<std::string> lines;
  std::string text;
  for (int number = 1; std::ssize(lines) < count && std::getline(file, text); ++number) {
    if (number >= frame.line) lines.push_back(text);
  }
  return lines;
}

std::string source_line(const Frame& frame) {
  const std::vector<std::string> lines = source_lines_from(frame, 1);
  return lines.empty() ? frame.source : std::string(stacks::trimmed(lines.front()));
}

void keep_source_of_cell(Frame& frame) {
  if (!is_in_a_file(frame)) frame.source = source_line(frame);
}

void find_line_cache() {
  // A program that has cells has imported it long since.
  const stacks::Owned cache = stacks::borrowed(
      stacks::python("PyDict_GetItemString", stacks::python("PyImport_GetModuleDict"), "linecache"))["cache"];
  if (cache) line_cache = reinterpret_cast<stacks::Address>(cache.get());
}

}  // namespace nanwatch
