// Undoes what TensorFlow's passes do to the names of a graph's nodes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nanwatch::tensorflow {

// The names that a node may have had before Grappler, the likeliest first. The first is its own.
std::vector<std::string> earlier_names(std::string_view name);

// What follows the name of a call, a condition or a loop, once a function has been inlined there.
struct InlinedName {
  size_t function = 0;    // the position among the node's functions: then and else, or cond and body
  std::string_view name;  // in that function
};
InlinedName parse_inlined(std::string_view rest);

}  // namespace nanwatch::tensorflow
