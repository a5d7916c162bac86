#include "adapters/mindspore/source_lines.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <fstream>
#include <optional>

#include "base/interner.h"
#include "config/values.h"
#include "stacks/module_paths.h"

namespace nanwatch::mindspore {
namespace {

constexpr std::string_view kFileMark = "In file ";
// It is followed by one stack for each forward node, each of which starts with a dash.
constexpr std::string_view kForwardHeading = "Corresponding forward node";
constexpr std::string_view kOptimizerFolders[] = {"/mindspore/nn/optim/", "/mindspore/experimental/optim/",
                                                  "/mindspore/mint/optim/"};

constinit Cache<bool, 1024, 4> stacks_in_optimizers;
constinit Cache<std::string_view, 256, 4> functions_of_lines;

struct SourceLine {
  Frame frame;
  std::string_view code;
};

// 1.7 writes "In file a.py(22)/CODE/", 2.0 "In file a.py:22/CODE/" and 2.10 "In file a.py:22, 15~26/CODE/".
std::optional<SourceLine> parse_line(std::string_view text) {
  const size_t mark = text.find(kFileMark);
  if (mark == std::string_view::npos) return std::nullopt;
  text.remove_prefix(mark + kFileMark.size());
  for (size_t at = text.find_first_of("(:"); at != std::string_view::npos;
       at = text.find_first_of("(:", at + 1)) {
    int line = 0;
    const auto [end, error] = std::from_chars(text.data() + at + 1, text.data() + text.size(), line);
    const std::string_view rest = text.substr(end - text.data());
    const size_t code = rest.find_first_not_of("0123456789~, )");
    // A folder's name may have a number in brackets too.
    const bool is_in_folder = text[at] == '(' && !text.substr(0, at).ends_with(".py") && text[0] != '<';
    if (error != std::errc{} || is_in_folder ||
        (code != std::string_view::npos && !std::strchr("/\n", rest[code])))
      continue;
    const size_t first_word = code == std::string_view::npos ? code : rest.find_first_not_of(" \t", code + 1);
    return SourceLine{{std::string(text.substr(0, at)), line},
                      rest.substr(std::min(first_word, rest.size()))};
  }
  return std::nullopt;
}

// MindSpore does not tell a line's function, so it is taken from the file: the last `def` that is indented
// less.
std::string_view read_function_around(const Frame& frame) {
  std::vector<std::pair<size_t, std::string>> open;  // with their indentation
  std::ifstream file(frame.file);
  std::string text;
  for (int number = 1; number <= frame.line && std::getline(file, text); ++number) {
    const size_t indentation = text.find_first_not_of(" \t\r");
    if (indentation == std::string::npos || text[indentation] == '#' || text[indentation] == ')') continue;
    while (!open.empty() && open.back().first >= indentation) open.pop_back();
    std::string_view code = std::string_view(text).substr(indentation);
    if (remove_prefix(code, "def ")) open.emplace_back(indentation, code.substr(0, code.find('(')));
  }
  return open.empty() ? "<graph>" : intern(open.back().second);
}

std::string_view function_around(const Frame& frame) {
  Fingerprint key;
  key.add(frame.file);
  key.add(frame.line);
  if (const std::optional<std::string_view> known = functions_of_lines.find(key.value())) return *known;
  const std::string_view function = read_function_around(frame);
  functions_of_lines.store(key.value(), function);
  return function;
}

StackId stack_from(std::span<const std::string> lines) {
  std::vector<Frame> frames;
  for (const std::string& text : lines) {
    std::optional<SourceLine> line = parse_line(text);
    // 2.10 follows each line with the definition of its function.
    if (!line || line->code.starts_with("def ") || line->code.starts_with('@')) continue;
    line->frame.function = function_around(line->frame);
    frames.push_back(std::move(line->frame));
  }
  return frames.empty() ? 0 : intern_python_stack(std::move(frames));
}

// A Cell's scope is such as first-Dense, and a gradient formula's gradLog, or in 2.10 Grad_Log.
void read_scopes(std::string_view full_name, Source& source) {
  std::string cells;
  for (size_t end = 0; (end = full_name.find('/')) != std::string_view::npos;
       full_name.remove_prefix(end + 1)) {
    std::string_view scope = full_name.substr(0, end);
    remove_suffix(scope, "-expand");
    std::string_view name = scope;
    if (const size_t dash = scope.rfind('-'); dash != std::string_view::npos) {
      cells.append(cells.empty() ? "" : ".").append(scope.substr(0, dash));
    } else if (source.is_backward && (remove_prefix(name, "Grad_") || remove_prefix(name, "grad")) &&
               !name.empty()) {
      source.formula = intern(scope);
      source.forward_operator = intern(name);
    }
  }
  source.module = intern_module_path(cells);
}

}  // namespace

Source source_from(std::string_view full_name, std::span<const std::string> lines) {
  const auto heading =
      std::ranges::find_if(lines, [](const std::string& line) { return line.starts_with(kForwardHeading); });
  Source source{.built_at = stack_from({lines.begin(), heading})};
  if (source.built_at != 0) {
    source.as_sources = intern_sources({&source.built_at, 1});
    const std::vector<Frame> frames = resolve_stack(source.built_at).python;
    source.is_users_code = !frames.empty() && frames.front().is_user;
  }
  if (heading != lines.end() && heading + 1 != lines.end()) {
    const auto second = std::find_if(heading + 2, lines.end(),
                                     [](const std::string& line) { return line.starts_with(" - "); });
    source.forward_stack = stack_from({heading + 1, second});
  }
  // A forward node names itself as the forward one once a gradient's equal node has been merged into it.
  if (source.forward_stack == source.built_at) source.forward_stack = 0;
  source.is_backward =
      source.forward_stack != 0 || full_name.starts_with("Gradients/") || full_name.starts_with("Bprop/");
  read_scopes(full_name, source);
  return source;
}

bool is_in_an_optimizer(StackId python_stack) {
  if (python_stack == 0) return false;
  if (const std::optional<bool> known = stacks_in_optimizers.find(python_stack)) return *known;
  const bool is_inside = std::ranges::any_of(resolve_stack(python_stack).python, [](const Frame& frame) {
    return std::ranges::any_of(kOptimizerFolders, [&](std::string_view folder) {
      return frame.file.find(folder) != std::string::npos;
    });
  });
  stacks_in_optimizers.store(python_stack, is_inside);
  return is_inside;
}

}  // namespace nanwatch::mindspore
