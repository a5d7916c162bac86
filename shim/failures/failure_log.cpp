#include "failures/failure_log.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/log.h"
#include "report/events.h"
#include "report/place.h"
#include "report/words.h"

namespace nanwatch {
namespace {

constexpr int kMaxFullReports = 8;
constexpr int kMaxBriefReports = 8;
constexpr uint64_t kMaxRecoveriesPrinted = 3;
constexpr size_t kMaxRecords = 64;
constexpr size_t kMaxSeen = 4096;
constexpr size_t kFramesShown = 6;
constexpr size_t kFollowersShown = 3;
// A failure that the program outlived by this many steps did not bring it down.
constexpr uint64_t kStepsOutlived = 2;
// Nor did an exception that it outlived by more launches than cleaning up takes.
constexpr uint64_t kLaunchesOutlived = 100;

std::string with_place(const std::string& headline, const std::optional<Frame>& site) {
  return printable(site ? fmt::format("{}, at {}", headline, file_and_line(*site)) : headline);
}

std::string without_installation(const std::string& path) {
  constexpr std::string_view kPackages = "-packages/";
  const size_t packages = path.rfind(kPackages);
  return path.substr(packages == std::string::npos ? path.rfind('/') + 1 : packages + kPackages.size());
}

// What helps: the innermost few that have names, with the site even if it lies beyond them.
std::vector<Frame> trimmed(std::vector<Frame> frames) {
  const auto outermost = std::ranges::find(frames, "main", &Frame::function);
  if (outermost != frames.end() && !outermost->file.ends_with(".py"))
    frames.erase(outermost + 1, frames.end());
  std::erase_if(frames, [](const Frame& frame) { return frame.function.empty() && !frame.is_user; });
  const auto site = std::ranges::find_if(frames, &Frame::is_user);
  if (site != frames.end() && site - frames.begin() >= static_cast<ptrdiff_t>(kFramesShown))
    frames[kFramesShown - 1] = *site;
  frames.resize(std::min(kFramesShown, frames.size()));
  for (Frame& frame : frames) {
    if (!frame.is_user) frame.file = without_installation(frame.file);
  }
  return frames;
}

}  // namespace

bool FailureLog::is_new(std::string_view event, StackId stack, int64_t detail) {
  const std::lock_guard lock(mutex_);
  if (seen_.size() < kMaxSeen && seen_.emplace(event, stack, detail).second) return true;
  ++unrecorded_;
  return false;
}

Failure FailureLog::begin(std::string_view event, std::string headline, const Whereabouts& where,
                          std::string_view title) const {
  const WorkSite& site = where.site;
  const Place place = Place::of(site);
  Failure failure{event, std::move(headline), place.site, site.step};
  std::string call(where.function);
  const std::string outermost = outermost_operator(site);
  const std::string_view inside = outermost.empty() ? (site.op.empty() ? site.range : site.op) : outermost;
  if (!inside.empty() && inside != call) call += fmt::format(", in {}", inside);
  if (!site.node.empty()) call += fmt::format(", in {}", site.node);
  failure.page.section(title, call + (place.is_forward_line ? ": the gradient of" : ""));
  if (place.site) failure.page.code(*place.site);
  failure.page.detail("module", place.module);
  add_stacks(failure.page, {place.stack.python, resolve_stack(site.stack).native});
  if (!where.odd_upload.empty()) failure.page.section("note", where.odd_upload);
  return failure;
}

void FailureLog::add_stacks(Page& page, const Stack& stack) const {
  for (const auto& [title, frames] :
       {std::pair("Python", std::span(stack.python)), std::pair("C++", std::span(stack.native))}) {
    if (config_.stack_height == 1) {
      page.frames(title, trimmed({frames.begin(), frames.end()}));
    } else {
      page.frames(title, frames.first(std::min<size_t>(config_.stack_height, frames.size())));
    }
  }
}

FailureLog::Id FailureLog::publish(const Failure& failure, nlohmann::ordered_json fields) {
  const std::lock_guard lock(mutex_);
  Record record{++last_id_,
                failure.event,
                failure.headline,
                failure.site,
                {},
                failure.step,
                std::chrono::steady_clock::now(),
                failure.needs_bad_exit,
                failure.launches};
  fields.update({{"id", record.id},
                 {"headline", failure.headline},
                 {"step", failure.step},
                 {"site", fields_of(failure.site)}});
  events_.write(failure.event, fields);
  if (failure.is_recovered) {
    if (++recoveries_ <= kMaxRecoveriesPrinted)
      warn("recovered by a retry: " + with_place(failure.headline, failure.site));
    return record.id;
  }
  print(failure, record);
  if (records_.size() == kMaxRecords) {
    records_.erase(records_.begin() + kMaxRecords / 2);
    ++unrecorded_;
  }
  return records_.emplace_back(std::move(record)).id;
}

void FailureLog::print(const Failure& failure, Record& record) {
  if (failure.voice == Failure::Voice::silent) return;
  std::string report =
      fmt::format("nanwatch: {}\n\n{}", printable(with_rank(failure.headline)), failure.page.text());
  if (!failure.advice.empty()) report += "\n" + failure.advice + "\n";
  if (failure.voice == Failure::Voice::full && ++full_reports_ <= kMaxFullReports)
    return print_report(report);
  record.unprinted = std::move(report);
  if (failure.voice == Failure::Voice::held) return;
  if (++brief_reports_ <= kMaxBriefReports) warn(with_place(with_rank(failure.headline), failure.site));
  if (brief_reports_ == kMaxBriefReports) warn("further failures are not printed; --output-dir logs them");
}

void FailureLog::recover(Id id, uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  std::erase_if(records_, [&](const Record& record) { return record.id == id; });
  events_.write("alloc_recovered", {{"id", id}, {"bytes", bytes}, {"recovered", true}});
  if (++recoveries_ <= kMaxRecoveriesPrinted) warn("recovered: a retry got " + rounded_bytes(bytes));
}

bool FailureLog::has_recovered() const {
  const std::lock_guard lock(mutex_);
  return recoveries_ > 0;
}

void FailureLog::print_held_report() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (lock && !records_.empty()) print_report(std::exchange(records_.back().unprinted, {}));
}

