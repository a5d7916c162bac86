#include "watch/graphs.h"

#include <algorithm>

#include "watch/session.h"

namespace nanwatch {

Recording::Recording(const Ledger& programs) : ledger(programs) {
  ledger->distrust({});
}

void GraphContents::add(const GraphContents& other) {
  recordings.insert(recordings.end(), other.recordings.begin(), other.recordings.end());
  unscanned_kernels += other.unscanned_kernels;
  is_edited |= other.is_edited;
}

std::shared_ptr<Recording> Graphs::recording_for(uint64_t capture_id, CUstream stream, const Ledger& ledger) {
  std::shared_ptr<Recording>& recording = captures_[capture_id];
  if (!recording) recording = recordings_.emplace_back(std::make_shared<Recording>(ledger));
  if (std::ranges::count(recording->streams, stream) == 0) recording->streams.push_back(stream);
  return recording;
}

void Graphs::end_capture(uint64_t capture_id, CUgraph graph) {
  const auto capture = captures_.extract(capture_id);
  if (!capture || !graph) return;
  capture.mapped()->ledger.reset();
  contents_[graph].recordings.push_back(capture.mapped());
}

void Graphs::end_failed_capture(CUstream stream) {
  std::erase_if(captures_,
                [&](const auto& capture) { return std::ranges::count(capture.second->streams, stream) > 0; });
}

void Graphs::forget(const void* handle) {
  contents_.erase(handle);
  std::erase_if(recordings_, [](const std::shared_ptr<Recording>& recording) {
    if (recording.use_count() > 1) return false;
    for (const auto& [context, ticket] : recording->tickets) context->pending->close(ticket);
    return true;
  });
}

std::vector<CUgraph> Graphs::unedited_graphs() const {
  std::vector<CUgraph> graphs;
  for (const auto& [handle, contents] : contents_) {
    if (!contents.is_executable && !contents.is_edited && !contents.recordings.empty())
      graphs.push_back(static_cast<CUgraph>(const_cast<void*>(handle)));
  }
  return graphs;
}

ExpectedScans replay(Session& session, const GraphContents& contents, const WorkSite& site) {
  Coverage& coverage = session.coverage;
  const bool is_checking = session.is_checking();
  // A graph of which nothing is known counts as one launch.
  uint64_t unscanned = std::max<uint64_t>(contents.unscanned_kernels, contents.recordings.empty());
  uint64_t launches = unscanned;
  ExpectedScans expected;
  for (const auto& recording : contents.recordings) {
    launches += recording->launches;
    if (is_checking && !contents.is_edited) {
      for (const Recording::Action& action : recording->actions) action(session, expected);
    } else {
      // The scans report all the same, and their results must not be taken for those of a later replay.
      for (const auto& [context, ticket] : recording->tickets) context->pending->ignore_next(ticket);
      unscanned += recording->launches;
    }
    for (uint64_t step = 0; step < recording->steps_ended; ++step) session.advance_step();
  }

  coverage.launches += launches;
  if (!is_checking) {
    coverage.outside_window += launches;
  } else if (unscanned > 0) {
    coverage.add_gap(site,
                     contents.is_edited ? "the graph was edited after its capture"
                                        : "the graph was built node by node, or unseen",
                     unscanned);
    session.ledger.suspect(site);
  }
  session.judge.run();
  return expected;
}

}  // namespace nanwatch
