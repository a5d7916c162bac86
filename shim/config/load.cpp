#include "config/load.h"

#include <algorithm>

#include "config/settings.h"
#include "config/spelling.h"
#include "config/suppressions.h"
#include "config/values.h"

namespace nanwatch {
namespace {

std::string describe_unknown_variable(std::string_view name) {
  std::string message = "unknown variable " + std::string(name);
  if (const Setting* meant = closest_setting(name)) {
    return message + ": did you mean " + std::string(meant->variable) + "?";
  }
  std::string_view separator = ": expected one of ";
  for (const Setting& setting : settings()) {
    message.append(separator).append(setting.variable);
    separator = ", ";
  }
  return message;
}

void read_variable(std::string_view name, std::string_view value, LoadedConfig& loaded) {
  const auto setting = std::ranges::find(settings(), name, &Setting::variable);
  if (setting == settings().end()) {
    loaded.problems.push_back(describe_unknown_variable(name));
  } else if (!unquote(value).empty() && !setting->read(value, loaded.config)) {
    loaded.problems.push_back(describe_bad_value(*setting, name, value));
  }
}

}  // namespace

LoadedConfig load_config(const char* const* environment) {
  LoadedConfig loaded;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const std::string_view entry = *environment;
    const size_t equals = entry.find('=');
    if (!entry.starts_with("NANWATCH_") || equals == std::string_view::npos) continue;
    read_variable(entry.substr(0, equals), entry.substr(equals + 1), loaded);
  }
  if (!loaded.config.save_inputs.empty()) loaded.config.sync = true;
  for (const std::string& path : loaded.config.suppression_files) {
    SuppressionList list = read_suppressions(path);
    std::ranges::move(list.entries, std::back_inserter(loaded.config.suppressions));
    std::ranges::move(list.problems, std::back_inserter(loaded.problems));
  }
  return loaded;
}

}  // namespace nanwatch
