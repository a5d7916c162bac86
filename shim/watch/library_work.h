// A call to cuBLAS, cuDNN or NCCL, whose arguments say what its kernels read and write.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "lineage/work.h"
#include "watch/call.h"
#include "watch/queue.h"

namespace nanwatch {

// Memory as a library's arguments describe it.
struct Operand {
  const void* data = nullptr;
  std::optional<DType> dtype;  // nothing for integers
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;  // in elements

  bool holds_floats() const { return data && dtype; }
};

struct LibraryWork {
  // Whether a call should be described. One that a framework's operator answers for should not.
  static bool is_wanted(const Call& call);
  // Nothing if work on that stream is not being checked.
  static std::optional<LibraryWork> on(Call& call, CUstream stream);

  void reads(const Operand& operand, std::string_view name);
  void writes(const Operand& operand, Output::State state = Output::State::none);
  // For an output that the call may leave partly unwritten.
  void may_write(const Operand& operand);

  Queue queue;
  Work work;
  std::vector<Range> received_bytes;  // of no known type
  std::string_view gap;
};

// Makes the call, which enqueues all of the work, and checks each piece on its own stream.
void watch_library_work(Call& call, std::span<const LibraryWork> pieces);

}  // namespace nanwatch
