// TensorFlow's executors run every kernel through its device.
#include <mutex>

#include "adapters/tensorflow/adapter.h"
#include "adapters/tensorflow/async_operator.h"
#include "adapters/tensorflow/training.h"
#include "adapters/tensorflow/watching.h"
#include "base/passing_exceptions.h"

#define COMPUTE "7ComputeEPNS_8OpKernelEPNS_15OpKernelContextE"
#define COMPUTE_ASYNC "12ComputeAsyncEPNS_13AsyncOpKernelEPNS_15OpKernelContextESt8functionIFvvEE"
#define ON_GPU "_ZN10tensorflow13BaseGPUDevice"
#define ON_CPU "_ZN10tensorflow16ThreadPoolDevice"
#define ENQUEUE_CALLBACK                                                                              \
  "_ZN10tensorflow8EventMgr15EnqueueCallbackEPN15stream_executor6StreamESt8functionIFvvEESt10unique_" \
  "ptrINS1_"                                                                                          \
  "5EventESt14default_deleteIS8_EE"

namespace nanwatch::tensorflow {
namespace {

using Compute = void (*)(void* device, OpKernel* kernel, OpKernelContext* context);
// C++ passes a std::function by value as a pointer to the caller's copy.
using ComputeAsync = void (*)(void* device, OpKernel* kernel, OpKernelContext* context, Callback* done);

// A variable's own lock is out of reach, and a scan on the CPU must not meet another thread's assignment.
constinit std::mutex variables_on_cpu;

// What comes before any kernel. Null if it is to be left alone.
const Kernel* prepare(void* device, const OpKernel* running, OpKernelContext* context, bool is_on_cpu) {
  const Kernel* kernel = nullptr;
  with_engine(watching_engine(), [&](Engine& engine) {
    if (!Arguments::learn_layout(device, running, context))
      return give_up("its kernels' arguments cannot be found");
    kernel = find_kernel(running);
    if (!kernel) return;
    if (!is_on_cpu) note_compute_stream(Arguments(context, false).stream());
    // Several steps may run in one call, as a loop. Each then begins by reading the weights again.
    const bool may_begin_step = !kernel->function.empty() ||
                                (kernel->node && kernel->facts.variables == OperatorFacts::Variables::read);
    if (!may_begin_step || Operator::caller_of(*kernel).phase != Phase::forward) return;
    if (kernel->last_step == engine.step()) end_step_if_updated(engine);
    kernel->last_step = engine.step();
  });
  return kernel;
}

bool is_compiled(const Kernel& kernel, const OpKernel* running) {
  return !kernel.function.empty() && class_name_has(running, "Xla");
}

struct Run {
  void begin(Engine& engine, const Kernel& kernel, Arguments arguments, bool is_compiled) {
    const bool is_checked_on_cpu = arguments.is_on_cpu() && engine.config().devices.cpu;
    if (is_checked_on_cpu && kernel.facts.variables != OperatorFacts::Variables::none) turn.lock();
    current.emplace(kernel, arguments, Operator::caller_of(kernel));
    if (current->caller().phase == Phase::backward) note_backward_pass(engine);
    current->start(engine, operator_adapter(),
                   is_checked_on_cpu && kernel.facts.kind == OperatorFacts::Kind::computes);
    if (is_compiled) compiled.emplace(engine, kernel.plan, arguments);
  }

  void end(Engine& engine) {
    if (Progress* whole = current->whole()) return static_cast<AsyncOperator*>(whole)->finish(engine);
    current->end();
    if (compiled) compiled->finish(engine);
    current->judge_results(engine);
  }

  std::unique_lock<std::mutex> turn{variables_on_cpu, std::defer_lock};
  std::optional<Operator> current;
  std::optional<CompiledCall> compiled;
};

void compute(Compute real, void* device, OpKernel* running, OpKernelContext* context, bool is_on_cpu) {
  const Kernel* const kernel = prepare(device, running, context, is_on_cpu);
  if (!kernel) return real(device, running, context);
  while_holding<Run>([&](Run& run) {
    with_running_engine([&](Engine& engine) {
      run.begin(engine, *kernel, {context, is_on_cpu}, is_compiled(*kernel, running));
    });
    real(device, running, context);
    with_running_engine([&](Engine& engine) { run.end(engine); });
  });
}

void compute_async(ComputeAsync real, void* device, OpKernel* running, OpKernelContext* context,
                   Callback* done, bool is_on_cpu) {
  const Kernel* const kernel = prepare(device, running, context, is_on_cpu);
  const auto forward = [&] { real(device, running, context, done); };
  if (!kernel) return forward();
  struct Start {
    std::shared_ptr<AsyncOperator> current;
    Callback job;
  };
  while_holding<Start>([&](Start& start) {
    with_running_engine([&](Engine&) {
      start.current = std::make_shared<AsyncOperator>(*kernel, Arguments(context, is_on_cpu),
                                                      is_compiled(*kernel, running));
      *done = start.current->finished_by(*done);
      start.job = std::ref(forward);
    });
    start.job ? start.current->run(start.job) : forward();
  });
}

}  // namespace

#pragma GCC visibility push(default)
void compute_on_gpu(void* device, OpKernel* kernel, OpKernelContext* context) asm(ON_GPU COMPUTE);
void compute_on_cpu(void* device, OpKernel* kernel, OpKernelContext* context) asm(ON_CPU COMPUTE);
void start_on_gpu(void* device, OpKernel* kernel, OpKernelContext* context,
                  Callback* done) asm(ON_GPU COMPUTE_ASYNC);
void start_on_cpu(void* device, OpKernel* kernel, OpKernelContext* context,
                  Callback* done) asm(ON_CPU COMPUTE_ASYNC);
// Has the callback run once the stream has come this far.
void enqueue_callback(void* manager, void* stream, Callback* callback, void* event) asm(ENQUEUE_CALLBACK);
#pragma GCC visibility pop

void compute_on_gpu(void* device, OpKernel* kernel, OpKernelContext* context) {
  compute(NANWATCH_TF_REAL(compute_on_gpu, ON_GPU COMPUTE), device, kernel, context, false);
}

void compute_on_cpu(void* device, OpKernel* kernel, OpKernelContext* context) {
  compute(NANWATCH_TF_REAL(compute_on_cpu, ON_CPU COMPUTE), device, kernel, context, true);
}

void start_on_gpu(void* device, OpKernel* kernel, OpKernelContext* context, Callback* done) {
  compute_async(NANWATCH_TF_REAL(start_on_gpu, ON_GPU COMPUTE_ASYNC), device, kernel, context, done, false);
}

void start_on_cpu(void* device, OpKernel* kernel, OpKernelContext* context, Callback* done) {
  compute_async(NANWATCH_TF_REAL(start_on_cpu, ON_CPU COMPUTE_ASYNC), device, kernel, context, done, true);
}

void enqueue_callback(void* manager, void* stream, Callback* callback, void* event) {
  with_running_engine([&](Engine&) {
    Operator* const running = running_operator();
    if (!running || !running->owns_launches()) return;
    // An executor may run an AsyncOpKernel as it does any other, and wait for it.
    if (!running->whole())
      running->become_part_of(
          std::make_shared<AsyncOperator>(running->kernel(), running->arguments(), false));
    *callback = static_cast<AsyncOperator*>(running->whole())->continued_by(*callback);
  });
  NANWATCH_TF_REAL(enqueue_callback, ENQUEUE_CALLBACK)(manager, stream, callback, event);
}

}  // namespace nanwatch::tensorflow
