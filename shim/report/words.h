// The words and figures that reports are made of.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lineage/events.h"

namespace nanwatch {

// As the event log spells them.
std::string_view name_of(Cause cause);
std::string_view name_of(Phase phase);
std::string_view name_of(Rule rule);

// The operator, or else the NVTX range, or else the kernel.
std::string actor_of(const WorkSite& site);

// The operator that the user called, if the one that did the work is buried inside it.
std::string outermost_operator(const WorkSite& site);

// Adds " (rank 3)" under a launcher.
std::string with_rank(std::string sentence);

// 1,234,567
std::string with_commas(uint64_t number);
// 16.2 GiB
std::string rounded_bytes(uint64_t bytes);
// 17,374,927,872 bytes (16.2 GiB)
std::string exact_bytes(uint64_t bytes);

// "a NaN" or "an Inf".
std::string_view article_and_kind(Kinds kinds);

// fp32[4, 6]
std::string type_and_shape(const TensorFacts& tensor);
// 1 NaN, 2 Inf, first at [2]
std::string non_finite_counts(const TensorFacts& tensor);
// in 0..5.3, 1 zero
std::string range_of_values(const TensorFacts& tensor);

// The likely cause in plain words. Empty if there is nothing to say.
std::string likely_cause(const Birth& birth);

std::string count_of(uint64_t count, std::string_view singular, std::string_view plural = {});

}  // namespace nanwatch
