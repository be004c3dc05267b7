// Code that only reads is run once more on a rare path, so that the usual one need not carry the
// derivatives of what it computes.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// The blocks on the way from `first`, which dominates `last`. Empty if one may write.
SetVector<BasicBlock*> readersBetween(BasicBlock& first, BasicBlock& last);

// Copies those after `place`, which must have one successor, and returns the last one's copy. That
// goes on to the successor. `map` says what stands for the first one's phis, and gets the copies.
BasicBlock& rerun(ArrayRef<BasicBlock*> readers, BasicBlock& place, ValueToValueMapTy& map);

}  // namespace revenant::transform
