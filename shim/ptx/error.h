// The exception for a code image or PTX text that cannot be read.
#pragma once

#include <stdexcept>

namespace nanwatch::ptx {

// Malformed or oversized input. The message names the cause.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace nanwatch::ptx
