#include "report/failure_story.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "report/words.h"

namespace nanwatch {
namespace {

std::string at_line(const std::optional<Frame>& site) {
  return site ? " at " + file_and_line(*site) : "";
}

std::string describe(const LoggedLaunch& launch) {
  const bool is_named_already = launch.kernel.empty() || launch.op == launch.kernel;
  return op_and_line(launch) + (is_named_already ? "" : ", kernel " + launch.kernel);
}

void add_stacks(Story& story, const LoggedStacks& stacks) {
  story.frames("Python", stacks.python);
  story.frames("C++", stacks.native);
}

void add_call(Story& story, std::string_view title, const LoggedCall& call) {
  std::string text = call.function;
  if (!call.inside.empty() && call.inside != call.function) text += ", in " + call.inside;
  if (!call.node.empty()) text += ", in " + call.node;
  if (call.is_forward_line) text += ": the gradient of";
  story.section(title, std::move(text));
  if (call.site) story.code(*call.site);
  story.detail("module", call.module);
  add_stacks(story, call.stacks);
  if (!call.note.empty()) story.section("note", call.note);
}

void add_diagnosis(Story& story, const std::vector<std::string>& arguments, const std::string& cause) {
  std::string_view title = "given";
  for (const std::string& line : arguments) story.section(std::exchange(title, ""), line);
  if (!cause.empty()) story.section("cause", cause);
}

void add_streams(Story& story, std::string_view title, const std::vector<LoggedStream>& streams,
                 uint64_t num_streams) {
  for (const LoggedStream& stream : streams) {
    story.section(std::exchange(title, ""),
                  fmt::format("on {}, earliest first{}:", stream.name,
                              stream.has_unknown ? ", after some that were not kept" : ""));
    for (const LoggedLaunch& launch : stream.launches) story.section("", "  " + describe(launch));
    if (stream.count > stream.launches.size())
      story.section("", fmt::format("  and {} more", stream.count - stream.launches.size()));
  }
  if (num_streams > streams.size())
    story.section("", "and " + count_of(num_streams - streams.size(), "more stream"));
}

void add_threads(Story& story, const StallFailure& stall) {
  const size_t shown = std::min(StallFailure::kThreadsShown, stall.threads.size());
  std::string_view title = "threads";
  for (const StallFailure::Thread& thread : std::span(stall.threads).first(shown)) {
    story.section(std::exchange(title, ""), thread.name);
    story.code(thread.site);
    add_stacks(story, thread.stacks);
  }
  if (stall.num_threads > shown)
    story.section("", "and " + count_of(stall.num_threads - shown, "more thread"));
}

// Has an overload for each kind of failure.
struct Teller {
  const std::optional<Frame>& site;
  Story& story;

  void operator()(const AllocFailure& alloc) const {
    add_call(story, "call", alloc.call);
    story.section("cause", alloc.explanation);
    if (!alloc.largest.empty())
      story.section("held", rounded_bytes(alloc.held_bytes) + " by this process; the largest parts:");
    for (const AllocFailure::Holder& holder : alloc.largest) {
      story.section("", fmt::format("{:>10} in {}, by {}{}", rounded_bytes(holder.bytes),
                                    count_of(holder.count, "allocation"), holder.op, at_line(holder.site)));
    }
  }

  void operator()(const LibraryFailure& refusal) const {
    add_call(story, "call", refusal.call);
    add_diagnosis(story, refusal.arguments, refusal.cause);
    const std::string of_total = refusal.total_bytes ? " of " + rounded_bytes(*refusal.total_bytes) : "";
    story.section("memory", refusal.free_bytes ? exact_bytes(*refusal.free_bytes) + " free" + of_total
                                               : "not known: this thread has no working CUDA context");
  }

  void operator()(const CallFailure& refusal) const {
    add_call(story, "call", refusal.call);
    add_diagnosis(story, refusal.arguments, refusal.cause);
  }

  void operator()(const DeviceFault& fault) const {
    const bool has_suspects = !fault.candidates.empty() && !fault.candidates.front().launches.empty();
    if (fault.is_certain && has_suspects) {
      story.section("launch", describe(fault.candidates.front().launches.front()));
      if (site) story.code(*site);
      add_stacks(story, fault.stacks);
    } else {
      add_streams(story, "suspects", fault.candidates, fault.num_streams);
      if (!has_suspects || fault.has_unknown_launches) {
        story.section(has_suspects ? "" : "suspects",
                      "work that was not followed: a copy, or a launch outside --steps");
      }
    }
    add_call(story, "seen by", fault.surfaced);
  }

  void operator()(const CppException& exception) const {
    add_call(story, "call", exception.call);
    if (!exception.main_thread) return;
    story.section("meanwhile",
                  "Python's main thread at that moment, which may have moved on from the line at fault:");
    story.code(*exception.main_thread);
    add_stacks(story, exception.main_thread_stacks);
  }

  void operator()(const StallFailure& stall) const {
    if (stall.last_launch) story.section("last", describe(*stall.last_launch));
    add_streams(story, "waiting", stall.unfinished, stall.num_streams);
    std::string_view title = "uploads";
    for (const StallFailure::Upload& upload : stall.uploads) {
      story.section(std::exchange(title, ""), fmt::format("{} in step {}{}", exact_bytes(upload.bytes),
                                                          upload.step, at_line(upload.site)));
    }
    if (!stall.note.empty()) story.section("note", stall.note);
    add_threads(story, stall);
  }

  void operator()(const PythonException& /*exception*/) const { add_site("raised in Python"); }
  void operator()(const UnknownFailure& unknown) const { add_site(unknown.name); }

  void add_site(std::string what) const {
    if (!site) return;
    story.section("where", std::move(what));
    story.code(*site);
  }
};

}  // namespace

Story story_of(const FailureEvent& failure) {
  Story story;
  std::visit(Teller{failure.site, story}, failure.details);
  return story;
}

}  // namespace nanwatch
