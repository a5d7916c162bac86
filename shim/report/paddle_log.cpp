#include "report/paddle_log.h"

#include <fmt/format.h>

#include <atomic>
#include <cmath>
#include <map>
#include <optional>
#include <utility>

#include "base/keep_errno.h"
#include "base/log.h"
#include "base/write_all.h"
#include "config/name_pattern.h"
#include "report/log_file.h"
#include "report/rank.h"

namespace nanwatch {
namespace {

constinit std::atomic<bool> are_tensors_unnamed = false;

// As printf's %e, but in no locale, and a NaN has no sign.
std::string scientific(double value) {
  return std::isnan(value) ? "nan" : fmt::format("{:e}", value);
}

std::string field(const std::string& name) {
  return printable(sanitise_name(name));
}

std::string rank_folder() {
  const auto rank = launcher_rank();
  return rank ? "rank." + std::to_string(*rank) : "";
}

}  // namespace

void leave_tensors_unnamed() {
  are_tensors_unnamed = true;
}

std::string tensor_name_of(int output_number) {
  return are_tensors_unnamed ? "" : fmt::format("out{}", output_number);
}

bool has_paddle_line(std::string_view op) {
  return !op.starts_with("paddle::");
}

std::string format_paddle_line(const PaddleLine& line) {
  const Stats& stats = line.stats;
  const std::string bad_counts =
      stats.finite() ? "" : fmt::format("num_nan={}, num_inf={}, ", stats.num_nan, stats.num_inf());
  return fmt::format(
      "[PRECISION] {}in [device={}, op={}, tensor={}, dtype={}], numel={}, {}num_zero={}, max={}, "
      "min={}, "
      "mean={}",
      stats.finite() ? "" : "[ERROR] ", line.device < 0 ? "cpu" : fmt::format("gpu:{}", line.device),
      field(line.op), field(line.tensor), info(line.dtype).short_name, stats.numel, bad_counts,
      stats.num_zero, scientific(stats.max), scientific(stats.min), scientific(stats.mean));
}

struct WorkerFiles::State {
  struct Device {
    std::optional<LogFile> file;
    uint64_t plain_bytes = 0;
    uint64_t error_bytes = 0;
  };

  std::map<int, Device> devices;
};

WorkerFiles::WorkerFiles(std::string dir, uint64_t bytes_per_kind)
    : dir_(dir.empty() ? "" : absolute_folder(std::move(dir))),
      bytes_per_kind_(bytes_per_kind),
      state_(std::make_unique<PerProcess<State>>()) {}

WorkerFiles::~WorkerFiles() = default;

void WorkerFiles::write(const PaddleLine& line) noexcept {
  if (dir_.empty()) return;
  const KeepErrno keep_errno;
  try {
    state_->with_lock([&](State& state) { record(state, line); });
  } catch (const std::exception&) {
    warn("out of memory while writing a worker_gpu file");
  }
}

void WorkerFiles::record(State& state, const PaddleLine& line) const {
  State::Device& device = state.devices[line.device];
  if (!device.file) {
    const bool is_host = line.device < 0;
    device.file.emplace(LogFile::Path{dir_, rank_folder(), is_host ? "worker_cpu" : "worker_gpu.",
                                      is_host ? "" : std::to_string(line.device)},
                        LogFile::IfPresent::append);
  }
  const bool plain = line.stats.finite();
  uint64_t& used = plain ? device.plain_bytes : device.error_bytes;
  if (used >= bytes_per_kind_) return;

  const std::string text = format_paddle_line(line) + '\n';
  if (device.file->append(text)) used += text.size();
  if (used >= bytes_per_kind_) {
    warn(fmt::format("{} is full: further {} lines are left out. --steps and --check narrow what is logged",
                     printable(device.file->path()), plain ? "plain" : "ERROR"));
  }
}

}  // namespace nanwatch
