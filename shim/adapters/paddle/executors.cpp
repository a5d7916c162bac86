// Static graphs: which node a kernel is being run for, and where a run ends.
#include "adapters/paddle/hook.h"
#include "adapters/paddle/symbols.h"
#include "adapters/paddle/thread.h"
#include "base/passing_exceptions.h"

namespace nanwatch::paddle {

// Each executor of the older kind of program calls this just before the kernel.
PADDLE_HOOK(void, build_context,
            "_ZNK6paddle9framework18OperatorWithKernel21BuildPhiKernelContextERKNS0_14RuntimeContextEPN3phi13"
            "DeviceContextEPNS5_13KernelContextE",
            const void* op, void* variables, DeviceContext* device, KernelContext* context) {
  real_build_context(op, variables, device, context);
  with_attached_engine([&](Engine&) {
    if (const std::optional<GraphNode> node = node_of_operator(op))
      Thread::current().prepare_node(context, *node);
  });
}

PADDLE_HOOK(void, make_instruction,
            "_ZN6paddle9framework20PhiKernelInstructionC1EmRKN3phi5PlaceEPN3pir9OperationEPKNS0_"
            "18ValueExecutionInfoE",
            void* instruction, size_t number, const Place* place, const void* operation, const void* values) {
  real_make_instruction(instruction, number, place, operation, values);
  with_attached_engine([&](Engine&) { note_new_operation(operation); });
}

PADDLE_HOOK(void, run_instruction, "_ZN6paddle9framework20PhiKernelInstruction3RunEv", void* instruction) {
  while_holding<InGraphNode>([&](InGraphNode& running) {
    with_attached_engine([&](Engine&) {
      if (const std::optional<GraphNode> node = node_of_instruction(instruction)) running.enter(*node);
    });
    real_run_instruction(instruction);
  });
}

PADDLE_HOOK(void*, run_program,
            "_ZN6paddle9framework18StandaloneExecutor3RunERKSt6vectorI" PADDLE_STRING "SaIS8_EEb",
            void* fetched, void* executor, void* feeds, bool profiles) {
  while_holding<InProgram>([&](InProgram& program) {
    with_attached_engine([&](Engine&) { program.enter(); });
    real_run_program(fetched, executor, feeds, profiles);
  });
  with_attached_engine(OptimizerSteps::end_step_of_graph);
  return fetched;
}

}  // namespace nanwatch::paddle
