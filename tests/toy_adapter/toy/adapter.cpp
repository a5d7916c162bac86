// The whole adapter for a made-up framework, and the example that docs/architecture.md walks through.
#include "engine/adapter.h"

#include <unistd.h>

#include <optional>

#include "base/libraries.h"
#include "engine/sites.h"
#include "process/start.h"

// The framework's own types. A real adapter checks that they are what it takes them for.
struct ToyTensor {
  float* data;
  int64_t count;
  int is_on_gpu;
};

struct ToyOperator {
  const char* name;
  ToyTensor input;
  ToyTensor output;
};

namespace nanwatch::toy {
namespace {

constexpr Library kToy{{"libtoy.so"}, "libtoy", 0};

View view_of(const ToyTensor& tensor) {
  return View::dense(reinterpret_cast<uintptr_t>(tensor.data), DType::f32, tensor.count);
}

// An operator, from its start to its end.
struct Running {
  const ToyOperator& op;
  std::string_view name;
  std::optional<WorkScope> scope;

  void begin(Engine& engine, const StreamRef& stream) {
    Work& work = scope.emplace(engine.begin(stream, engine.sites().here(stream.device()))).work();
    work.traits = {.family = name == "toy::log" ? Traits::Family::logarithm : Traits::Family::other,
                   .is_pointwise = true};
    work.inputs.push_back({.view = view_of(op.input), .name = "input"});
    scope->start();
  }

  void end() {
    if (!scope) return;
    scope->work().outputs.push_back({.view = view_of(op.output)});
    scope->end();
    scope.reset();
  }
};

thread_local Running* running = nullptr;

class ToyAdapter final : public Adapter {
 public:
  bool annotate(Selection&, WorkSite& site) override {
    if (running) site.op = running->name;
    return false;
  }

  bool is_in_operator() override { return running != nullptr; }

  WorkScope& scope_of_operator(Engine& engine, const StreamRef& stream) override {
    if (!running->scope) running->begin(engine, stream);
    return *running->scope;
  }
};

bool is_checked_on_cpu(const Engine& engine, const ToyTensor& tensor) {
  return !tensor.is_on_gpu && engine.config().devices.cpu && engine.is_checking_all();
}

void observe_loss(Engine& engine, const ToyTensor& loss) {
  const StreamRef stream = loss.is_on_gpu ? engine.streams().find(CU_STREAM_LEGACY) : StreamRef::cpu();
  if (loss.is_on_gpu ? stream.can_scan() && engine.is_checking() : is_checked_on_cpu(engine, loss)) {
    engine.observe(stream, {Work::Kind::loss,
                            engine.sites().of_call("toy::backward", stream.device()),
                            {{.view = view_of(loss)}}});
  }
  engine.note_backward_pass();
}

template <class... Arguments>
void call_real(const char* symbol, const void* caller, Arguments... arguments) {
  reinterpret_cast<void (*)(Arguments...)>(binding_for(kToy, symbol, caller).function)(arguments...);
}

}  // namespace

Adapter& adapter() {
  static constinit ToyAdapter instance;
  return instance;
}

#pragma GCC visibility push(default)

extern "C" void toy_run(const ToyOperator* op) {
  Running current{*op};
  with_engine(start_engine(), [&](Engine& engine) {
    listen_to_python();
    current.name = intern(op->name);
    running = &current;
    // On a GPU the scope begins with the first launch. On the CPU nothing else will announce the work.
    if (is_checked_on_cpu(engine, op->output)) current.begin(engine, StreamRef::cpu());
  });
  call_real("toy_run", __builtin_return_address(0), op);
  running = nullptr;
  with_running_engine([&](Engine&) { current.end(); });
}

extern "C" void toy_backward(const ToyTensor* loss) {
  with_running_engine([&](Engine& engine) { observe_loss(engine, *loss); });
  call_real("toy_backward", __builtin_return_address(0), loss);
}

extern "C" void toy_step() {
  call_real("toy_step", __builtin_return_address(0));
  with_running_engine([](Engine& engine) { engine.end_step(); });
}

#pragma GCC visibility pop

}  // namespace nanwatch::toy
