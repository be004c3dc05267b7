// Strays are plain code that runs in the middle of a run: finalizers, threads that poll for its
// work, and callbacks (callbacks.hpp), which count as finalizers. They are made to report the
// numbers that they use, so that the runtime can refuse a derivative that would pass through one. A
// program that has none is left as it is.
#pragma once

#include "diagnostics/diagnostics.hpp"
#include "ir.hpp"
#include "prepare/call_targets.hpp"

namespace revenant::transform {

class Strays {
 public:
  // Before any copy joins the program.
  Strays(Module& program, const CallTargets& targets);

  // Only once every copy has been made, since it changes the originals.
  void watch(ArrayRef<Function*> copies, Diagnostics& diagnostics);
  [[nodiscard]] ArrayRef<Function*> startsThatCallLibraries() const {
    return startsThatCallLibraries_;
  }

 private:
  const CallTargets& targets_;
  SetVector<Function*> finalizers_;
  SetVector<Function*> finalizerCode_;
  SetVector<Function*> threadCode_;
  SetVector<Function*> callbacks_;
  SetVector<Function*> callbackCode_;
  SmallVector<Function*> handlers_;  // Of signals.
  SmallVector<Function*> startsThatCallLibraries_;
  bool callbacksStore_ = false;
  bool callbacksMove_ = false;
  bool threadsCollect_ = false;
};

}  // namespace revenant::transform
