// What a scan may see that is out of the ordinary, as bits.
#pragma once

#include <cstdint>

namespace nanwatch {

using Sightings = uint8_t;

inline constexpr Sightings kSawLarge = 1;  // a finite magnitude above kOrdinaryLimit
inline constexpr Sightings kSawNegativeInf = 2;
inline constexpr Sightings kSawNanOrPositiveInf = 4;
inline constexpr Sightings kSawNonFinite = kSawNegativeInf | kSawNanOrPositiveInf;
inline constexpr Sightings kSawAnything = kSawLarge | kSawNonFinite;

// Healthy activations stay below this, and several factors of this size still fit fp32.
inline constexpr double kOrdinaryLimit = 0x1p16;

}  // namespace nanwatch
