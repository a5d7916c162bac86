// Lines and files in the format of Paddle's tensor checker, so that tools made for it can read them.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/per_process.h"
#include "kernels/dtype.h"
#include "memory/stats.h"

namespace nanwatch {

struct PaddleLine {
  int device = 0;
  std::string op;
  std::string tensor;
  DType dtype = DType::f32;
  Stats stats;
};

// Paddle's own lines name no tensor, and its compare_accuracy pairs lines by operator and tensor. So in a
// program that uses Paddle, ours name none either.
void leave_tensors_unnamed();
std::string tensor_name_of(int output_number);
// False for the work that Paddle does between operators, for which its own checker prints nothing.
bool has_paddle_line(std::string_view op);

// With no newline. Names go through sanitise_name().
std::string format_paddle_line(const PaddleLine& line);

// Appends to DIR/worker_gpu.N, or DIR/rank.R/worker_gpu.N under a launcher, since every rank may call its
// device gpu:0. Thread-safe. With an empty `dir` it writes nothing.
class WorkerFiles {
 public:
  // What one process may add to one file: this much of plain lines, and as much again of ERROR lines.
  static constexpr uint64_t kBytesPerKind = uint64_t{1} << 30;

  explicit WorkerFiles(std::string dir, uint64_t bytes_per_kind = kBytesPerKind);
  ~WorkerFiles();

  void write(const PaddleLine& line) noexcept;

 private:
  struct State;

  void record(State& state, const PaddleLine& line) const;

  std::string dir_;
  uint64_t bytes_per_kind_;
  std::unique_ptr<PerProcess<State>> state_;
};

}  // namespace nanwatch
