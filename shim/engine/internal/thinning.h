// Which large views need no scan unless an alarm is raised. docs/scan.md has the argument.
#pragma once

#include "config/config.h"
#include "lineage/work.h"

namespace nanwatch {

class Thinning {
 public:
  explicit Thinning(const Config& config);

  // Its ceiling, if the output may go without a scan. Otherwise none.
  Ceiling of_output(const Work& work, const Output& output) const;
  // Whether an input that is known to be finite may go without a scan before the work. If it `can_wait`, a
  // gated scan after the work gives a report its statistics.
  bool spares_input(const Work& work, const Input& input, Ceiling ceiling, bool can_wait) const;
  // Whether it only moves rows into a buffer of their own type, and so is finite if they and the buffer were.
  // That needs no gate, which a graph could not have.
  bool is_row_write(const Work& work, const Output& output) const;

 private:
  bool is_large(const Work& work, const View& view, bool is_barely_touched) const;

  uint64_t most_always_scanned_;
};

}  // namespace nanwatch
