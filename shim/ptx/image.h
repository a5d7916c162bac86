// Finds the PTX in whatever was handed to a module or library load.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ptx/error.h"

namespace nanwatch::ptx {

using Bytes = std::span<const std::byte>;

// The bytes of an image. CUDA's load calls pass no length, so it is read from the image: a fatbin wrapper
// (which is followed to its fatbin), a fatbin, an ELF cubin or PTX text. Empty if it is none of them.
Bytes measure_image(const void* image);

// The PTX texts in a measured image, unpacked, that suit a device of that capability (90 for sm_90): those
// of the highest target that it can run, or else of the lowest. Empty if there is only machine code.
std::vector<std::string> extract_ptx(Bytes image, int capability);

// Identifies a cubin by its machine code and its kernels' names, whatever else it carries. For a fatbin, the
// cubins of its lowest target.
std::vector<uint64_t> digests_of_code(Bytes image);

}  // namespace nanwatch::ptx