std::string FailureLog::first_cause(int exit_status, const Summary& summary) {
  const std::lock_guard lock(mutex_);
  if (exit_status == 0) std::erase_if(records_, [](const Record& record) { return record.needs_bad_exit; });
  std::erase_if(records_, [&](const Record& record) {
    return record.event == "exception" && (record.step + kStepsOutlived <= summary.steps ||
                                           record.launches + kLaunchesOutlived < summary.coverage.launches);
  });
  const std::string ending =
      with_rank(fmt::format("nanwatch: the process ended with status {}", exit_status));
  const std::string memory =
      fmt::format("peak {} on the host, {} on the GPU", rounded_bytes(summary.peak_host_bytes),
                  rounded_bytes(summary.peak_device_bytes));
  if (records_.empty())
    return exit_status == 0 ? "" : fmt::format("{}, and no failure was seen; {}\n", ending, memory);

  auto first = std::ranges::find_if(
      records_, [&](const Record& record) { return record.step + kStepsOutlived > summary.steps; });
  const auto outlived = first == records_.end() ? 0 : first - records_.begin();
  if (first == records_.end()) first = records_.begin();
  const std::chrono::duration<double> age = std::chrono::steady_clock::now() - first->time;
  events_.write("first_cause", {{"status", exit_status},
                                {"id", first->id},
                                {"cause", first->event},
                                {"headline", first->headline},
                                {"step", first->step},
                                {"site", fields_of(first->site)}});

  Page page;
  page.section("first", first->headline);
  if (first->site) page.code(*first->site);
  page.detail("when", fmt::format("in step {}, {:.1f} s before the end", first->step, age.count()));
  const std::span followers(first + 1, records_.end());
  const size_t shown = std::min(kFollowersShown, followers.size());
  for (size_t number = 0; number < shown; ++number)
    page.section(number == 0 ? "then" : "", with_place(followers[number].headline, followers[number].site));
  if (const uint64_t more = followers.size() - shown + unrecorded_; more > 0)
    page.section(shown == 0 ? "then" : "", count_of(more, "more failure"));
  if (outlived > 0) page.section("before", count_of(outlived, "failure") + " that the program outlived");
  page.section("memory", memory);
  return fmt::format("{}{}. The first thing that went wrong:\n{}", first->unprinted, ending, page.text());
}

}  // namespace nanwatch
