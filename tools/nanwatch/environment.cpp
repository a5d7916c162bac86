#include "tools/nanwatch/environment.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string_view>
#include <vector>

#include "tools/nanwatch/failure.h"

namespace nanwatch {
namespace {

using List = std::vector<std::string>;

constexpr std::string_view kOrigin = "$ORIGIN";

std::map<std::string, std::string>& record() {
  static std::map<std::string, std::string> variables;
  return variables;
}

// The first is the one to write. The loader also splits LD_PRELOAD at spaces, and has no way to quote them.
const char* separators_of(const std::string& name) {
  if (name == "XLA_FLAGS") return " ";
  return name == "LD_PRELOAD" ? ": " : ":";
}

// An empty entry is kept: in a search path it means the current folder.
List split(const std::string& name, std::string_view text) {
  List entries;
  for (size_t start = 0; !text.empty() && start <= text.size();) {
    const size_t end = std::min(text.size(), text.find_first_of(separators_of(name), start));
    entries.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return entries;
}

List read_list(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return split(name, value == nullptr ? "" : value);
}

void write_list(const std::string& name, const List& entries) {
  std::string text;
  for (size_t i = 0; i < entries.size(); ++i)
    text.append(i == 0 ? 0 : 1, separators_of(name)[0]).append(entries[i]);
  set_variable(name, text);
}

// XLA takes a value that does not start with a flag for the name of a file of them.
bool names_a_file_of_flags(const std::string& name) {
  const char* const value = name == "XLA_FLAGS" ? std::getenv(name.c_str()) : nullptr;
  const std::string_view text = value ? value : "";
  const size_t start = text.find_first_not_of(" \t\r\n");
  return start != std::string_view::npos && text[start] != '-';
}

bool contains(const List& list, const std::string& entry) {
  return std::ranges::find(list, entry) != list.end();
}

void require_listable(const std::string& name, const std::string& path) {
  const size_t at = path.find_first_of(separators_of(name));
  if (at == std::string::npos) return;
  throw Failure(kBrokenInstallation, "the path '" + path + "' contains a " +
                                         (path[at] == ' ' ? "space" : "colon") + ", which " + name +
                                         " cannot hold: move nanwatch to a folder without one");
}

std::string expand_origin(std::string value, const std::string& origin) {
  for (size_t at = value.find(kOrigin); at != std::string::npos;
       at = value.find(kOrigin, at + origin.size())) {
    value.replace(at, kOrigin.size(), origin);
  }
  return value;
}

// False if the line has neither form.
bool apply_line(const std::string& line, const std::string& origin) {
  const size_t equals = line.find('=');
  if (equals == std::string::npos) return false;
  std::string name = line.substr(0, equals);
  const bool is_list = name.ends_with('+');
  if (is_list) name.pop_back();
  if (name.empty() || name.find_first_of(" \t") != std::string::npos) return false;

  const std::string value = line.substr(equals + 1);
  if (!is_list) {
    set_unless_set(name, expand_origin(value, origin));
    return true;
  }
  if (value.find(kOrigin) != std::string::npos) require_listable(name, origin);
  put_in_front(name, expand_origin(value, origin));
  return true;
}

}  // namespace

void set_variable(const std::string& name, const std::string& value) {
  if (setenv(name.c_str(), value.c_str(), 1) != 0) throw Failure(kBrokenInstallation, "cannot set " + name);
  record()[name] = value;
}

const std::map<std::string, std::string>& variables_set() {
  return record();
}

void set_unless_set(const std::string& name, const std::string& value) {
  if (std::getenv(name.c_str()) == nullptr) set_variable(name, value);
}

void put_in_front(const std::string& name, const std::string& entries) {
  if (names_a_file_of_flags(name)) return;
  const List front = split(name, entries);
  List list = read_list(name);
  std::erase_if(list, [&](const std::string& entry) { return contains(front, entry); });
  list.insert(list.begin(), front.begin(), front.end());
  write_list(name, list);
}

void put_at_end(const std::string& name, const std::string& entry) {
  List list = read_list(name);
  if (!contains(list, entry)) list.push_back(entry);
  write_list(name, list);
}

void preload(const std::filesystem::path& library) {
  require_listable("LD_PRELOAD", library);
  List list = read_list("LD_PRELOAD");
  std::erase_if(list, [&](const std::string& entry) {
    return entry.empty() || std::filesystem::path(entry).filename() == library.filename();
  });
  list.insert(list.begin(), library);
  write_list("LD_PRELOAD", list);
}

void apply_environment_file(const std::filesystem::path& file) {
  std::ifstream stream(file);
  if (!stream)
    throw Failure(kBrokenInstallation, "cannot read " + file.string() + ": the installation is incomplete");
  int number = 0;
  for (std::string line; std::getline(stream, line);) {
    ++number;
    const size_t start = line.find_first_not_of(" \t");
    if (start == std::string::npos || line[start] == '#') continue;
    if (!apply_line(line.substr(start), file.parent_path())) {
      throw Failure(kBrokenInstallation,
                    file.string() + ":" + std::to_string(number) + ": expected NAME=VALUE or NAME+=VALUE");
    }
  }
}

}  // namespace nanwatch
