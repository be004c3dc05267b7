// What the link that the plugin runs in has beside the program's own bitcode.
#pragma once

#include <llvm/ADT/StringSet.h>

#include <map>
#include <string>

namespace revenant::transform {

// The symbols that code without twins mentions, apart from the system's. A shared library's are
// under the name that the loader gives it, and the others under none.
using NativeSymbols = std::map<std::string, llvm::StringSet<>>;

struct LinkLine {
  bool makesSharedLibrary = false;
  bool hasRevenantLibrary = false;
  // Defined by shared libraries that were built with Revenant, and so have twins there.
  llvm::StringSet<> functionsWithTwins;
  NativeSymbols nativeSymbols;
  // Where the collector is linked statically, a native object or archive that allocates from it.
  // Those calls pass through no import that the runtime could bind.
  std::string unseenCollectorUser;
  // Likewise for free: whether one of those defines it, and another that calls it.
  bool hasStaticFree = false;
  std::string staticUserOfFree;
};

// lld tells a plugin nothing of its inputs, so this reads the process's own command line.
LinkLine readLinkLine();

}  // namespace revenant::transform
