// The C++ that an ElementwiseKernel runs for each element, read just far enough to tell which outputs it is
// certain to write. In doubt, none.
#pragma once

#include <string_view>
#include <vector>

namespace nanwatch::cupy {

struct LoopBody {
  bool is_straight = true;                 // it has no branch and no loop
  std::vector<std::string_view> assigned;  // the names that every path assigns to
};

// `code` starts inside the loop, and may go on past its end.
LoopBody read_loop_body(std::string_view code);

}  // namespace nanwatch::cupy
