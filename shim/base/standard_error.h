// Where messages go. Descriptor 2 is not always a place for them: it may have been closed and given to a data
// file, be captured by a test runner, or be a pipe that nobody reads.
#pragma once

#include <string_view>

namespace nanwatch {

// Never waits for a reader for more than a moment. What cannot be written is dropped.
void write_to_standard_error(std::string_view text);

// The program has opened a file, and was given descriptor 2 because that was free.
void note_standard_error_taken();

// The process is ending, so no room need be left in a pipe for the program's own output.
void allow_filling_standard_error();

}  // namespace nanwatch
