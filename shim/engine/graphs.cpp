#include "engine/graphs.h"

#include <algorithm>

#include "device/driver_scopes.h"
#include "engine/internal/keeper.h"
#include "engine/internal/lazy_graph.h"
#include "engine/internal/tracker.h"
#include "engine/launches.h"

namespace nanwatch {

void Graphs::note_capture_begun() {
  tracker_.note_capture_begun();
  launches_.tell_adapters_what_is_wanted();
}

void Graphs::note_capture_ended() {
  tracker_.note_capture_ended(*tracker_.lock());
  launches_.tell_adapters_what_is_wanted();
}

void Graphs::keep_capture(uint64_t capture_id, CUgraph graph) {
  const auto tables = tracker_.lock();
  if (const std::shared_ptr<Recording> recording = graph ? tables->graphs.find_capture(capture_id) : nullptr)
    recording->lazy = LazyGraph::of(tracker_.config(), *tables, *recording);
  tables->graphs.end_capture(capture_id, graph);
}

void Graphs::drop_capture(CUstream stream) {
  tracker_.lock()->graphs.end_failed_capture(stream);
}

void Graphs::note_clone(CUgraph clone, CUgraph original) {
  copy_contents(clone, original, false);
}

void Graphs::note_executable(CUgraphExec executable, CUgraph graph) {
  copy_contents(executable, graph, true);
}

void Graphs::note_child(CUgraph graph, CUgraph child) {
  const auto tables = tracker_.lock();
  const GraphContents contents = tables->graphs.contents_of(child);
  tables->graphs.contents_of(graph).add(contents);
}

void Graphs::note_kernel_node(CUgraph graph) {
  ++tracker_.lock()->graphs.contents_of(graph).unscanned_kernels;
}

void Graphs::note_edit(const void* handle) {
  tracker_.lock()->graphs.contents_of(handle).is_edited = true;
}

void Graphs::note_edit_of_any_graph() {
  tracker_.lock()->graphs.mark_graphs_edited();
}

void Graphs::note_scans_replaced(CUgraphExec executable) {
  tracker_.lock()->graphs.contents_of(executable).are_scans_replaced = true;
}

std::shared_ptr<const void> Graphs::hold_scans_of(CUgraph graph) {
  return std::make_shared<GraphContents>(tracker_.lock()->graphs.contents_of(graph));
}

void Graphs::explain_gaps(CUgraphExec executable, std::string_view why) {
  tracker_.lock()->graphs.contents_of(executable).why_unchecked = why;
}

void Graphs::enter_branch(const StreamRef& stream, uint64_t branch) {
  stream.capture()->branch = branch;
}

void Graphs::hold_place(const StreamRef& stream, CUstream graph_stream) {
  stream.context()->scanner().hold_place(graph_stream);
}

void Graphs::note_twin(CUgraphExec twin, CUgraph graph, CUgraphExec original) {
  note_executable(twin, graph);
  const auto tables = tracker_.lock();
  uint64_t captured_steps = 0;
  for (const auto& recording : tables->graphs.contents_of(original).recordings)
    captured_steps += recording->steps_ended;
  // Those that a kernel ends have been counted afresh.
  for (const auto& recording : tables->graphs.contents_of(twin).recordings)
    recording->steps_ended = std::max(recording->steps_ended, captured_steps);
}

void Graphs::forget(const void* handle) {
  tracker_.lock()->graphs.forget(handle);
}

bool Graphs::may_hold_scans() const {
  return tracker_.lock()->graphs.has_recordings();
}

bool Graphs::is_scan_kernel(CUfunction function) const {
  const auto tables = tracker_.lock();
  return std::ranges::any_of(tables->contexts, [&](const auto& entry) {
    return entry.second->pending() && entry.second->scanner().owns(function);
  });
}

void Graphs::launch(CUgraphExec executable, const StreamRef& stream, const WorkSite& site, bool is_past,
                    const std::function<bool()>& enqueue) {
  GraphContents contents = tracker_.lock()->graphs.contents_of(executable);
  contents.is_edited |= is_past;
  if (stream.is_capturing()) {
    if (!enqueue()) return;
    const auto tables = tracker_.lock();
    Recording& outer = *stream.capture();
    outer.must_be_entered = true;
    for (const auto& recording : contents.recordings) {
      outer.inner.push_back(recording);
      outer.inner.insert(outer.inner.end(), recording->inner.begin(), recording->inner.end());
    }
    outer.entries->emplace_back(Recording::InnerGraph{std::move(contents), site});
    return;
  }

  const bool is_wanted = tracker_.steps().is_checking() && !contents.is_edited;
  if (stream.can_scan() && (!contents.recordings.empty() || contents.are_scans_replaced)) {
    const ContextScope current(tracker_.driver(), stream.context_handle());
    stream.context()->scanner().switch_graphs(stream.handle(), is_wanted);
  }
  if (is_wanted && !contents.has_gaps() && contents.recordings.size() == 1 && contents.recordings[0]->lazy) {
    Recording& recording = *contents.recordings.front();
    const GraphMode mode = recording.lazy->next_mode(tracker_.lock()->steps);
    if (set_mode(recording, stream, mode)) return launch_lazily(recording, stream, site, mode, enqueue);
  }
  for_each_recording(contents, [&](Recording& recording) {
    if (set_mode(recording, stream, is_wanted ? GraphMode::publish : GraphMode::off)) return;
    const auto tables = tracker_.lock();
    if (!recording.head || recording.head->mode == GraphMode::publish) return;
    contents.is_edited = true;
    if (recording.lazy) recording.lazy->note_unseen_replay();
  });
  enter_and_launch(contents, stream, site, enqueue);
}

// Returns whether the next replay on this stream will be in that mode.
bool Graphs::set_mode(Recording& recording, const StreamRef& stream, GraphMode mode) {
  {
    const auto tables = tracker_.lock();
    if (!stream.can_scan() || !recording.head_in(*stream.context())) return false;
    // The last setting may not have run yet, if it is on another stream.
    const Recording::Head& head = *recording.head;
    if (head.mode == mode && (!head.set_on.context || head.set_on == stream.key())) return true;
  }
  const ContextScope current(tracker_.driver(), stream.context_handle());
  if (!stream.context()->scanner().set_graph_mode(stream.handle(), recording.head->ticket, mode))
    return false;
  const auto tables = tracker_.lock();
  recording.head->mode = mode;
  recording.head->set_on = stream.key();
  return true;
}

void Graphs::launch_lazily(Recording& recording, const StreamRef& stream, const WorkSite& site,
                           GraphMode mode, const std::function<bool()>& enqueue) {
  tracker_.flush_batch();
  ScanList scans;
  LazyGraph::Closing closing;
  {
    const auto tables = tracker_.lock();
    closing = recording.lazy->launch(*tables, stream, site, mode, scans);
  }
  tracker_.launch(stream, scans);
  const bool is_launched = enqueue();
  const Ticket head = recording.head->ticket;
  const ContextScope current(tracker_.driver(), stream.context_handle());
  if (!is_launched || !stream.context()->scanner().close_replay(stream.handle(), head, closing.run,
                                                                closing.tickets, closing.publishes_all)) {
    const auto tables = tracker_.lock();
    stream.context()->pending()->cancel(head);
    if (is_launched) recording.lazy->note_unseen_replay();
  }
  if (is_launched) note_launched(stream, site);
}

void Graphs::enter_and_launch(const GraphContents& contents, const StreamRef& stream, const WorkSite& site,
                              const std::function<bool()>& enqueue) {
  const bool is_checking = tracker_.steps().is_checking();
  if (is_checking && contents.has_gaps()) tracker_.probe_arrivals(stream);
  tracker_.flush_batch();
  ScanList scans;
  GraphTickets expected;
  std::vector<WorkRef> kept;
  {
    const auto tables = tracker_.lock();
    if (is_checking && !contents.is_edited && stream.can_scan()) {
      tables->trail.look_back(stream, scans);
      for_each_recording(contents, [&](const Recording& recording) {
        for (const Recording::Import& import : recording.imports)
          resolve_import(*tables, stream, import, scans);
      });
    }
    expected = replay(*tables, contents, site);
    for (const auto& [context, ticket] : expected) {
      if (context == stream.context()) context->pending()->note_stream(ticket, stream.key());
    }
    kept.swap(tables->kept_in_graph);
  }
  tracker_.launch(stream, scans);
  if (!(kept.empty() ? enqueue() : keeper_.launch_graph(stream, kept, enqueue))) {
    const auto tables = tracker_.lock();
    for (const auto& [context, ticket] : expected) context->pending()->cancel(ticket);
  } else if (stream.is_known()) {
    note_launched(stream, site);
  }
}

void Graphs::note_launched(const StreamRef& stream, const WorkSite& site) {
  tracker_.lock()->timeline.note_launch(stream.key(), site);
  launches_.tell_adapters_what_is_wanted();
  launches_.on_launched(stream, true);
}

void Graphs::copy_contents(const void* to, CUgraph from, bool is_executable) {
  const auto tables = tracker_.lock();
  GraphContents contents = tables->graphs.contents_of(from);
  contents.is_executable = is_executable;
  tables->graphs.forget(to);
  tables->graphs.contents_of(to) = std::move(contents);
}

}  // namespace nanwatch
