// Eigen's solvers iterate until the values have converged, which the slopes may not have. So by the
// models in bitcode/, a decomposition takes its slopes from the equations that define it, and
// RealQZ has its residual watched. The names and layouts are Eigen 3.4's.
#pragma once

#include "prepare/workspace.hpp"

namespace revenant::transform {

class EigenSolvers {
 public:
  explicit EigenSolvers(Module& program) : program_(program) {}

  // The function to differentiate in place of `original`, which for most is itself.
  Function& redirect(Function& original);

 private:
  Function* selfAdjoint(Function& original);
  Function* direct(Function& original);
  Function* schur(Function& original);
  Function* svd(Function& original);
  Function* qz(Function& original);

  Module& program_;
  DenseMap<const Function*, Function*> replacements_;
};

// Turns the marks of those models into shortcuts.
void markModelsShortcuts(Function& copy);

}  // namespace revenant::transform
