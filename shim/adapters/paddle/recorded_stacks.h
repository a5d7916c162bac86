// The Python stacks that Paddle keeps in the nodes of its graphs, as text.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lineage/work_site.h"

namespace nanwatch::paddle {

inline constexpr std::string_view kStackAttribute = "op_callstack";

// What a node's stack tells.
struct Builder {
  SourcesId sources = 0;
  Phase phase = Phase::forward;
  bool starts_backward = false;  // from the loss
};

// The texts are outermost first, and each frame is followed by its code. Thread-safe.
Builder builder_of(const std::vector<std::string>& texts);

// As Python prints it:   File "train.py", line 7, in forward
std::optional<Frame> frame_in(std::string_view text);
// The frames are innermost first.
SourcesId sources_of(std::vector<Frame> frames);

}  // namespace nanwatch::paddle
