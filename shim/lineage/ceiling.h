// Upper bounds on magnitudes, by which an output can be known to be finite with no scan of its own.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace nanwatch {

struct Ceiling {
  static constexpr uint64_t kCertain = UINT64_MAX;

  double magnitude = INFINITY;
  // It rests on scans that have yet to report, and holds unless a launch from this one on raises the alarm.
  uint64_t gate = kCertain;

  bool exists() const { return magnitude < INFINITY; }
  bool is_certain() const { return exists() && gate == kCertain; }
  Ceiling operator|(Ceiling other) const {
    return {std::max(magnitude, other.magnitude), std::min(gate, other.gate)};
  }
};

// How large an operator's outputs can be, given finite inputs. It must hold for every value that the operator
// computes on the way, and the operator must write all of each output or leave an input's value there.
struct Growth {
  enum class Kind : uint8_t {
    unknown,
    keeps,       // the largest input, or `constant`
    sum,         // `factor` times the sum of the inputs and `constant`
    product,     // `factor` times the product of 1 + each input
    squares,     // the same with each squared
    normalises,  // its first output is its first input times a scanned statistic and a weight, plus a bias
  };
  // An operator that takes indices may touch far less than its first input.
  enum class Reach : uint8_t { whole, reads_part, writes_part };

  Kind kind = Kind::unknown;
  Reach reach = Reach::whole;
  double constant = 0;
  double factor = 1;
};

}  // namespace nanwatch
