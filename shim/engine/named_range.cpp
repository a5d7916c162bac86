#include "engine/named_range.h"

namespace nanwatch {

NamedRange::NamedRange(Selection* selection, std::string_view name) : name_(intern_range(name)) {
  if (selection && name_.size() != name.size()) match_ = selection->match_range(name);
}

void NamedRange::enclose(Selection& selection, WorkSite& site) {
  if (!match_) match_ = selection.match_range(name_);
  site.is_in_checked_range |= match_->checked;
  site.is_in_skipped_range |= match_->skipped;
}

}  // namespace nanwatch
