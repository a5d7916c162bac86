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
  while (std::optional<PrecisionLine> line = reader.next()) {
    const Output output{*std::move(line), file.native()};
    std::vector<std::filesystem::path>& files = workers[{output.rank.value_or(file_rank), output.device}];
    if (files.empty() || files.back().native() != file.native()) files.push_back(file);
    ++lines;
    finite_lines += output.is_finite();
    if (output.largest() > info(DType::f16).largest) note(too_large, output);
    // Below half of the smallest fp16, everything rounds to zero.
    if (output.is_finite() && output.largest() > 0 && output.largest() < kSmallestHalf / 2)
      note(too_small, output);
  }
  damaged_lines += reader.damaged();
}

OutputQueue::OutputQueue(const RunLog& run, Worker worker, Progress& progress)
    : worker_(std::move(worker)), files_(run.workers.at(worker_)), progress_(progress) {}

const Output* OutputQueue::peek(size_t ahead) {
  while (ahead_.size() <= ahead) {
    if (!read_one()) return nullptr;
  }
  return &ahead_[ahead];
}

Output OutputQueue::pop() {
  Output output = std::move(ahead_.front());
  ahead_.pop_front();
  return output;
}

bool OutputQueue::read_one() {
  while (true) {
    while (std::optional<PrecisionLine> line = reader_ ? reader_->next() : std::nullopt) {
      if (line->rank.value_or(file_rank_) != worker_.rank || line->device != worker_.device) continue;
      ahead_.push_back({*std::move(line), files_[files_opened_ - 1].native()});
      return true;
    }
    reader_.reset();
    if (files_opened_ == files_.size()) return false;
    const std::filesystem::path& file = files_[files_opened_++];
    input_ = open_log(file);
    file_rank_ = rank_in_path(file).value_or(0);
    reader_.emplace(*input_, &progress_);
  }
}

}  // namespace nanwatch::logs
