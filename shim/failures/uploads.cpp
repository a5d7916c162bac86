#include "failures/uploads.h"

#include <fmt/format.h>

#include <algorithm>

#include "report/words.h"

namespace nanwatch {
namespace {

constexpr uint64_t kRunsToMakeAHabit = 3;
constexpr size_t kMaxHabits = 1 << 14;

}  // namespace

std::string OddUpload::sentence() const {
  const std::optional<Frame> site = resolve_stack(upload.stack).site();
  return fmt::format("{} uploaded {} bytes in step {}, after {} bytes {} times in a row",
                     site ? file_and_line(*site) : "a call site", with_commas(upload.bytes), upload.step,
                     with_commas(usual_bytes), usual_count);
}

void Uploads::note(const Upload& upload) {
  latest_[count_++ % latest_.size()] = upload;
  if (upload.stack == 0) return;
  if (habits_.size() == kMaxHabits) habits_.clear();
  Habit& habit = habits_[upload.stack];
  if (upload.bytes != habit.bytes && habit.count >= kRunsToMakeAHabit)
    odd_ = {upload, habit.bytes, habit.count};
  habit = {upload.bytes, upload.bytes == habit.bytes ? habit.count + 1 : 1};
  if (odd_ && odd_->upload.stack == upload.stack && habit.count >= kRunsToMakeAHabit) odd_.reset();
}

std::vector<Upload> Uploads::latest() const {
  std::vector<Upload> uploads;
  for (uint64_t number = count_ - std::min<uint64_t>(count_, latest_.size()); number < count_; ++number)
    uploads.push_back(latest_[number % latest_.size()]);
  return uploads;
}

}  // namespace nanwatch
