#include "tools/nanwatch/compare/run_log.h"

#include <algorithm>

#include "base/log.h"
#include "kernels/dtype.h"
#include "tools/nanwatch/failure.h"
#include "tools/nanwatch/logs/files.h"

namespace nanwatch::logs {
namespace {

constexpr double kSmallestHalf = 0x1p-24;
constexpr size_t kMostOperators = 10'000;
constexpr size_t kSpillBlockBytes = 8192;

bool is_worker_file(std::string_view name) {
  return name.find("worker_") != std::string_view::npos;
}

bool is_saved_output(std::string_view name) {
  return name.starts_with("workerlog.") || name.ends_with(".log") || name.ends_with(".txt") ||
         name.ends_with(".out") || name.ends_with(".err");
}

void note(std::map<std::string, Misfit>& misfits, const Output& output) {
  if (misfits.size() >= kMostOperators && !misfits.contains(output.op)) return;
  Misfit& misfit = misfits[output.op];
  if (misfit.count++ == 0) misfit.first = output;
  misfit.largest = std::max(misfit.largest, output.largest());
}

}  // namespace

std::vector<std::filesystem::path> RunLog::files_of(const std::filesystem::path& path) {
  // On a GPU Paddle both prints its lines and files them, so the two kinds are never taken together.
  std::vector<std::filesystem::path> files = find_logs(path, is_worker_file);
  if (files.empty()) files = find_logs(path, is_saved_output);
  if (files.empty()) {
    throw Failure(kBadUsage, "there is no worker_* file or *.log in " + printable(path.string()) +
                                 ": `nanwatch run --mode CHECK_ALL --output-dir DIR` writes them");
  }
  return files;
}

void RunLog::survey(const std::filesystem::path& file, Progress& progress) {
  const std::unique_ptr<std::istream> input = open_log(file);
  const int file_rank = rank_in_path(file).value_or(0);
  PrecisionReader reader(*input, &progress);
  std::optional<Worker> first;
  std::map<Worker, std::string> unwritten;
  const auto write = [&](const Worker& worker, std::string& packed) {
    if (!packed.empty()) workers[worker].push_back({.file = &file, .spilled = spill.write(packed)});
    packed.clear();
  };
  while (std::optional<PrecisionLine> line = reader.next()) {
    const Output output{*std::move(line), file.native()};
    const Worker worker{output.rank.value_or(file_rank), output.device};
    if (!first) workers[first.emplace(worker)].push_back({.file = &file});
    if (unwritten.empty() && worker == first) {
      ++workers[worker].back().lines_in_file;
    } else {
      std::string& packed = unwritten[worker];
      Spill::pack(output, packed);
      if (packed.size() >= kSpillBlockBytes) write(worker, packed);
    }
    ++lines;
    finite_lines += output.is_finite();
    if (output.largest() > info(DType::f16).largest) note(too_large, output);
    // Below half of the smallest fp16, everything rounds to zero.
    if (output.is_finite() && output.largest() > 0 && output.largest() < kSmallestHalf / 2)
      note(too_small, output);
  }
  for (auto& [worker, packed] : unwritten) write(worker, packed);
  damaged_lines += reader.damaged();
}

OutputQueue::OutputQueue(const RunLog& run, const Worker& worker, Progress& progress)
    : spill_(run.spill), stretches_(run.workers.at(worker)), progress_(progress) {}

const Output* OutputQueue::peek(size_t ahead) {
  while (ahead_.size() <= ahead) {
    if (!read_more()) return nullptr;
  }
  return &ahead_[ahead];
}

Output OutputQueue::pop() {
  Output output = std::move(ahead_.front());
  ahead_.pop_front();
  return output;
}

bool OutputQueue::read_more() {
  if (std::optional<PrecisionLine> line = lines_left_in_file_ > 0 ? reader_->next() : std::nullopt) {
    --lines_left_in_file_;
    ahead_.push_back({*std::move(line), stretches_[stretches_begun_ - 1].file->native()});
    return true;
  }
  reader_.reset();
  lines_left_in_file_ = 0;
  if (stretches_begun_ == stretches_.size()) return false;
  const Stretch& stretch = stretches_[stretches_begun_++];
  if (stretch.lines_in_file > 0) {
    lines_left_in_file_ = stretch.lines_in_file;
    input_ = open_log(*stretch.file);
    reader_.emplace(*input_, &progress_);
    return true;
  }
  for (PrecisionLine& line : spill_.read(stretch.spilled))
    ahead_.push_back({std::move(line), stretch.file->native()});
  progress_.advance(stretch.spilled.bytes);
  return true;
}

}  // namespace nanwatch::logs
