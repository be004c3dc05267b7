#include "prepare/pieces.hpp"

#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/CycleInfo.h>
#include <llvm/Transforms/Utils/CodeExtractor.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "prepare/simplify.hpp"

namespace revenant::transform {

namespace {

// In instructions. Values pass between pieces through memory, so a short one would be slow.
constexpr std::size_t kLongestBlock = 1000;
constexpr std::size_t kShortestPiece = 1000;
constexpr std::size_t kLongestPiece = 3000;
constexpr std::size_t kLongestTwin = 10'000;

// A piece has a stack of its own, which ends with it.
bool marksStack(const Instruction& step) {
  const auto* call = dyn_cast<IntrinsicInst>(&step);
  return call != nullptr &&
         is_contained({Intrinsic::stacksave, Intrinsic::stackrestore}, call->getIntrinsicID());
}

struct Piece {
  SetVector<BasicBlock*> blocks;
  std::size_t size = 0;

  // Adds those from `first` up to `end`, unless they are too many or must stay.
  bool add(BasicBlock* first, const BasicBlock* end) {
    SetVector<BasicBlock*> added;
    added.insert(first);
    std::size_t total = size;
    for (BasicBlock* block : growing(added)) {
      total += block->size();
      if (total > kLongestPiece || blocks.contains(block) || any_of(*block, marksStack))
        return false;
      for (BasicBlock* next : successors(block)) {
        if (next != end) added.insert(next);
      }
    }
    blocks.set_union(added);
    size = total;
    return true;
  }
};

// Each has one way in and one way out, and its loops are whole.
std::vector<Piece> findPieces(Function& twin) {
  const DominatorTree dominators(twin);
  const PostDominatorTree joins(twin);
  const LoopInfo loops(dominators);
  // A result is stored where it is made, which must not be in a loop.
  for (Loop* loop : loops) formLCSSARecursively(*loop, dominators, &loops, nullptr);
  const auto nextOf = [&](BasicBlock* block) -> BasicBlock* {
    for (const DomTreeNode* join = joins[block]->getIDom();; join = join->getIDom()) {
      BasicBlock* next = join->getBlock();
      if (next == nullptr || !dominators.dominates(block, next)) return nullptr;
      if (loops.getLoopFor(next) == loops.getLoopFor(block)) return next;
    }
  };
  std::vector<Piece> pieces;
  DenseSet<const BasicBlock*> taken{&twin.getEntryBlock()};
  for (BasicBlock* first : ReversePostOrderTraversal<Function*>(&twin)) {
    if (taken.contains(first) || loops.isLoopHeader(first)) continue;
    Piece piece;
    for (BasicBlock* block = first; piece.size < kShortestPiece;) {
      BasicBlock* next = nextOf(block);
      if (next == nullptr || !piece.add(block, next)) break;
      block = next;
    }
    if (piece.size < kShortestPiece) continue;
    taken.insert(piece.blocks.begin(), piece.blocks.end());
    pieces.push_back(std::move(piece));
  }
  return pieces;
}

bool callsTwin(Function& twin) {
  return any_of(all<CallBase>(twin),
                [](CallBase* call) { return call->hasFnAttr(kTwinAttribute); });
}

// Promoting a slot takes time in the distance from its first value to its uses.
void delayFirstValues(Function& twin) {
  DominatorTree dominators(twin);
  CycleInfo cycles;
  cycles.compute(twin);
  BasicBlock& entry = twin.getEntryBlock();
  for (Instruction* step : to_vector(make_pointer_range(entry))) {
    auto* slot = dyn_cast_or_null<AllocaInst>(getLoadStorePointerOperand(step));
    if (!isa<StoreInst>(step) || slot == nullptr || !isAllocaPromotable(slot)) continue;
    BasicBlock* first = nullptr;
    for (User* user : slot->users()) {
      BasicBlock* block = cast<Instruction>(user)->getParent();
      if (user == step || !dominators.isReachableFromEntry(block)) continue;
      first = first != nullptr ? dominators.findNearestCommonDominator(first, block) : block;
    }
    if (first == nullptr) continue;
    while (cycles.getCycle(first) != nullptr) first = dominators[first]->getIDom()->getBlock();
    if (first != &entry) step->moveBefore(*first, first->getFirstInsertionPt());
  }
}

}  // namespace

void splitLongBlocks(Function& function) {
  constexpr std::size_t kLength = kLongestBlock / 4;
  for (BasicBlock* block : to_vector(make_pointer_range(function))) {
    if (block->size() <= kLongestBlock) continue;
    auto steps =
        to_vector(make_pointer_range(make_range(block->getFirstInsertionPt(), block->end())));
    // A slot outside the first block would be made anew each time.
    if (block->isEntryBlock())
      steps.erase(steps.begin(), find_if(reverse(steps), IsaPred<AllocaInst>).base());
    // From the end, so that each instruction is moved once.
    for (std::size_t end = steps.size(); end > kLength; end -= kLength)
      block->splitBasicBlock(steps[end - kLength]);
  }
}

void outlinePieces(Module& program, bool onlyOfLeaves) {
  const auto isLong = [](const Function& each) {
    return each.getInstructionCount() > kLongestTwin;
  };
  for (Function* twin : to_vector(make_pointer_range(program))) {
    if (!twin->hasFnAttribute(kTwinAttribute) || !isLong(*twin) ||
        twin->callsFunctionThatReturnsTwice() || (onlyOfLeaves && callsTwin(*twin)))
      continue;
    delayFirstValues(*twin);
    promoteSlots(*twin);
    if (!isLong(*twin)) continue;
    splitLongBlocks(*twin);
    const std::vector<Piece> pieces = findPieces(*twin);
    const CodeExtractorAnalysisCache cache(*twin);
    for (const Piece& piece : pieces) {
      // It declines one that has a landing pad, or that is entered in the middle.
      if (Function* outlined = CodeExtractor(piece.blocks.getArrayRef()).extractCodeRegion(cache))
        outlined->addFnAttr(Attribute::NoInline);
    }
  }
}

}  // namespace revenant::transform
