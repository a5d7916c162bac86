#include "adapters/paddle/replayed_lines.h"

#include "adapters/paddle/hook.h"
#include "adapters/paddle/recorded_stacks.h"
#include "base/log.h"
#include "stacks/gil.h"
#include "stacks/python_frame.h"
#include "stacks/python_object.h"

namespace nanwatch::paddle {
namespace {

using stacks::Owned;
using stacks::python;

constexpr std::string_view kReplayer = "run_sir";
constexpr char kReplayScript[] =
#include "replayed_lines.py.inc"
    ;

void have_statements_keep_their_stacks() {
  constexpr int kFileInput = 257;
  const Owned globals(python("PyDict_New"));
  const Owned code(python("Py_CompileString", +kReplayScript, "<nanwatch>", kFileInput));
  if (!globals || !code) return;
  python<int>("PyDict_SetItemString", globals.get(), "__builtins__", python("PyEval_GetBuiltins"));
  if (!Owned(python("PyEval_EvalCode", code.get(), globals.get(), globals.get())).get())
    warn("this Paddle's to_static is not as nanwatch knows it. For exact lines, give it full_graph=True.");
}

// A function that was converted from its source runs as it is, so the stack has its lines already.
bool is_replaying_a_statement() {
  bool is_in_converted = false;
  for (auto frame = stacks::PythonFrame::innermost(); frame; frame = frame->caller()) {
    if (frame->function().is(kReplayer) && frame->file().ends_with("sot/symbolic/interpreter.py"))
      return !is_in_converted && stacks::this_thread_holds_gil();
    is_in_converted = frame->function().is("AST");
  }
  return false;
}

// Innermost first.
std::vector<Frame> frames_of_statement() {
  Owned frame = stacks::borrowed(python("PyEval_GetFrame"));
  while (frame && frame["f_code"]["co_name"].text() != kReplayer) frame = frame["f_back"];
  const Owned variables = frame["f_locals"];
  const Owned statement(variables ? python("PyMapping_GetItemString", variables.get(), "stmt") : nullptr);
  const Owned texts = statement["stmt_stack"];
  std::vector<Frame> frames;
  for (ssize_t number = 0; texts; ++number) {
    const Owned text(python("PySequence_GetItem", texts.get(), number));
    if (!text) break;
    if (const std::optional<Frame> line = frame_in(text.text())) frames.insert(frames.begin(), *line);
  }
  return frames;
}

}  // namespace

SourcesId line_of_replayed_statement() {
  const std::vector<Frame> simulated =
      is_replaying_a_statement() ? frames_of_statement() : std::vector<Frame>{};
  if (simulated.empty()) return 0;
  std::vector<Frame> frames = resolve_stack(capture_python_stack()).python;
  frames.insert(std::ranges::find(frames, kReplayer, &Frame::function), simulated.begin(), simulated.end());
  return sources_of(std::move(frames));
}

// to_static calls this, with the GIL, before it looks at any bytecode.
PADDLE_HOOK(stacks::Object, set_frame_callback, "set_eval_frame_py", stacks::Object callback) {
  static constinit std::atomic<bool> is_prepared = false;
  with_attached_engine([&](Engine&) {
    if (!is_prepared && callback != stacks::none() && !is_prepared.exchange(true))
      have_statements_keep_their_stacks();
  });
  return real_set_frame_callback(callback);
}

}  // namespace nanwatch::paddle
