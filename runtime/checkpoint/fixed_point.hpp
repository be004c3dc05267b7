// What a fixed point's adjoint and its tangent share.
#pragma once

#include <absl/cleanup/cleanup.h>

#include "revenant/detail/drivers.hpp"
#include "task/task.hpp"

namespace revenant::detail {

[[noreturn]] void refuseDivergence();

inline auto whileIterating(Task& task) {
  ++task.fixedPoints;
  return absl::Cleanup([&task] { --task.fixedPoints; });
}

}  // namespace revenant::detail
