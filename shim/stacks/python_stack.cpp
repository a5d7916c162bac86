#include "stacks/python_stack.h"

#include "base/cache.h"
#include "base/interner.h"
#include "stacks/ownership.h"
#include "stacks/python_frame.h"

namespace nanwatch::stacks {
namespace {

constexpr size_t kMaxDepth = 256;

struct StoredFrame {
  uint32_t file;
  uint32_t function;
  int line;
};

struct Tables {
  Interner names{Limit::stacks, 8 << 20};
  Interner stacks{Limit::stacks, 24 << 20};
  // Once `stacks` is full, only a stack's python_site() is kept. Ids of this table are odd, of `stacks` even.
  Interner sites{Limit::stacks, 8 << 20};
};

Tables& tables() {
  static auto* const instance = new Tables;
  return *instance;
}

constinit IdCache seen_stacks;

// An address does not identify a code object, since it is reused once the object is freed.
void add_code(Fingerprint& fingerprint, const PythonFrame& frame) {
  const PythonLayout& layout = frame.layout();
  fingerprint.add(frame.code());
  if (layout.code_version != PythonLayout::kAbsent) {
    if (const auto serial_number = load<uint32_t>(frame.code() + layout.code_version)) {
      fingerprint.add(serial_number);
      return;
    }
  }
  constexpr int kBytesData = 32;
  constexpr size_t kLineTableSample = 128;
  const Address line_table = load(frame.code() + layout.code_line_table);
  const size_t size = load(line_table + kObjectSize);
  fingerprint.add(frame.file().bytes);
  fingerprint.add(frame.function().bytes);
  fingerprint.add(size << 32 | load<uint32_t>(frame.code() + layout.code_first_line));
  fingerprint.add({reinterpret_cast<const char*>(line_table + kBytesData), std::min(size, kLineTableSample)});
}

std::vector<Frame> read_frames() {
  std::vector<Frame> frames;
  for (auto frame = PythonFrame::innermost(); frame && frames.size() < kMaxDepth; frame = frame->caller()) {
    const int line = frame->line();
    // From 3.13, a call of a class inserts a frame with no line, which Python itself never shows.
    if (line < 0 && frame->layout().minor_version >= 13) continue;
    frames.push_back({frame->file().utf8(), std::max(line, 0), frame->function().utf8()});
  }
  return frames;
}

uint32_t store(Interner& table, std::span<const Frame> frames) {
  std::vector<StoredFrame> stored;
  for (const Frame& frame : frames) {
    stored.push_back({tables().names.intern(frame.file), tables().names.intern(frame.function), frame.line});
  }
  return table.intern_list<StoredFrame>(stored);
}

}  // namespace

uint32_t intern_python_frames(std::vector<Frame> frames) {
  if (const uint32_t id = store(tables().stacks, frames)) return id * 2;
  mark_user_python_frames(frames);
  const std::optional<Frame> site = python_site(frames);
  const uint32_t id = site ? store(tables().sites, {&*site, 1}) : 0;
  return id ? id * 2 + 1 : 0;
}

uint32_t capture_python_frames() {
  Fingerprint fingerprint;
  size_t depth = 0;
  // Twice the depth that is kept, since read_frames() drops up to every other frame.
  for (auto frame = PythonFrame::innermost(); frame && depth < 2 * kMaxDepth; frame = frame->caller()) {
    add_code(fingerprint, *frame);
    fingerprint.add(frame->offset());
    ++depth;
  }
  if (depth == 0) return 0;
  if (const auto known = seen_stacks.find(fingerprint.value())) return *known;
  const uint32_t id = intern_python_frames(read_frames());
  seen_stacks.store(fingerprint.value(), id);
  return id;
}

std::vector<Frame> python_frames(uint32_t id) {
  const Interner& table = id % 2 ? tables().sites : tables().stacks;
  std::vector<Frame> frames;
  for (const StoredFrame& stored : table.list<StoredFrame>(id / 2)) {
    frames.push_back({std::string(tables().names.bytes(stored.file)), stored.line,
                      std::string(tables().names.bytes(stored.function))});
  }
  mark_user_python_frames(frames);
  return frames;
}

}  // namespace nanwatch::stacks
