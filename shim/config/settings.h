// The one table behind the variables, the command's options, its --help and docs/configuration.md.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "config/config.h"

namespace nanwatch {

// What kind of value a setting takes, and how help and errors describe it.
struct ValueForm {
  enum class Kind : uint8_t { on_off, list, folder, other };

  Kind kind;
  std::string_view placeholder;  // in --help
  std::string_view valid;        // completes "expected ..."
};

struct Setting {
  std::string_view variable;
  std::string_view option;  // empty if there is none
  ValueForm form;
  std::string_view default_text;
  std::string_view meaning;  // Markdown
  // Returns false, and changes nothing, if the text is not valid.
  bool (*read)(std::string_view text, Config& config);
};

std::span<const Setting> settings();

// `typed_name` is the variable or the option, whichever the user gave.
std::string describe_bad_value(const Setting& setting, std::string_view typed_name, std::string_view text);

}  // namespace nanwatch
