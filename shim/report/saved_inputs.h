// The guilty operator's inputs, as NumPy's .npy files.
#pragma once

#include <string>
#include <vector>

#include "lineage/birth.h"

namespace nanwatch {

// The file's contents. Types that NumPy lacks are widened, which changes no value.
std::string npy_of(const InputCopies::Copy& input);

// Writes a new folder below `parent`, and returns the paths of its files. Warns of what it cannot write.
std::vector<std::string> save_inputs(const Birth& birth, const std::string& parent);

}  // namespace nanwatch
