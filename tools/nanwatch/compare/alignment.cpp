#include "tools/nanwatch/compare/alignment.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "config/operator_names.h"
#include "config/values.h"

namespace nanwatch::logs {
namespace {

// How many outputs, in both runs together, may be passed over to find the next pair.
constexpr size_t kLookAhead = 400;
constexpr size_t kMostNames = 10'000;

// Mixed precision and a change of device add these all over, and they would pair with the wrong ones.
bool is_copy(const Output& output) {
  constexpr std::string_view kCopies[] = {"aten::copy_", "aten::_to_copy", "aten::to",   "cast",
                                          "cast_grad",   "memcpy",         "memcpy_h2d", "memcpy_d2h"};
  return std::ranges::count(kCopies, output.op) > 0;
}

std::string_view without_cast(std::string_view tensor) {
  return tensor.substr(0, tensor.find(".cast_"));
}

class Matcher {
 public:
  bool are_counterparts(const Output& a, const Output& b) {
    if (a.numel != b.numel || is_copy(a) || is_copy(b)) return false;
    if (a.op == b.op)
      return a.tensor.empty() || b.tensor.empty() || without_cast(a.tensor) == without_cast(b.tensor);
    if (keys_.size() > kMostNames) keys_.clear();
    const std::vector<OperatorKey>& keys = keys_of(a.op);
    return std::ranges::find_first_of(keys, keys_of(b.op)) != keys.end();
  }

 private:
  const std::vector<OperatorKey>& keys_of(const std::string& op) {
    const auto [entry, is_new] = keys_.try_emplace(op);
    if (!is_new) return entry->second;
    entry->second = operators_meant_by(op);
    // PyTorch names some operators after the library that does the work on that device.
    for (OperatorKey& key : entry->second) {
      std::string_view stem = key.stem;
      for (const std::string_view library : {"cudnn", "mkldnn", "native"}) remove_prefix(stem, library);
      key.stem = std::string(stem);
    }
    return entry->second;
  }

  std::unordered_map<std::string, std::vector<OperatorKey>> keys_;
};

class Aligner {
 public:
  Aligner(OutputQueue& a, OutputQueue& b, const Leeway& leeway) : a_(a), b_(b), leeway_(leeway) {}

  Alignment run() {
    while (a_.peek(0) || b_.peek(0)) {
      const auto gap = gap_before_next_pair();
      const auto [in_a, in_b] = gap.value_or(std::pair(kLookAhead / 2, kLookAhead / 2));
      pass_over(a_, in_a, &Parting::a, result_.only_in_a);
      pass_over(b_, in_b, &Parting::b, result_.only_in_b);
      if (gap) judge(a_.pop(), b_.pop());
    }
    if (suspect_ && result_.pairs > 0) record(*suspect_, true);
    return result_;
  }

 private:
  // The fewest outputs to pass over.
  std::optional<std::pair<size_t, size_t>> gap_before_next_pair() {
    for (size_t sum = 0; sum <= kLookAhead; ++sum) {
      for (size_t in_a = 0; in_a <= sum && a_.peek(in_a) && b_.peek(0); ++in_a) {
        const Output* other = b_.peek(sum - in_a);
        if (other && matcher_.are_counterparts(*a_.peek(in_a), *other)) return std::pair(in_a, sum - in_a);
      }
    }
    return std::nullopt;
  }

  // A non-finite output with no counterpart may be a mask, so it counts only if the next pair bears it out.
  void pass_over(OutputQueue& queue, size_t count, std::optional<Output> Parting::* side,
                 uint64_t& unpaired) {
    for (; count > 0 && queue.peek(0); --count) {
      const Output output = queue.pop();
      unpaired += !is_copy(output);
      coarsest_ = std::max(coarsest_, tolerance_of(output.dtype));
      if (output.is_finite()) continue;
      if (!suspect_) {
        suspect_ = {.why = "it is not finite, and the other run has no such output",
                    .pairs_before = result_.pairs};
        (*suspect_).*side = output;
      } else if (!((*suspect_).*side)) {
        suspect_.reset();  // both runs have one
      }
    }
  }

  double tolerance() const { return leeway_.tolerance.value_or(coarsest_); }

  std::string difference(const Output& a, const Output& b) const {
    return difference_between(a, b, tolerance(), leeway_.loss_scale);
  }

  // An output that should be zero, such as the gradient of a bias before batch norm, is all rounding error.
  // It is known by being tiny beside an earlier output of the same call.
  bool is_rounding_noise(const Output& a, const Output& b) const {
    const bool is_same_call =
        a.op == previous_.op && a.tensor.starts_with("out") && a.tensor > previous_.tensor;
    return is_same_call && a.is_finite() && b.is_finite() &&
           std::max(a.largest(), b.largest() / leeway_.loss_scale) <= tolerance() * previous_.largest();
  }

  // One device adds a bias inside the operator, and another just after it. Takes that addition if so.
  bool agree_once_biased(const Output& a, const Output& b) {
    const auto addition_in = [&](OutputQueue& queue) {
      const Output* next = queue.peek(0);
      return next && next->op == "aten::add_" && next->numel == a.numel ? next : nullptr;
    };
    if (const Output* sum = addition_in(a_); sum && difference(*sum, b).empty()) {
      a_.pop();
    } else if (sum = addition_in(b_); sum && difference(a, *sum).empty()) {
      b_.pop();
    } else {
      return false;
    }
    return true;
  }

  void judge(const Output& a, const Output& b) {
    coarsest_ = std::max({coarsest_, tolerance_of(a.dtype), tolerance_of(b.dtype)});
    std::string why = difference(a, b);
    if (!why.empty() && (is_rounding_noise(a, b) || agree_once_biased(a, b))) why.clear();
    previous_ = a;
    const std::optional<Parting> suspect = std::exchange(suspect_, std::nullopt);
    if (!why.empty()) {
      ++result_.differing;
      const bool is_non_finite = differ_in_finiteness(a, b);
      const bool bears_out = is_non_finite && suspect && !(suspect->a ? a : b).is_finite();
      record(bears_out ? *suspect : Parting{a, b, why, result_.pairs}, is_non_finite);
    }
    ++result_.pairs;
  }

  void record(const Parting& parting, bool is_non_finite) {
    if (!result_.first) {
      result_.first = parting;
    } else if (is_non_finite && !has_non_finite_) {
      result_.first_non_finite = parting;
    }
    has_non_finite_ |= is_non_finite;
  }

  OutputQueue& a_;
  OutputQueue& b_;
  const Leeway& leeway_;
  Matcher matcher_;
  Alignment result_;
  std::optional<Parting> suspect_;
  Output previous_;  // of A
  double coarsest_ = 0;
  bool has_non_finite_ = false;
};

}  // namespace

Alignment align(OutputQueue& a, OutputQueue& b, const Leeway& leeway) {
  return Aligner(a, b, leeway).run();
}

}  // namespace nanwatch::logs
