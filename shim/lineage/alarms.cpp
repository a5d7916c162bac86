#include "lineage/alarms.h"

#include "lineage/site_records.h"

namespace nanwatch {
namespace {

constexpr uint32_t kQuietScansToForget = 1000;
constexpr size_t kMaxHabits = 1 << 16;

// The scans of a work's inputs share its site, and differ in size.
uint64_t habit_key(const Work& work, int output_number) {
  const bool is_input = work.kind == Work::Kind::input_scan;
  return key_of_output(work.site, is_input ? ~work.outputs.front().view.numel() : output_number);
}

}  // namespace

Sightings sightings_in(const Stats& stats) {
  return (std::max(stats.max, -stats.min) > kOrdinaryLimit ? kSawLarge : 0) |
         (stats.num_neg_inf > 0 ? kSawNegativeInf : 0) |
         (stats.num_nan + stats.num_pos_inf > 0 ? kSawNanOrPositiveInf : 0);
}

Sightings Alarms::armed_for(const Work& work, int output_number) const {
  const auto habit = habits_.empty() ? habits_.end() : habits_.find(habit_key(work, output_number));
  return habit == habits_.end() ? kSawAnything : kSawAnything & ~habit->second.seen;
}

void Alarms::note(const Work& work, int output_number, const Stats& stats) {
  if (const Sightings seen = sightings_in(stats)) {
    if (habits_.size() == kMaxHabits) habits_.clear();
    Habit& habit = habits_[habit_key(work, output_number)];
    habit = {static_cast<Sightings>(habit.seen | seen)};
  } else if (!habits_.empty()) {
    const auto habit = habits_.find(habit_key(work, output_number));
    if (habit != habits_.end() && ++habit->second.quiet_scans == kQuietScansToForget) habits_.erase(habit);
  }
}

}  // namespace nanwatch
