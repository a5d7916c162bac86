#include "adapters/tensorflow/kernels.h"

#include "adapters/tensorflow/calls.h"
#include "adapters/tensorflow/table.h"
#include "adapters/tensorflow/tape.h"

namespace nanwatch::tensorflow {
namespace {

using KernelTable = std::unordered_map<const OpKernel*, std::shared_ptr<Kernel>>;

Guarded<KernelTable>& kernel_table() {
  return table<KernelTable>();
}

}  // namespace

void add_kernel(const OpKernel* made, std::shared_ptr<Kernel> kernel) {
  (*kernel_table().lock())[made] = std::move(kernel);
}

void remove_kernel(const OpKernel* kernel) {
  kernel_table().lock()->erase(kernel);
}

const Kernel* find_kernel(const OpKernel* kernel) {
  const auto all = kernel_table().lock();
  const auto found = all->find(kernel);
  return found == all->end() ? nullptr : found->second.get();
}

void locate(const Kernel& kernel, const Caller& caller, WorkSite& site) {
  site.phase = kernel.facts.is_optimizer ? Phase::optimizer : caller.phase;
  site.node = caller.formula;
  site.module = caller.layer;
  site.forward_stack = 0;
  const bool is_at_forward_line = line_of(caller) != caller.stack;
  if (kernel.node && (caller.phase != Phase::backward || is_at_forward_line)) {
    const std::optional<Caller> waiting = caller_waiting_for(kernel.call);
    site.stack = waiting ? waiting->stack : 0;
    site.sources = kernel.sources;
    return;
  }
  site.stack = is_at_forward_line ? 0 : caller.stack;
  site.forward_stack = caller.forward_stack;
}

}  // namespace nanwatch::tensorflow
