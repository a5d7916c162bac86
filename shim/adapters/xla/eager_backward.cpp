#include "adapters/xla/eager_backward.h"

#include "adapters/python_patches.h"
#include "adapters/xla/source_locations.h"
#include "process/running.h"

namespace nanwatch::xla {
namespace {

constexpr char kScript[] =
#include "eager_backward.py.inc"
    ;

constinit thread_local StackId forward_stack = 0;

stacks::Object differentiate(stacks::Object /*self*/, stacks::Object frames) {
  with_running_engine([&](Engine&) {
    std::vector<Frame> stack = frames_of({}, stacks::borrowed(frames).text());
    forward_stack = stack.empty() ? 0 : intern_python_stack(std::move(stack));
  });
  return stacks::python("Py_BuildValue", "");
}

constinit stacks::Method functions[] = {{"differentiate", differentiate, stacks::kOneArgument}};
constinit PythonPatches patches("JAX", "jax", kScript, functions);

}  // namespace

void patch_jax_if_due() noexcept {
  patches.install_if_due();
}

StackId eager_forward_stack() {
  return forward_stack;
}

}  // namespace nanwatch::xla
