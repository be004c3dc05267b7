// An adaptive integrator's steps change with the inputs. That should move its result by about a
// tolerance. But each step depends on the last, and where stability or an unconverged solve limits
// them, their slopes grow without bound. The exact derivative is then that of the solver's noise.
//
// So one more sweep holds the steps fixed. If that gives another gradient, a probe tells wild steps
// from a loose tolerance. A tangent cannot know what a step will do to the result, and has a limit.
#pragma once

#include <atomic>

#include "alloc/caller_memory.hpp"
#include "revenant/detail/abi.hpp"

namespace revenant::detail {

struct StepSizes {
  enum class Sweep : std::uint8_t { Usual, Fixed, Probed };

  // One that the gradient depends on.
  std::atomic<const Site*> site = nullptr;
  Sweep sweep = Sweep::Usual;
  // What the probe would give an input of size 1, if the roots' relative slopes were 1.
  double unit = 0;
  // A recorded run is judged input by input. These are its result, and the two sweeps' adjoints.
  double value = 0;
  CallerMemory fixed, probed;

  // `share` is the change that holding them fixed makes to the gradient.
  [[nodiscard]] bool areWild(double share, double input, double ofProbe) const;
  void refuseIfSwamped(double input, double adjoint, double ofFixed, double ofProbe) const;
  void refuseIfSwamped(const void* input, Plane plane, double adjoint);

  void endRun() noexcept {
    site.store(nullptr, std::memory_order_relaxed);
    fixed.reset();
    probed.reset();
  }
};

}  // namespace revenant::detail
