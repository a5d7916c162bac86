// Every operator, eager or in a graph, is a kernel that Paddle picks from one table. The first time that a
// kernel is picked, its two entry points are replaced with ours.
#include "adapters/paddle/hook.h"
#include "adapters/paddle/host_reads.h"
#include "adapters/paddle/operator_run.h"
#include "adapters/paddle/symbols.h"
#include "base/guarded.h"
#include "base/libraries.h"
#include "base/log.h"
#include "base/passing_exceptions.h"

#define MOST_KERNELS 4096
#define AS_TEXT(number) #number
#define VALUE_AS_TEXT(number) AS_TEXT(number)

namespace nanwatch::paddle {

// Nothing among a kernel's arguments says which kernel it is, so each gets entry points that note its number.
extern "C" {
using EntryPoint = std::byte[16];
[[gnu::visibility("hidden")]] extern EntryPoint nanwatch_paddle_plain_entries[MOST_KERNELS];
[[gnu::visibility("hidden")]] extern EntryPoint nanwatch_paddle_context_entries[MOST_KERNELS];
[[gnu::tls_model("initial-exec"), gnu::used]] constinit thread_local uint32_t nanwatch_paddle_entered = 0;
}

asm(R"(
  .macro paddle_entries table, handler
  .globl \table
  .hidden \table
  .balign 16
\table:
  .set .Lpaddle_number, 0
  .rept )" VALUE_AS_TEXT(MOST_KERNELS) R"(
  endbr64
  mov $.Lpaddle_number, %r11d
  jmp 1f
  .balign 16
  .set .Lpaddle_number, .Lpaddle_number + 1
  .endr
1:
  mov nanwatch_paddle_entered@gottpoff(%rip), %r10
  mov %r11d, %fs:(%r10)
  jmp \handler
  .endm

  .pushsection .text
  .cfi_startproc
  paddle_entries nanwatch_paddle_plain_entries, nanwatch_paddle_run_plain
  paddle_entries nanwatch_paddle_context_entries, nanwatch_paddle_run_in_context
  .cfi_endproc
  .popsection
)");

namespace {

struct WrappedKernel {
  Operator op;
  Signature signature;
  void* plain_function = nullptr;
  void* context_function = nullptr;
  bool is_on_cpu = false;
};

constinit std::array<const WrappedKernel*, MOST_KERNELS> wrapped_kernels{};

Guarded<size_t>& wrapped_count() {
  static auto* const count = [] {
    auto* const made = new Guarded<size_t>;
    made->hold_across_forks();
    return made;
  }();
  return *count;
}

bool needs_wrapping(KernelFields& fields) {
  const void* const function = std::atomic_ref(fields.context_function).load();
  return function && !is_ours(function);
}

Operator operator_for(const std::string& name, const KernelFields& fields) {
  constexpr int kStridedLayout = 9;
  const Abi& abi = Abi::get();
  Operator op{intern(name), facts_of(intern(name))};
  op.facts.only_views &= fields.inputs.size > 0 && fields.inputs.data->key.layout == kStridedLayout;
  // So that --check and --skip take an operator's new name and its older one, in every mode.
  if (abi.older_name_of) op.names = Scope::inside(nullptr, intern(abi.older_name_of(name)));
  op.names = Scope::inside(op.names, op.name);
  return op;
}

void wrap(const Kernel* kernel, const std::string& name, const KernelKey& key) {
  KernelFields& fields = Abi::get().fields_of(kernel);
  if (!needs_wrapping(fields)) return;
  auto wrapped = std::make_unique<WrappedKernel>(operator_for(name, fields), Signature::of(fields));
  wrapped->is_on_cpu = key.backend == KernelKey::kCpu;

  const auto count = wrapped_count().lock();
  if (!needs_wrapping(fields) || *count > MOST_KERNELS) return;
  const size_t number = (*count)++;
  if (number == MOST_KERNELS)
    return warn(
        "this program uses more of Paddle's kernels than nanwatch can follow. The rest get no operator");
  wrapped->plain_function = fields.plain_function;
  wrapped->context_function = fields.context_function;
  const bool wraps_plain = fields.plain_function && PlainCall::can_hold(wrapped->signature);
  wrapped_kernels[number] = wrapped.release();
  if (wraps_plain) std::atomic_ref(fields.plain_function).store(nanwatch_paddle_plain_entries[number]);
  std::atomic_ref(fields.context_function).store(nanwatch_paddle_context_entries[number]);
}

}  // namespace

struct KernelChoice {
  const Kernel* kernel;
  uint64_t flags;
};

// It declares every register and word that an argument can be in, and passes them all on.
extern "C" [[gnu::used, gnu::no_sanitize_address]] void nanwatch_paddle_run_plain(
    uint64_t w0, uint64_t w1, uint64_t w2, uint64_t w3, uint64_t w4, uint64_t w5, double r0, double r1,
    double r2, double r3, double r4, double r5, double r6, double r7, PlainCall::Stack stack) {
  const WrappedKernel& kernel = *wrapped_kernels[nanwatch_paddle_entered];
  const PlainCall call{{w0, w1, w2, w3, w4, w5}, {r0, r1, r2, r3, r4, r5, r6, r7}, stack};
  const auto real = reinterpret_cast<decltype(&nanwatch_paddle_run_plain)>(kernel.plain_function);
  run_operator(
      kernel.op, [&](Arguments& arguments) { arguments.read(kernel.signature, call); },
      [&] { real(w0, w1, w2, w3, w4, w5, r0, r1, r2, r3, r4, r5, r6, r7, stack); });
}

extern "C" [[gnu::used]] void nanwatch_paddle_run_in_context(KernelContext* context) {
  const WrappedKernel& kernel = *wrapped_kernels[nanwatch_paddle_entered];
  const auto call = [&] { reinterpret_cast<void (*)(KernelContext*)>(kernel.context_function)(context); };
  if (!kernel.plain_function) {
    if (kernel.op.name == "fetch_v2") return while_holding<InOlderFetch>([&](InOlderFetch&) { call(); });
    if (kernel.is_on_cpu)
      with_attached_engine([&](Engine& engine) { note_older_operator_on_cpu(engine, kernel.op); });
    return call();
  }
  while_holding<InGraphNode>([&](InGraphNode& node) {
    with_attached_engine([&](Engine&) { node.enter_if_prepared(context); });
    run_operator(kernel.op, [&](Arguments& arguments) { arguments.read(kernel.signature, context); }, call);
  });
}

PADDLE_HOOK(const Kernel*, select_kernel, PADDLE_SELECT_KERNEL, void* factory, const std::string& name,
            const KernelKey& key) {
  const Kernel* const kernel = real_select_kernel(factory, name, key);
  with_attached_engine([&](Engine&) { wrap(kernel, name, key); });
  return kernel;
}

PADDLE_HOOK(const Kernel*, select_cudnn_kernel,
            "_ZNK3phi13KernelFactory22SelectKernelWithGPUDNNERK" PADDLE_STRING "RKNS_9KernelKeyE",
            void* factory, const std::string& name, const KernelKey& key) {
  const Kernel* const kernel = real_select_cudnn_kernel(factory, name, key);
  with_attached_engine([&](Engine&) { wrap(kernel, name, key); });
  return kernel;
}

PADDLE_HOOK(KernelChoice, choose_kernel, PADDLE_SELECT_KERNEL_OR_THROW, void* factory,
            const std::string& name, const KernelKey& key, bool takes_strides) {
  const KernelChoice choice = real_choose_kernel(factory, name, key, takes_strides);
  with_attached_engine([&](Engine&) { wrap(choice.kernel, name, key); });
  return choice;
}

}  // namespace nanwatch::paddle
