// Small passes around LLVM's loop vectoriser, for the loops that twins have.
#pragma once

namespace llvm {
class PassBuilder;
}

namespace revenant::transform {

void helpVectoriseTwins(llvm::PassBuilder& builder);

}  // namespace revenant::transform
