// The graphs that Python has built, with the line behind each node. Nothing is added to the graphs
// themselves: an attribute of ours would change what Grappler merges and what a SavedModel holds.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "adapters/tensorflow/abi.h"
#include "adapters/tensorflow/callers.h"
#include "base/guarded.h"

namespace nanwatch::tensorflow {

struct Node;

struct Edge {
  const Node* node = nullptr;
  int index = 0;
};

struct Node {
  std::string_view name;
  std::string_view type;
  Caller caller;
  std::vector<Edge> inputs;
  std::vector<std::string> functions;  // that it calls
};

// An output that a tape was asked to differentiate.
struct Loss {
  int output = 0;
  StackId stack = 0;  // of that request
};

struct Graph {
  const void* python_object = nullptr;
  std::map<std::string, Node, std::less<>> nodes;
  std::map<std::string, Loss, std::less<>> losses;  // by the name that the node has once calls are inlined

  const Node* find(std::string_view name) const;
};

struct Function {
  std::shared_ptr<Graph> graph;
  std::vector<const Node*> arguments;
  std::vector<Edge> results;
};

// What is known of a node that runs.
struct FoundNode {
  std::string_view type;  // as it was built
  Caller caller;
  std::optional<Loss> loss;
  std::vector<std::string> functions;
  bool is_beside_a_tape = false;  // its graph, or one around it, computes gradients
};

class Graphs {
 public:
  Graph& graph_for(const TF_Graph* key, const void* python_object);
  void add_node(Graph& graph, std::string_view name, Node node);
  void add_function(const TF_Graph* key, std::string_view name, const std::vector<std::string>& arguments,
                    const std::vector<std::pair<std::string, int>>& results);
  // Its functions keep it.
  void forget_graph(const TF_Graph* key) { open_.erase(key); }
  void mark_loss(const void* python_graph, std::string_view node, Loss loss);

  const Function* function(std::string_view name) const;
  // A node that runs under this name when that function is called.
  std::optional<FoundNode> find(std::string_view function, std::string_view name) const;
  // For a node of an unknown function, such as a dataset's: all that it may be, the newest first.
  std::vector<FoundNode> find_anywhere(std::string_view name, std::string_view type) const;

 private:
  std::optional<FoundNode> find_in(const Graph& graph, std::string_view name, int depth = 0) const;
  void mark_loss(Graph& marked, const std::string& prefix, Edge edge, StackId stack, int depth);
  void drop_oldest();

  std::unordered_map<const TF_Graph*, std::shared_ptr<Graph>> open_;
  std::map<std::string, Function, std::less<>> functions_;
  std::deque<std::shared_ptr<Graph>> by_age_;
  size_t node_count_ = 0;
};

Guarded<Graphs>& graphs();

}  // namespace nanwatch::tensorflow
