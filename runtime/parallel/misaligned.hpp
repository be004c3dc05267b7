// Misaligned derivatives have no cells to borrow or mirror. So the reverse of a block is given a
// copy of those in its memory, and what it makes of them is merged afterwards.
#pragma once

#include <vector>

#include "parallel/loop.hpp"

namespace revenant::detail {

struct MisalignedChange {
  PseudoAddress lastByte;
  unsigned table;
  double before, after;
};

void copyMisalignedIn(Task& owner, Task& worker, const BlockRecord& block);
std::vector<MisalignedChange> findMisalignedChanges(Task& owner, Task& worker,
                                                    const BlockRecord& block);

}  // namespace revenant::detail
