#include "device/graph_table.h"

#include <algorithm>

namespace nanwatch {

void GraphContents::add(const GraphContents& other) {
  recordings.insert(recordings.end(), other.recordings.begin(), other.recordings.end());
  unscanned_kernels += other.unscanned_kernels;
  is_edited |= other.is_edited;
}

void Recording::note_new_block(Range range) {
  for (const Piece& piece : ledger->pieces(range)) former_tenants.assign(piece.range, piece.version);
}

bool Recording::is_former_tenant(const Piece& piece) const {
  const auto* const entry = former_tenants.find(piece.range.begin);
  return entry && entry->payload == piece.version;
}

void GraphTable::note_new_block(Range range) {
  for (const auto& [id, recording] : captures_) recording->note_new_block(range);
}

std::shared_ptr<Recording> GraphTable::recording_for(uint64_t capture_id, CUstream stream,
                                                     const Ledger& ledger) {
  std::shared_ptr<Recording>& recording = captures_[capture_id];
  if (!recording) recording = recordings_.emplace_back(std::make_shared<Recording>(ledger));
  if (std::ranges::count(recording->streams, stream) == 0) recording->streams.push_back(stream);
  return recording;
}

Recording* GraphTable::open_recording() {
  Recording* newest = nullptr;
  for (const auto& [id, recording] : captures_) {
    if (!recording->builder || recording->builder == std::this_thread::get_id()) newest = recording.get();
  }
  return newest;
}

std::shared_ptr<Recording> GraphTable::find_capture(uint64_t capture_id) const {
  const auto capture = captures_.find(capture_id);
  return capture == captures_.end() ? nullptr : capture->second;
}

size_t GraphTable::places() const {
  size_t count = 0;
  for (const auto& recording : recordings_) count += recording->places.size();
  return count;
}

void GraphTable::end_capture(uint64_t capture_id, CUgraph graph) {
  const auto capture = captures_.extract(capture_id);
  if (!capture || !graph) return;
  capture.mapped()->ledger.reset();
  capture.mapped()->former_tenants.erase({0, UINT64_MAX});
  capture.mapped()->standing = {};
  contents_[graph].is_edited |= capture.mapped()->has_missing_scans;
  contents_[graph].recordings.push_back(capture.mapped());
}

void GraphTable::end_failed_capture(CUstream stream) {
  std::erase_if(captures_,
                [&](const auto& capture) { return std::ranges::count(capture.second->streams, stream) > 0; });
}

void GraphTable::forget(const void* handle) {
  contents_.erase(handle);
  std::erase_if(recordings_, [](const std::shared_ptr<Recording>& recording) {
    if (recording.use_count() > 1) return false;
    for (const auto& [context, ticket] : recording->tickets) context->pending()->close(ticket);
    if (const std::optional<Recording::Head>& head = recording->head) {
      for (const Ticket place : recording->places) head->context->scanner().release(place);
      head->context->pending()->close(head->ticket);
    }
    return true;
  });
}

void GraphTable::mark_graphs_edited() {
  for (auto& [handle, contents] : contents_) contents.is_edited |= !contents.is_executable;
}

}  // namespace nanwatch
