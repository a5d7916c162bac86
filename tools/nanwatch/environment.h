// Changes to this process's environment, which the user's command inherits. Making one twice is the same as
// making it once, so `nanwatch run` can be nested.
#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace nanwatch {

void set_variable(const std::string& name, const std::string& value);
void set_unless_set(const std::string& name, const std::string& value);

// All that the functions here have set so far.
const std::map<std::string, std::string>& variables_set();

// For lists that are separated by colons, or in XLA_FLAGS by spaces. `entries` is such a list too.
void put_in_front(const std::string& name, const std::string& entries);
void put_at_end(const std::string& name, const std::string& entry);

// Puts the library first in LD_PRELOAD, in place of any other copy of it. Throws Failure.
void preload(const std::filesystem::path& library);

// Applies lines of NAME=VALUE (set unless set) and NAME+=VALUE (put in front), in which $ORIGIN stands for
// the file's folder. Blank lines and those that start with # are ignored. Throws Failure.
void apply_environment_file(const std::filesystem::path& file);

}  // namespace nanwatch
