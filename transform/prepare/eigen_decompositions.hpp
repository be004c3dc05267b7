// Eigen's eigensolvers and singular value decompositions iterate until the values have converged,
// which the slopes may not have. So the results take theirs from the equations that define them,
// by the models in bitcode/. The names and layouts are Eigen 3.4's.
#pragma once

#include "prepare/workspace.hpp"

namespace revenant::transform {

class EigenDecompositions {
 public:
  explicit EigenDecompositions(Module& program) : program_(program) {}

  // The function to differentiate in place of `original`, which for most is itself.
  Function& redirect(Function& original);

 private:
  Function* selfAdjoint(Function& original);
  Function* direct(Function& original);
  Function* schur(Function& original);
  Function* svd(Function& original);

  Module& program_;
  DenseMap<const Function*, Function*> replacements_;
};

// Turns the marks of those models into shortcuts.
void markRepeatedValues(Function& copy);

}  // namespace revenant::transform
