// The shortcuts of Eigen and the standard library, whose users wrote no branch and cannot remove
// one. Where the general path gives the same value, a copy takes that. The rest are marked.
#pragma once

#include "prepare/workspace.hpp"

namespace revenant::transform {

class LibraryShortcuts {
 public:
  explicit LibraryShortcuts(Workspace& workspace) : workspace_(workspace) {}

  // Before its calls are lowered.
  void mend(Function& copy);

 private:
  struct Watched;

  void watchMagnitudes(Function& copy, const Watched& watched);
  void callOwnReflections(Function& copy);
  void interpolateLinearly(Function& copy);
  Function& reportingVersionOf(Function& original);

  Workspace& workspace_;
  DenseMap<const Function*, Function*> reporting_, own_;
};

}  // namespace revenant::transform
