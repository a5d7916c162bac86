#include "failures/unfinished.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/kernel_name.h"
#include "report/events.h"
#include "report/place.h"
#include "report/story.h"
#include "report/words.h"

namespace nanwatch {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t kStreamsShown = 8;
constexpr size_t kLaunchesShown = 8;
constexpr size_t kThreadsShown = 8;

std::string name_of(const Timeline::Stream& stream) {
  if (stream.thread != 0) return "a thread's default stream";
  return stream.handle == 1 ? "the default stream" : fmt::format("stream {:#x}", stream.handle);
}

std::string launch_at(const WorkSite& site) {
  const std::string text = brief_place_of(site);
  return site.kernel.empty() || actor_of(site) == short_kernel_name(site.kernel)
             ? text
             : text + ", kernel " + short_kernel_name(site.kernel);
}

Json launch_fields(const WorkSite& site) {
  return {{"op", actor_of(site)}, {"kernel", short_kernel_name(site.kernel)}, {"site", site_fields(site)}};
}

Json list_streams(Page& page, std::string_view title, const std::vector<Timeline::Unfinished>& streams) {
  Json listed = Json::array();
  for (const auto& [stream, launches, has_unknown] :
       std::span(streams).first(std::min(kStreamsShown, streams.size()))) {
    page.section(std::exchange(title, ""), fmt::format("on {}, earliest first{}:", name_of(stream),
                                                       has_unknown ? ", after some that were not kept" : ""));
    listed.push_back({{"stream", name_of(stream)}, {"count", launches.size()}, {"launches", Json::array()}});
    for (const WorkSite& launch : std::span(launches).first(std::min(kLaunchesShown, launches.size()))) {
      page.section("", "  " + launch_at(launch));
      listed.back()["launches"].push_back(launch_fields(launch));
    }
    if (launches.size() > kLaunchesShown)
      page.section("", fmt::format("  and {} more", launches.size() - kLaunchesShown));
  }
  if (streams.size() > kStreamsShown)
    page.section("", "and " + count_of(streams.size() - kStreamsShown, "more stream"));
  return listed;
}

Json list_threads(const FailureLog& log, Page& page, const std::vector<Stack>& threads) {
  Json listed = Json::array();
  for (size_t number = 0; number < threads.size(); ++number) {
    const Stack& thread = threads[number];
    if (thread.python.empty()) continue;
    const std::string name = number == 0 ? "main thread" : fmt::format("thread {}", number);
    const Frame site = thread.site().value_or(thread.python.front());
    listed.push_back(
        {{"thread", name}, {"site", fields_of(site)}, {"innermost", fields_of(thread.python.front())}});
    if (listed.size() > kThreadsShown) continue;
    page.section(listed.size() == 1 ? "threads" : "", name);
    page.code(site);
    log.add_stacks(page, thread);
  }
  if (listed.size() > kThreadsShown)
    page.section("", "and " + count_of(listed.size() - kThreadsShown, "more thread"));
  return listed;
}

}  // namespace

void report_fault(FailureLog& log, const Whereabouts& where, const Fault& fault) {
  const WorkSite* const earliest = fault.streams.empty() ? nullptr : &fault.streams.front().launches.front();
  const bool is_certain = fault.streams.size() == 1 && fault.streams.front().launches.size() == 1 &&
                          !fault.streams.front().has_unknown && !fault.has_unknown_launches;
  Failure failure{"device_fault", "the GPU faulted with " + fault.error, {}, where.site.step};
  if (earliest) failure.site = Place::of(*earliest).site;

  Page unused;
  const Json candidates = list_streams(is_certain ? unused : failure.page, "suspects", fault.streams);
  if (is_certain) {
    failure.headline += " in " + actor_of(*earliest);
    failure.page.section("launch", launch_at(*earliest));
    if (failure.site) failure.page.code(*failure.site);
    log.add_stacks(failure.page, Place::of(*earliest).stack);
  } else {
    failure.headline += earliest ? "; the earliest suspect is " + actor_of(*earliest) : "";
    if (!earliest || fault.has_unknown_launches)
      failure.page.section(earliest ? "" : "suspects",
                           "work that was not followed: a copy, or a launch outside --steps");
    failure.advice = "To be told the one launch: --sync";
  }
  const Failure surfaced = log.begin(failure.event, {}, where, "seen by");
  failure.page.append(surfaced.page);
  log.publish(failure, {{"error", fault.error},
                        {"kernel", earliest ? Json(short_kernel_name(earliest->kernel)) : Json()},
                        {"op", earliest ? Json(actor_of(*earliest)) : Json()},
                        {"certain", is_certain},
                        {"candidates", candidates},
                        {"surfaced", {{"function", where.function}, {"site", fields_of(surfaced.site)}}}});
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
  struct Wording {
    std::string_view name;
    std::string_view headline;
    std::string_view advice;
  };
  constexpr Wording kWordings[] = {
      {"nothing_issued", "the program has issued no GPU work, and all that it issued has finished",
       "The wait is on the host: look for a data loader, a queue or a peer that has died."},
      {"nothing_finished", "the GPU has finished none of the work that it was given",
       "Look for a kernel that never ends, or a collective that another rank never joined."},
      {"unknown", "the program has issued no GPU work, and the progress of its last launches is unknown",
       "Their outputs were not scanned, so nothing tells whether they have finished."}};
  const Wording& wording = kWordings[static_cast<int>(stall.kind)];
  Failure failure{
      "stall", fmt::format("stalled for {} s: {}", stall.seconds, wording.headline), {}, stall.step};
  failure.advice = fmt::format("{} The run goes on.", wording.advice);
  failure.needs_bad_exit = true;
  if (!stall.threads.empty()) failure.site = stall.threads.front().site();

  Json fields{{"kind", wording.name},
              {"seconds", stall.seconds},
              {"last_launch", nullptr},
              {"uploads", Json::array()}};
  if (stall.last_launch) {
    failure.page.section("last", launch_at(*stall.last_launch));
    fields["last_launch"] = launch_fields(*stall.last_launch);
  }
  fields["unfinished"] = list_streams(failure.page, "waiting", stall.streams);
  for (const Upload& upload : stall.uploads) {
    const std::optional<Frame> site = resolve_stack(upload.stack).site();
    failure.page.section(fields["uploads"].empty() ? "uploads" : "",
                         fmt::format("{} in step {}{}", exact_bytes(upload.bytes), upload.step,
                                     site ? " at " + file_and_line(*site) : ""));
    fields["uploads"].push_back({{"bytes", upload.bytes}, {"step", upload.step}, {"site", fields_of(site)}});
  }
  if (stall.odd_upload) failure.page.section("note", stall.odd_upload->sentence());
  fields["threads"] = list_threads(log, failure.page, stall.threads);
  log.publish(failure, std::move(fields));
}

}  // namespace nanwatch
