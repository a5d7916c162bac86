#include "failures/unfinished.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "base/kernel_name.h"
#include "report/location.h"
#include "report/resolve.h"

// The table of stalls is a switch with no default, so a missing row is an error.
#pragma GCC diagnostic error "-Wswitch"

namespace nanwatch {
namespace {

constexpr size_t kStreamsShown = 8;
constexpr size_t kLaunchesShown = 8;

std::string name_of(const Timeline::Stream& stream) {
  if (stream.thread != 0) return "a thread's default stream";
  return stream.handle == 1 ? "the default stream" : fmt::format("stream {:#x}", stream.handle);
}

LoggedLaunch resolve_launch(const WorkSite& site) {
  return {resolve_operation(site), short_kernel_name(site.kernel)};
}

std::vector<LoggedStream> resolve_streams(std::span<const Timeline::Unfinished> streams) {
  std::vector<LoggedStream> logged;
  for (const auto& [stream, launches, has_unknown] : streams.first(std::min(kStreamsShown, streams.size()))) {
    logged.push_back({.name = name_of(stream), .count = launches.size(), .has_unknown = has_unknown});
    for (const WorkSite& launch : std::span(launches).first(std::min(kLaunchesShown, launches.size())))
      logged.back().launches.push_back(resolve_launch(launch));
  }
  return logged;
}

std::vector<StallFailure::Thread> resolve_threads(const std::vector<Stack>& threads, int stack_height) {
  std::vector<StallFailure::Thread> logged;
  for (size_t number = 0; number < threads.size(); ++number) {
    const Stack& thread = threads[number];
    if (thread.python.empty()) continue;
    const bool is_shown = logged.size() < StallFailure::kThreadsShown;
    logged.push_back({.name = number == 0 ? "main thread" : fmt::format("thread {}", number),
                      .site = thread.site().value_or(thread.python.front()),
                      .innermost = thread.python.front(),
                      .stacks = is_shown ? frames_to_show(thread, stack_height) : LoggedStacks{}});
  }
  return logged;
}

struct StallWording {
  std::string_view name;  // in the event log
  std::string_view headline;
  std::string_view advice;
};

StallWording wording_of(Stall::Kind kind) {
  switch (kind) {
    case Stall::Kind::nothing_issued:
      return {"nothing_issued", "the program has issued no GPU work, and all that it issued has finished",
              "The wait is on the host: look for a data loader, a queue or a peer that has died."};
    case Stall::Kind::nothing_finished:
      return {"nothing_finished", "the GPU has finished none of the work that it was given",
              "Look for a kernel that never ends, or a collective that another rank never joined."};
    case Stall::Kind::unknown:
      return {"unknown",
              "the program has issued no GPU work, and the progress of its last launches is unknown",
              "Their outputs were not scanned, so nothing tells whether they have finished."};
  }
  return {};
}

}  // namespace

void report_fault(FailureLog& log, const Whereabouts& where, const Fault& fault) {
  const bool is_certain = fault.streams.size() == 1 && fault.streams.front().launches.size() == 1 &&
                          !fault.streams.front().has_unknown && !fault.has_unknown_launches;
  DeviceFault details{.error = fault.error,
                      .is_certain = is_certain,
                      .candidates = resolve_streams(fault.streams),
                      .num_streams = fault.streams.size(),
                      .has_unknown_launches = fault.has_unknown_launches,
                      .surfaced = resolve_call(where, log.stack_height())};
  FailureEvent failure{.headline = "the GPU faulted with " + fault.error, .step = where.site.step};
  if (!details.candidates.empty()) {
    const LoggedLaunch& earliest = details.candidates.front().launches.front();
    details.op = earliest.op;
    details.kernel = earliest.kernel;
    failure.site = earliest.site;
    failure.headline += (is_certain ? " in " : "; the earliest suspect is ") + earliest.op;
  }
  if (is_certain) {
    details.stacks = frames_to_show(locate(fault.streams.front().launches.front()).stack, log.stack_height());
  } else {
    failure.advice = "To be told the one launch: --sync";
  }
  failure.details = std::move(details);
  log.publish(std::move(failure));
}

bool is_waiting_for_user(const Stack& main_thread) {
  constexpr std::string_view kPrompts[] = {"/ipykernel", "/IPython/", "/_pyrepl/", "/code.py",
                                           "/pdb.py",    "/pydevd",   "/marimo/"};
  // Up to 3.12 the prompt has no frames. Elsewhere, no code of the user's runs inside the prompt's.
  for (const Frame& frame : main_thread.python) {
    const auto names_it = [&](std::string_view prompt) {
      return frame.file.find(prompt) != std::string::npos;
    };
    if (frame.is_user) return false;
    if (std::ranges::any_of(kPrompts, names_it)) return true;
  }
  return main_thread.python.empty();
}

void report_stall(FailureLog& log, const Stall& stall) {
  const StallWording wording = wording_of(stall.kind);
  StallFailure details{.kind = std::string(wording.name),
                       .seconds = stall.seconds,
                       .unfinished = resolve_streams(stall.streams),
                       .num_streams = stall.streams.size(),
                       .note = stall.odd_upload ? stall.odd_upload->sentence() : "",
                       .threads = resolve_threads(stall.threads, log.stack_height())};
  details.num_threads = details.threads.size();
  if (stall.last_launch) details.last_launch = resolve_launch(*stall.last_launch);
  for (const Upload& upload : stall.uploads)
    details.uploads.push_back({upload.bytes, upload.step, resolve_stack(upload.stack).site()});
  log.publish({.headline = fmt::format("stalled for {} s: {}", stall.seconds, wording.headline),
               .site = stall.threads.empty() ? std::nullopt : stall.threads.front().site(),
               .step = stall.step,
               .details = std::move(details),
               .advice = fmt::format("{} The run goes on.", wording.advice)},
              {.needs_bad_exit = true});
}

}  // namespace nanwatch
