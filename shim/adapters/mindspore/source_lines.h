// Where in the program a node of a graph comes from, as MindSpore's own error messages would tell it.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "stacks/modules.h"
#include "stacks/stacks.h"

namespace nanwatch::mindspore {

// Its names are interned.
struct Source {
  StackId built_at = 0;
  SourcesId as_sources = 0;    // that one stack
  bool is_users_code = false;  // its innermost frame is
  ModuleId module = 0;

  // Of a gradient's node.
  bool is_backward = false;
  std::string_view formula;           // such as gradLog
  std::string_view forward_operator;  // such as Log
  StackId forward_stack = 0;
};

// `full_name` is such as Gradients/Default/network-Net/gradLog/Mul-op49.
Source source_from(std::string_view full_name, std::span<const std::string> lines);

// Whether the stack passes through one of MindSpore's optimizers.
bool is_in_an_optimizer(StackId python_stack);

}  // namespace nanwatch::mindspore
