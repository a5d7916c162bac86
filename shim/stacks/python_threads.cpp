// Reads the stacks of all Python threads. Their frames can be freed meanwhile, so every read uses
// safe_read(), for which a stale pointer is an error and not a crash.
#include "base/keep_errno.h"
#include "base/safe_read.h"
#include "stacks/ownership.h"
#include "stacks/python_frame.h"
#include "stacks/stacks.h"

namespace nanwatch {
namespace stacks {
namespace {

constexpr int kNextThread = 8;
constexpr int kBytesData = 32;
constexpr size_t kMaxThreads = 256;
constexpr size_t kMaxThreadDepth = 256;
constexpr size_t kLongestObject = 1 << 20;
constexpr size_t kCodeBytes = 208;
constexpr int kAttempts = 5;

Address word_at(Address address) {
  return safe_read<Address>(address).value_or(0);
}

// Empty if it cannot be read.
std::vector<Address> copy_of(Address object, size_t bytes) {
  std::vector<Address> copy(bytes > kLongestObject ? 0 : bytes / sizeof(Address) + 1);
  if (!copy.empty() && !safe_read(object, copy.data(), bytes)) copy.clear();
  return copy;
}

std::string text_at(Address string, const PythonLayout& layout) {
  const StringState state(safe_read<uint8_t>(string + StringState::kOffset).value_or(0));
  const size_t bytes = std::min(word_at(string + kObjectSize), kLongestObject) * state.width;
  const std::vector<Address> copy =
      copy_of(string + (state.ascii ? layout.ascii_text : layout.unicode_text), bytes);
  if (!state.compact || copy.empty()) return "?";
  return PythonText{{reinterpret_cast<const char*>(copy.data()), bytes}, state.width}.utf8();
}

// Python decodes the line table, from copies that cannot go away under it.
int line_at(const PythonRuntime& runtime, Address frame, Address code) {
  const PythonLayout& layout = *runtime.layout;
  const Address table = word_at(code + layout.code_line_table);
  const std::vector<Address> table_copy =
      copy_of(table, kBytesData + std::min(word_at(table + kObjectSize), kLongestObject) + 1);
  std::vector<Address> code_copy =
      copy_of(code, layout.code_bytecode == PythonLayout::kAbsent ? layout.code_line_table + sizeof(Address)
                                                                  : kCodeBytes);
  if (table_copy.empty() || code_copy.empty()) return 0;
  code_copy[layout.code_line_table / sizeof(Address)] = reinterpret_cast<Address>(table_copy.data());

  const Address instruction = word_at(frame + layout.frame_instruction);
  const bool is_an_index = layout.code_bytecode == PythonLayout::kAbsent;
  const int offset = is_an_index ? static_cast<int>(instruction) * (layout.minor_version == 9 ? 1 : 2)
                                 : static_cast<int>(instruction - code - layout.code_bytecode);
  if (!is_an_index && offset >= static_cast<int64_t>(code_copy[kObjectSize / sizeof(Address)]) * 2) return 0;
  return runtime.line_of_offset(reinterpret_cast<Address>(code_copy.data()), offset);
}

// False if the chain of frames could not be followed to its end.
bool read_thread_frames(const PythonRuntime& runtime, Address thread, std::vector<Frame>& frames) {
  const PythonLayout& layout = *runtime.layout;
  const Address holder =
      layout.thread_cframe == PythonLayout::kAbsent ? thread : word_at(thread + layout.thread_cframe);
  Address frame = word_at(holder + layout.thread_frame);
  for (size_t depth = 0; frame && depth < kMaxThreadDepth;
       ++depth, frame = word_at(frame + layout.frame_previous)) {
    if (layout.frame_owner != PythonLayout::kAbsent &&
        safe_read<uint8_t>(frame + layout.frame_owner) >= PythonFrame::kFirstInternalOwner)
      continue;
    const Address code = word_at(frame + layout.frame_code) & ~PythonFrame::kReferenceTagBits;
    if (word_at(code + kObjectType) != runtime.code_type) return false;
    const int line = line_at(runtime, frame, code);
    if (line >= 0)
      frames.push_back({text_at(word_at(code + layout.code_file), layout), line,
                        text_at(word_at(code + layout.code_name), layout)});
  }
  return true;
}

Stack stack_of(const PythonRuntime& runtime, Address thread) {
  Stack stack;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    stack.python.clear();
    if (read_thread_frames(runtime, thread, stack.python)) break;
  }
  mark_user_python_frames(stack.python);
  return stack;
}

}  // namespace
}  // namespace stacks

std::vector<Stack> python_threads() {
  using namespace stacks;
  const KeepErrno keep_errno;
  const PythonRuntime* runtime = python_runtime();
  if (!runtime || !runtime->layout || !runtime->is_initialized()) return {};
  auto* const main_interpreter = global_function<Address()>("PyInterpreterState_Main");
  auto* const newest_thread = global_function<Address(Address)>("PyInterpreterState_ThreadHead");
  const Address interpreter = main_interpreter && newest_thread ? main_interpreter() : 0;

  std::vector<Stack> threads;
  for (Address thread = interpreter ? newest_thread(interpreter) : 0; thread && threads.size() < kMaxThreads;
       thread = word_at(thread + kNextThread)) {
    threads.insert(threads.begin(), stack_of(*runtime, thread));
  }
  return threads;
}

}  // namespace nanwatch
