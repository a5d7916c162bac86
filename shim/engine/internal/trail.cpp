#include "engine/internal/trail.h"

#include <algorithm>
#include <ranges>

namespace nanwatch {
namespace {

constexpr size_t kScansAllowedForEachOutput = 4;
constexpr size_t kScansAlwaysAllowed = 16;
// Several steps may be in flight, and there must be tickets left for their points of escape.
constexpr size_t kMostGated = 2048;
constexpr size_t kMostAwaited = kernels::kTickets * 3 / 4;
// At about 2 KB each.
constexpr size_t kLongestTrail = 1 << 15;

}  // namespace

struct StepTrail::Log {
  std::vector<WorkRef> works;
  size_t judged = 0;
};

class StepTrail::LookBack final : public DeferredWork {
 public:
  explicit LookBack(std::shared_ptr<Log> log) : log_(std::move(log)), length_(log_->works.size()) {}

  // For each output of the work that stands for this, but the last.
  std::vector<Written> scanned;

  void on_results(Judge& judge, Work& work) override {
    bool has_found_any = false;
    for (size_t number = 0; number < scanned.size(); ++number) {
      const std::optional<Stats>& stats = work.outputs[number].version->stats;
      const auto& [writer, output_number, stream, is_state] = scanned[number];
      if (!stats) continue;
      if (is_state) judge.alarms().note(*writer, output_number, *stats);
      Version& version = *writer->outputs[output_number].version;
      if (version.writer == 0) version.stats = stats;
      has_found_any |= !stats->finite();
    }
    if (has_found_any) on_sighting(judge);
  }

  void on_sighting(Judge& judge) override {
    for (; log_->judged < length_; ++log_->judged) judge.judge_late(*log_->works[log_->judged]);
  }

 private:
  std::shared_ptr<Log> log_;
  size_t length_;
};

void StepTrail::resolve(const StreamRef& stream, Input& input, const WorkSite& reader) {
  if (!allocations_.find(input.view.address)->payload.is_written_unseen())
    input.version = ledger_.known(input.view);
  // One that has no statistics is to be looked back at with the rest.
  if (input.version && (input.version->trail == number_ || !input.version->lacks_statistics())) return;
  add(stream, plan_scan_of(input, ledger_, reader));
}

void StepTrail::add(const StreamRef& stream, const WorkRef& work) {
  if (log_ && log_->works.size() >= kLongestTrail && !stream_of_state_) end();
  if (!log_) {
    log_ = std::make_shared<Log>();
    arrival_ = std::make_shared<Arrival>(Arrival{Cause::unknown, steps_.site_of_unsampled_work()});
  }
  log_->works.push_back(work);
  latest_stream_ = stream;
  work->site.is_unsampled = true;
  work->sequence = judge_.reserve_sequences(1);
  for (const Input& input : work->inputs) note_dependency(input.version);
  for (size_t number = 0; number < work->outputs.size(); ++number) {
    const Output& output = work->outputs[number];
    for (const Piece& piece : output.beneath) note_dependency(piece.version);
    Version& version = *output.version;
    version.is_unsampled = version.settled = true;
    version.trail = number_;
    if (work->kind != Work::Kind::input_scan) version.arrival = arrival_;
    if (output.by_comparison) continue;
    const bool is_state = output.state != Output::State::none;
    if (is_state) stream_of_state_ = stream;
    standing_.push_back({work.get(), static_cast<int>(number), stream.key(), is_state});
    allowance_ += kScansAllowedForEachOutput;
  }
}

void StepTrail::look_back(const StreamRef& stream, ScanList& scans) {
  if (!log_) return;
  const auto look = std::make_shared<LookBack>(log_);
  const auto work = std::make_shared<Work>(Work{.kind = Work::Kind::deferred, .deferred = look});
  OptionalTickets tickets;
  const auto open = [&](const Written& written) {
    const Output& output = written.work->outputs[written.output_number];
    // The program may have freed it in its own order, and so not know to wait for this.
    const std::optional<Ticket> ticket = queue_.open_scan(stream, output.view, true, scans);
    if (!ticket) return false;
    tickets.push_back(ticket);
    work->outputs.push_back({.view = output.view, .version = std::make_shared<Version>()});
    look->scanned.push_back(written);
    return true;
  };
  const auto is_gone = [&](const Written& written) {
    const Output& output = written.work->outputs[written.output_number];
    return !ledger_.holds(output.view, *output.version);
  };
  // Where there is no allowance for all, only the latest are looked at.
  const size_t most = std::min(kMostGated, std::max(allowance_, kScansAlwaysAllowed));
  const size_t first =
      allowance_ >= standing_.size() ? 0 : looked_at_ - std::min(looked_at_, kScansAlwaysAllowed);
  allowance_ -= std::min(allowance_, standing_.size() - first);
  standing_.erase(std::remove_if(standing_.begin() + static_cast<ptrdiff_t>(first), standing_.end(), is_gone),
                  standing_.end());

  const Timeline::Stream key = stream.key();
  const uint64_t gate = stream.context()->scanner().next_launch();
  size_t gated = 0;
  for (Written& written : std::span(standing_).subspan(first) | std::views::reverse) {
    if (written.stream != key) continue;
    const Output& output = written.work->outputs[written.output_number];
    if (written.is_unscanned_state) {
      if (open(written))
        scans.requests.back().alarms =
            judge_.alarms().armed_for(*written.work, written.output_number) & kSawNonFinite;
      written.work = nullptr;
    } else if (gated < most && Scanner::can_gate(output.view) &&
               stream.context()->pending()->awaited() + gated < kMostAwaited && open(written)) {
      scans.requests.back().gate = gate;
      ++gated;
    }
  }
  standing_.erase(std::remove_if(standing_.begin() + static_cast<ptrdiff_t>(first), standing_.end(),
                                 [](const Written& written) { return !written.work; }),
                  standing_.end());
  if (stream_of_state_ && stream_of_state_->key() == key) stream_of_state_.reset();
  if (!stream_of_state_) looked_at_ = standing_.size();
  looked_at_ = std::min(looked_at_, standing_.size());

  work->inputs = std::exchange(unsettled_, {});
  if (last_results_) work->inputs.push_back({.version = last_results_});
  last_results_ = work->outputs.emplace_back(Output{.version = std::make_shared<Version>()}).version;
  tickets.emplace_back();
  last_look_ = look;
  queue_.submit(*stream.context(), work, tickets);
}

void StepTrail::explain(Work& scan) const {
  const auto is_unsampled = [](const Piece& piece) { return piece.version->is_unsampled; };
  if (std::ranges::any_of(scan.outputs.front().beneath, is_unsampled)) scan.deferred = await_last_look(scan);
}

std::shared_ptr<DeferredWork> StepTrail::await_last_look(Work& work) const {
  if (last_look_) work.inputs.push_back({.version = last_results_});
  return last_look_;
}

void StepTrail::end() {
  log_.reset();
  ++number_;
  standing_.clear();
  unsettled_.clear();
  looked_at_ = allowance_ = 0;
  stream_of_state_.reset();
  latest_stream_.reset();
}

std::optional<StreamRef> StepTrail::stream_if_latest(const Version& version) const {
  const auto is_it = [&](const Output& output) { return output.version.get() == &version; };
  return log_ && std::ranges::any_of(log_->works.back()->outputs, is_it) ? latest_stream_ : std::nullopt;
}

void StepTrail::note_dependency(const VersionRef& version) {
  if (!version->settled) unsettled_.push_back({.version = version});
}

}  // namespace nanwatch
