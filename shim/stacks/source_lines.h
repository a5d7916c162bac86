// The text of the program's source.
#pragma once

#include <string>
#include <vector>

#include "stacks/frame.h"

namespace nanwatch {

// Up to `count` lines from the frame's own on, with their indentation. They come from its file or, for a
// notebook's cell, from Python's `linecache`. Works on any thread, and takes no GIL.
std::vector<std::string> source_lines_from(const Frame& frame, int count);

// The frame's line without its indentation, or nothing if it cannot be had.
std::string source_line(const Frame& frame);

// Fills in `Frame::source` if no file holds the line, since it will be gone with the process.
void keep_source_of_cell(Frame& frame);

// Call it once, with the GIL.
void find_line_cache();

}  // namespace nanwatch
