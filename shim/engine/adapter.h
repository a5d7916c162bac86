// What the engine asks of a framework. There is one adapter for each, and several may be active in a process.
// Unless it says otherwise, each method is about the calling thread. The defaults know nothing.
#pragma once

#include <optional>
#include <span>
#include <stdexcept>
#include <string>

#include "base/thrown_object.h"
#include "lineage/lasting_state.h"
#include "outputs/access.h"

namespace nanwatch {

class Engine;
class Selection;
class StreamRef;
class WorkScope;
struct Observation;

// The launch of a kernel that no operator answers for.
struct KernelLaunch {
  std::string_view name;                  // mangled and interned
  std::span<const Parameter> parameters;  // empty if their layout is not known
  std::span<const std::byte> arguments;   // packed as `parameters` says
  std::span<const Access> accesses;       // as far as its PTX or its signature tells
  bool has_ptx = false;                   // they come from its PTX
  std::string_view gap;                   // why they may not be all; empty if they are
  const void* module = nullptr;           // the module or library that it came from, if that was seen
  // Not null if the kernel is only being put into a graph. Its scope then has no real stream, and whatever is
  // to be observed once it has run goes here.
  std::vector<Observation>* afterwards = nullptr;
};

class Adapter {
 public:
  // What a copy to the host reads.
  struct CopySource {
    std::optional<Input> floats;  // nothing if it holds none
  };

  // Python is about to run an extension module's entry point, such as PyInit_core. There may be no engine
  // yet.
  virtual void on_python_import(const char* /*entry_point*/) noexcept {}
  // What dlsym is to give for one of the symbols that some adapter lists under LOOKUPS.
  virtual void* wrap_lookup(const char* /*symbol*/, void* found) noexcept { return found; }
  // After each successful cuInit.
  virtual void on_cuda_start(Engine& /*engine*/) {}
  // A step has ended, or a capture has begun or ended. Unless operators are wanted, only the ends of steps
  // matter. It may be called on any thread.
  virtual void set_operators_wanted(bool /*are_wanted*/) {}

  // Adds what it knows to the site of work that is being enqueued now. Returns whether that includes the
  // stack.
  virtual bool annotate(Selection& /*selection*/, WorkSite& /*site*/) { return false; }

  // Whether one of its operators is running and answers for the kernels, copies and memsets that are
  // enqueued. Those are then checked together when it ends, since between them its outputs are half written.
  virtual bool is_in_operator() { return false; }

  // The next two are asked only while is_in_operator().

  // The operator's started scope, just before it enqueues on `stream`. Most operators enqueue nothing, so an
  // adapter begins the scope at the first call, and ends it when the operator returns.
  virtual WorkScope& scope_of_operator(Engine& /*engine*/, const StreamRef& /*stream*/) {
    throw std::logic_error("an adapter has an operator with no scope");
  }
  // Whether the operator only moves bytes, which keep whatever was known about them.
  virtual bool copies_untyped_bytes() { return false; }

  // Whether what is enqueued now is a trial on made-up data, such as an autotuner's.
  virtual bool is_in_trial_run() { return false; }
  // Whether a bare kernel only ever serves such trials. The name is mangled.
  virtual bool is_trial_kernel(std::string_view /*name*/) { return false; }

  // Whether it can tell more about a bare kernel's tensors than the kernel's own code does.
  virtual bool knows_launch(const KernelLaunch& /*launch*/) { return false; }
  // Then it gives the inputs and the outputs, in place of WorkScope::describe_kernel(). The scope has not
  // started.
  virtual void describe_launch(const KernelLaunch& /*launch*/, WorkScope& /*scope*/) {}

  // A graph is about to be launched, whose nodes raise no events.
  virtual void on_graph_launch(const StreamRef& /*stream*/) {}

  // Nothing if the framework does not know the type of these bytes.
  virtual std::optional<CopySource> source_of_copy(Range /*bytes*/) { return std::nullopt; }
  // For a framework that leaves its copies to a thread of its own: adds who asked for the one that writes or
  // reads these bytes of a device.
  virtual void annotate_upload(Range /*bytes*/, WorkSite& /*site*/) {}
  virtual void annotate_download(Range /*bytes*/, WorkSite& /*site*/) {}
  // Adds the tensors of the program's models and optimizers, and perhaps of what it is saving.
  // It may be called on any thread, with no GIL.
  virtual void list_state(std::vector<StateTensor>& /*tensors*/, bool /*with_checkpoints*/) {}

  // Whether an allocation that failed with this stack came from the framework's own allocator, which retries,
  // and calls FailedAllocations::on_cache_exhausted() when it gives up.
  virtual bool retries_allocation(StackId /*stack*/) { return false; }
  // For one of the framework's exception types whose what() is unsafe or slow to call.
  virtual std::optional<std::string> message_of(const ThrownObject& /*thrown*/) { return std::nullopt; }

 protected:
  ~Adapter() = default;
};

// If operators of several are running at once, the first in the list answers for the work.
using Adapters = std::span<Adapter* const>;

}  // namespace nanwatch
