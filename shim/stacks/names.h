// Turns symbols into the C++ function names that a stack shows.
#pragma once

#include <string>
#include <string_view>

namespace nanwatch::stacks {

// The signature behind a symbol, less suffixes such as ".cold". Other names come back as they are.
std::string demangle(std::string_view symbol);

// A signature without its return type, template arguments and parameters: "solver::Grid::step".
std::string short_name(std::string_view signature);

}  // namespace nanwatch::stacks
