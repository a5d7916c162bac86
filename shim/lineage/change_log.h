// The last few ranges of a ledger that have changed, for readers that come back now and then. Not
// thread-safe.
#pragma once

#include <vector>

#include "memory/view.h"

namespace nanwatch {

class ChangeLog {
 public:
  void note(Range range) {
    if (!ranges_.empty()) ranges_[count_ % kLength] = range;
    ++count_;
  }

  // Where a reader starts. Nothing is kept until there is one.
  uint64_t mark() {
    ranges_.resize(kLength);
    return count_;
  }

  // False, with no visit, if there have been more than `most` changes since the mark.
  template <class Visitor>
  bool visit_since(uint64_t mark, uint64_t most, Visitor visit) const {
    if (count_ - mark > std::min(most, kLength)) return false;
    for (; mark < count_; ++mark) visit(ranges_[mark % kLength]);
    return true;
  }

 private:
  static constexpr uint64_t kLength = 8192;

  std::vector<Range> ranges_;
  uint64_t count_ = 0;
};

}  // namespace nanwatch
