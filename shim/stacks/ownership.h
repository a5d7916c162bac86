// Which code is the user's own, judged by paths and names.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "stacks/frame.h"

namespace nanwatch::stacks {

// Sets is_user throughout a Python stack.
void mark_user_python_frames(std::span<Frame> frames);

// The innermost user frame, or else the innermost one of an installed package that is not a framework.
std::optional<Frame> python_site(std::span<const Frame> frames);

// The innermost frame of an installed package. One that only hands the call on, as torch.nn.functional does,
// is passed over if there is another.
std::optional<Frame> library_site(std::span<const Frame> frames);

// Whether a file belongs to a framework or its like, which every part of a program runs through.
bool is_framework(std::string_view path);

// What follows site-packages/ in an installed file's path. Empty for any other file.
std::string_view installed_path(std::string_view path);

// A file that torch.compile wrote.
bool is_inductor_output(std::string_view path);

bool is_user_binary(std::string_view path, bool is_executable);

// False for the headers of the system, CUDA and installed packages, and for nvcc's generated files.
bool is_user_source(std::string_view path);

// False for the namespaces of the C++ and CUDA libraries, and for what compilers generate.
bool is_user_function(std::string_view short_name);

// Named like an entry point of a CUDA library: cudaMalloc, cuLaunchKernel, cublasSgemm_v2.
bool has_cuda_api_name(std::string_view short_name);

}  // namespace nanwatch::stacks
