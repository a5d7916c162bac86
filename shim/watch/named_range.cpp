#include "watch/named_range.h"

#include "watch/session.h"

namespace nanwatch {

NamedRange::NamedRange(Session* session, std::string_view name) : name_(intern_range(name)) {
  if (session && name_.size() != name.size()) match_ = session->selection.match_range(name);
}

void NamedRange::enclose(Session& session, WorkSite& site) {
  if (!match_) match_ = session.selection.match_range(name_);
  site.is_in_checked_range |= match_->checked;
  site.is_in_skipped_range |= match_->skipped;
}

}  // namespace nanwatch
