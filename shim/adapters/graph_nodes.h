// XLA knows only the names of the graph nodes that it compiled. The framework that built them knows the rest.
#pragma once

#include <atomic>
#include <optional>
#include <string_view>

#include "lineage/traits.h"
#include "lineage/work_site.h"

namespace nanwatch {

struct NodeSource {
  StackId stack = 0;  // that built the node; for a gradient, that built the forward node
  Phase phase = Phase::forward;
  Traits::ScalerPart scaler_part = Traits::ScalerPart::none;
  std::string_view scaler;
  ModuleId module = 0;
};

// Set by the framework's adapter.
inline constinit std::atomic<std::optional<NodeSource> (*)(std::string_view)> graph_node_finder = nullptr;

// `op_name` is from an instruction's metadata. Ask on the thread that is launching the compiled function.
inline std::optional<NodeSource> source_of_graph_node(std::string_view op_name) {
  const auto find = graph_node_finder.load();
  return find ? find(op_name) : std::nullopt;
}

}  // namespace nanwatch
