// What nanwatch says on stderr. All of it works on any thread, at exit and in a forked child, keeps errno,
// and survives a pipe that is closed or unread.
#pragma once

#include <string>
#include <string_view>

namespace nanwatch {

// In as few writes as may be, so that the reports of several ranks do not interleave. A last newline is
// added if it is missing. Newlines and tabs are kept; all else is as in printable().
void print_report(std::string_view text) noexcept;

// print_report(), after "nanwatch: ".
void warn(std::string_view message) noexcept;

// One line that cannot steer a terminal: control characters and invalid UTF-8 become \xNN.
std::string printable(std::string_view name);

}  // namespace nanwatch
