// The runs of graphs: those that the user has compiled, and until 2.0 PyNative mode's backward pass.
#include <atomic>

#include "adapters/mindspore/nodes.h"
#include "adapters/mindspore/origin.h"
#include "adapters/mindspore/training.h"
#include "base/passing_exceptions.h"
#include "process/running.h"

#define RUN_1_7                                                                                           \
  "_ZN9mindspore7compile13MindRTBackend8RunGraphERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEER" \
  "KNS_9VectorRefEPSA_"
#define RUN_2_0 "_ZN9mindspore7compile17MindRTBackendBase8RunGraphERKSsRKNS_9VectorRefEPS4_"
#define RUN_2_10 "_ZN9mindspore7backend14BackendManager3RunENS0_11BackendTypeEjRKNS_9VectorRefEPS3_"
#define SPLIT_1_7                                                                                          \
  "_ZN9mindspore7session12SessionBasic18GetSingleOpRunInfoERKSt10shared_ptrINS_5CNodeEERKNSt7__cxx1112bas" \
  "ic_stringIcSt11char_traitsIcESaIcEEERKNS0_15InputTensorInfoEPNS0_15GraphOutputInfoE"
#define SPLIT_2_0                                                                                          \
  "_ZNK9mindspore7session12SessionBasic18GetSingleOpRunInfoERKSt10shared_ptrINS_5CNodeEERKSsRKNS0_15Input" \
  "TensorInfoEPKNS0_15GraphOutputInfoE"

namespace nanwatch::mindspore {
namespace {

// An argument or a result that is only passed on.
using Word = uintptr_t;

constinit std::atomic<uint64_t> graph_runs = 0;

class GraphRun {
 public:
  GraphRun() = default;
  GraphRun(const GraphRun&) = delete;
  GraphRun& operator=(const GraphRun&) = delete;
  ~GraphRun() {
    if (outer_) exchange_latest_graph_call(*outer_);
  }

  void start() {
    const Origin caller = current_origin();
    call_ = {caller.stack, ++graph_runs};
    const GraphCall before = exchange_latest_graph_call(call_);
    if (caller.is_called_back) outer_ = before;
    adoption_.adopt({call_.stack, call_.run});
  }

  void end(Engine& engine) const { end_graph_run(engine, call_); }

 private:
  GraphCall call_;
  std::optional<GraphCall> outer_;  // the run whose callback has started this one
  Adoption adoption_;
};

template <class... Words>
Word run_graph(const char* symbol, const void* caller, Words... arguments) {
  auto* const real = real_function<Word(Words...)>(symbol, caller);
  if (!watching_engine()) return real(arguments...);
  Word result = 0;
  while_holding<GraphRun>([&](GraphRun& run) {
    with_running_engine([&](Engine&) { run.start(); });
    result = real(arguments...);
    with_running_engine([&](Engine& engine) { run.end(engine); });
  });
  return result;
}

// The node is about to be run as a single operator, in a graph of its own that remembers nothing of it.
void note_split_node(const Shared& node) {
  with_engine(watching_engine(), [&](Engine&) {
    if (Origin* run = Adoption::adopted(); run && node) run->source = Node::of(node, true)->source;
  });
}

}  // namespace

[[gnu::visibility("default")]] void run_1_7(Word backend, Word name, Word inputs, Word outputs) asm(RUN_1_7);
[[gnu::visibility("default")]] void run_2_0(Word backend, Word name, Word inputs, Word outputs) asm(RUN_2_0);
[[gnu::visibility("default")]] Word run_2_10(Word manager, Word backend, Word graph, Word inputs,
                                             Word outputs) asm(RUN_2_10);
[[gnu::visibility("default")]] Word split_1_7(Word result, Word session, const Shared& node, Word key,
                                              Word inputs, Word outputs) asm(SPLIT_1_7);
[[gnu::visibility("default")]] Word split_2_0(Word result, Word session, const Shared& node, Word key,
                                              Word inputs, Word outputs) asm(SPLIT_2_0);

void run_1_7(Word backend, Word name, Word inputs, Word outputs) {
  run_graph(RUN_1_7, __builtin_return_address(0), backend, name, inputs, outputs);
}

void run_2_0(Word backend, Word name, Word inputs, Word outputs) {
  run_graph(RUN_2_0, __builtin_return_address(0), backend, name, inputs, outputs);
}

Word run_2_10(Word manager, Word backend, Word graph, Word inputs, Word outputs) {
  return run_graph(RUN_2_10, __builtin_return_address(0), manager, backend, graph, inputs, outputs);
}

Word split_1_7(Word result, Word session, const Shared& node, Word key, Word inputs, Word outputs) {
  note_split_node(node);
  return real_function<decltype(split_1_7)>(SPLIT_1_7, __builtin_return_address(0))(result, session, node,
                                                                                    key, inputs, outputs);
}

Word split_2_0(Word result, Word session, const Shared& node, Word key, Word inputs, Word outputs) {
  note_split_node(node);
  return real_function<decltype(split_2_0)>(SPLIT_2_0, __builtin_return_address(0))(result, session, node,
                                                                                    key, inputs, outputs);
}

}  // namespace nanwatch::mindspore
