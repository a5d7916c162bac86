// What MindSpore's operators do, by their names. It exports no schema.
#pragma once

#include <climits>
#include <string_view>

#include "adapters/arithmetic.h"

namespace nanwatch::mindspore {

struct OperatorFacts {
  // Which of its inputs it writes, besides those that come back as outputs.
  enum class Writes : uint8_t {
    nothing,
    target,      // the first, as Assign does
    weights,     // an optimizer's: all but the gradient and the single numbers
    statistics,  // batch norm's running mean and variance
  };

  std::string_view name;  // interned
  Arithmetic arithmetic;
  Work::Kind kind = Work::Kind::compute;
  Writes writes = Writes::nothing;
  int gradient = -1;             // that input's position, for Writes::weights
  int first_read = 0;            // it reads the inputs from this position
  int end_of_read = INT_MAX;     // up to this one
  int sure_outputs = INT_MAX;    // those after them are scratch space, or may be left unwritten
  bool fills = false;            // with a number that the user gave
  bool decides = false;          // it turns its first input into positions
  bool checks_overflow = false;  // for a loss scaler

  bool reads(int position) const { return position >= first_read && position < end_of_read; }
};

// They last for good.
const OperatorFacts& facts_of(std::string_view name);

}  // namespace nanwatch::mindspore
