// The calling thread's own Python frames, read without the GIL. That is safe because they, their code
// objects and their arguments cannot change or go away while this thread is in C.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "stacks/python_runtime.h"

namespace nanwatch::stacks {

// The `state` bits of a str.
struct StringState {
  static constexpr int kOffset = 32;

  explicit StringState(uint8_t bits) : width((bits >> 2) & 7), compact(bits & 0x20), ascii(bits & 0x40) {}

  int width;  // bytes per character
  bool compact;
  bool ascii;
};

// The characters of a str as Python stores them: Latin-1, UCS-2 or UCS-4.
struct PythonText {
  std::string_view bytes;
  int width = 1;

  static PythonText of(Address string, const PythonLayout& layout) {
    const StringState state(load<uint8_t>(string + StringState::kOffset));
    Address text = string + (state.compact && state.ascii ? layout.ascii_text : layout.unicode_text);
    if (!state.compact) text = load(text);
    if (!text) return {};
    return {{reinterpret_cast<const char*>(text), load(string + kObjectSize) * state.width}, state.width};
  }

  bool is(std::string_view ascii) const { return width == 1 && bytes == ascii; }
  bool ends_with(std::string_view ascii) const;
  std::string utf8() const;
};

class PythonFrame {
 public:
  // Nothing if this thread is not running Python code that can be read.
  static std::optional<PythonFrame> innermost() {
    const PythonRuntime* runtime = python_runtime();
    // Shutdown frees the frames of daemon threads while they still run.
    if (!runtime || !runtime->layout || !runtime->is_initialized()) return std::nullopt;
    const PythonLayout& layout = *runtime->layout;
    auto holder = reinterpret_cast<Address>(runtime->this_thread_state());
    if (holder && layout.thread_cframe != PythonLayout::kAbsent) holder = load(holder + layout.thread_cframe);
    if (!holder) return std::nullopt;
    return first_real_frame(*runtime, load(holder + layout.thread_frame));
  }

  std::optional<PythonFrame> caller() const {
    return first_real_frame(*runtime_, load(frame_ + layout().frame_previous));
  }

  const PythonLayout& layout() const { return *runtime_->layout; }
  Address code() const { return code_; }
  PythonText file() const { return PythonText::of(load(code_ + layout().code_file), layout()); }
  PythonText function() const { return PythonText::of(load(code_ + layout().code_name), layout()); }

  // The current instruction's offset in the bytecode, in bytes.
  int offset() const {
    const Address field = frame_ + layout().frame_instruction;
    if (layout().minor_version == 9) return load<int>(field);
    if (layout().minor_version == 10) return load<int>(field) * 2;
    return static_cast<int>(load(field) - (code_ + layout().code_bytecode));
  }

  // Negative if the current instruction has no line. Slow.
  int line() const { return runtime_->line_of_offset(code_, offset()); }

  // 0 if it has none, or that cannot be found.
  Address first_argument() const;

  static constexpr Address kReferenceTagBits = 3;
  static constexpr uint8_t kFirstInternalOwner = 3;

 private:
  PythonFrame(const PythonRuntime& runtime, Address frame, Address code)
      : runtime_(&runtime), frame_(frame), code_(code) {}

  // Skips the frames that the interpreter links into the chain for its own use.
  static std::optional<PythonFrame> first_real_frame(const PythonRuntime& runtime, Address frame) {
    const PythonLayout& layout = *runtime.layout;
    for (; frame; frame = load(frame + layout.frame_previous)) {
      const bool has_owner = layout.frame_owner != PythonLayout::kAbsent;
      if (has_owner && load<uint8_t>(frame + layout.frame_owner) >= kFirstInternalOwner) continue;
      const Address code = load(frame + layout.frame_code) & ~kReferenceTagBits;
      if (code && load(code + kObjectType) == runtime.code_type) return PythonFrame(runtime, frame, code);
    }
    return std::nullopt;
  }

  const PythonRuntime* runtime_;
  Address frame_;
  Address code_;
};

}  // namespace nanwatch::stacks
