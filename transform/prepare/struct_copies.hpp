// Clang lists the fields of a struct's copy only if it has no base, and std::pair has one. With no
// list, each small integer that simplifying splits from the copy is followed as a number's piece,
// which is many times slower.
#pragma once

#include "prepare/pointee_types.hpp"

namespace revenant::transform {

using SourceFiles = DenseSet<const DICompileUnit*>;

// Before locals are in registers, while every function still has accesses to show it.
SourceFiles findStrictlyAliased(Module& workspace);

// Afterwards. Adds the list to each copy in those files whose ends can have only one layout.
void listCopiedFields(Module& workspace, const SourceFiles& files, PointeeTypes& types);

}  // namespace revenant::transform
