// What nanwatch does that a clock on the launching thread does not show.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

// Calls to malloc from the library, so far.
uint64_t allocations_by_nanwatch();

// The processor time of its background thread, so far.
double background_seconds();

// Nothing if this kernel cannot tell.
std::optional<bool> makes_a_system_call(const std::function<void()>& work);
