// What the link that the plugin runs in has beside the program's own bitcode.
#pragma once

#include <llvm/ADT/StringSet.h>

#include <string>

namespace revenant::transform {

struct LinkLine {
  bool makesSharedLibrary = false;
  bool hasRevenantLibrary = false;
  // Defined by shared libraries that were built with Revenant, and so have twins there.
  llvm::StringSet<> functionsWithTwins;
  // Where the collector is linked statically, a native object or archive that allocates from it.
  // Those calls pass through no import that the runtime could bind.
  std::string unseenCollectorUser;
};

// lld tells a plugin nothing of its inputs, so this reads the process's own command line.
LinkLine readLinkLine();

}  // namespace revenant::transform
