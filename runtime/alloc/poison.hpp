// Poison is a NaN whose payload names the site that refuses. It travels as a derivative does, so a
// refusal counts only if it reaches an input or an output.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "revenant/detail/abi.hpp"

namespace revenant::detail {

// The site's number, and the flags above it, sit in the bits that survive a conversion to float.
inline constexpr unsigned kSiteShift = 29;
inline constexpr std::uint64_t kSiteMask = (kConversionBit >> kSiteShift) - 1;
inline constexpr std::uint64_t kFilledBit = kConversionBit << 1U;

inline double poisonOfSite(std::uint64_t index) {
  const auto nan = std::bit_cast<std::uint64_t>(std::numeric_limits<double>::quiet_NaN());
  return std::bit_cast<double>(nan | (index % kSiteMask + 1) << kSiteShift);
}

// From 1, and the same on all ranks that run one program. 0 for none.
inline std::uint32_t numberOf(const Site* site) {
  return site != nullptr ? (std::bit_cast<std::uint64_t>(site->poison) >> kSiteShift) & kSiteMask
                         : 0;
}

inline bool nameSameSite(double a, double b) {
  const std::uint64_t differing = std::bit_cast<std::uint64_t>(a) ^ std::bit_cast<std::uint64_t>(b);
  return ((differing >> kSiteShift) & kSiteMask) == 0;
}

inline bool namesSite(double derivative) {
  return std::isnan(derivative) && !nameSameSite(derivative, 0.0);
}

// Filled poison stands for any number that holds the byte it is on, wherever that number ends.
inline double asFilled(double poison) {
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(poison) | kFilledBit);
}

inline bool isFilledPoison(double derivative) {
  return std::isnan(derivative) && (std::bit_cast<std::uint64_t>(derivative) & kFilledBit) != 0;
}

}  // namespace revenant::detail
