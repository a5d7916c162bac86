#include "engine/internal/capture.h"

#include <ranges>

namespace nanwatch {
namespace {

// They are tickets that work outside graphs has to do without.
constexpr size_t kMostPlaces = kernels::kTickets / 4;
constexpr size_t kMostPlacesAtOnce = kMostPlaces / 4;

}  // namespace

void look_back_in_graph(Tables& tables, const StreamRef& stream, bool have_streams_joined, ScanList& scans) {
  Recording& recording = *stream.capture();
  if (!recording.head_in(*stream.context())) return;
  std::erase_if(recording.standing, [&](const Recording::Standing& standing) {
    return standing.version->is_at_escape ||
           !recording.ledger->holds(*standing.version->view, *standing.version);
  });
  size_t room = std::min(kMostPlacesAtOnce, kMostPlaces - std::min(kMostPlaces, tables.graphs.places()));
  for (const auto& [version, ticket, written_on] : std::views::reverse(recording.standing)) {
    if ((written_on != stream.handle() && !have_streams_joined) || !Scanner::can_gate(*version->view))
      continue;
    const std::optional<Ticket> place = room > 0 ? stream.context()->scanner().reserve() : std::nullopt;
    if (!place) return;
    --room;
    recording.places.push_back(*place);
    scans.requests.push_back({.view = *version->view, .ticket = ticket, .gate = 0, .place = place});
    scans.is_revocable = true;
  }
}

std::vector<Input> results_of(const Recording& recording) {
  std::vector<Input> results;
  if (recording.has_training_result) return results;
  for (const Recording::Standing& standing : std::views::reverse(recording.standing)) {
    const Version& version = *standing.version;
    if (results.size() < kernels::LargeBatch::kRegions && !version.was_read && version.is_type_certain &&
        recording.ledger->footprint()->has_written_in(version.view->span()) &&
        recording.ledger->holds(*version.view, version))
      results.push_back({.view = *version.view});
  }
  return results;
}

}  // namespace nanwatch
