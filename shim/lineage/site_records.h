// What is remembered about each place in the program: its births, and how large its outputs have been.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "lineage/events.h"
#include "lineage/loss_scaler.h"

namespace nanwatch {

// Equal for births of the same stacks, module, operator, cause and kind of value.
using BirthKey =
    std::tuple<StackId, StackId, SourcesId, uint32_t, ModuleId, const char*, const char*, Cause, bool, bool>;
BirthKey key_of(const Birth& birth);
// A hash that tells one output of one place in the program from the others.
uint64_t key_of_output(const WorkSite& site, uint64_t output_number);

class SiteRecords {
 public:
  struct Births {
    BirthRef first;
    Tally tally;
    uint64_t last_sequence = 0;
    // A framework's own gradient formulas may make a NaN and mask it again before they return.
    bool wiped_in_node = false;
    bool left_node = false;
  };

  Births& births_at(const Birth& birth) { return records_[key_of(birth)]; }
  // Earliest first.
  std::vector<SiteBirths> births(const LossScaler& scaler) const;

  void note_output(const WorkSite& site, int output_number, DType dtype, const std::optional<Stats>& stats);
  // It stays where it is.
  OperatorCalls& calls_of(const WorkSite& site, DType dtype);
  std::vector<OperatorCalls> operator_calls() const;
  std::vector<Magnitude> history_of(const WorkSite& site, int output_number) const;

 private:
  static constexpr size_t kHistoryLength = 16;
  struct History {
    std::array<Magnitude, kHistoryLength> recent;
    uint64_t count = 0;
    OperatorCalls* calls = nullptr;
  };

  std::map<BirthKey, Births> records_;
  std::unordered_map<uint64_t, History> histories_;
  std::map<std::pair<const char*, DType>, OperatorCalls> calls_;
};

}  // namespace nanwatch
