#include "plan/twin.hpp"

#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include "prepare/pieces.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// Makes each exception pass through a landing pad, so that it leaves the function by a `resume`.
void catchEveryException(Twin& twin) {
  Function& function = *twin.function;
  for (LandingPadInst* pad : all<LandingPadInst>(function)) pad->setCleanup(true);
  BasicBlock* cleanup = nullptr;
  for (CallInst* call : all<CallInst>(function)) {
    if (call->doesNotThrow() || call->isInlineAsm() || isa<IntrinsicInst>(call) ||
        effectOf(*call).kind == Effect::Computes) {
      continue;
    }
    if (cleanup == nullptr) {
      cleanup = BasicBlock::Create(function.getContext(), "unwind", &function);
      IRBuilder<> builder(cleanup);
      LandingPadInst* pad =
          builder.CreateLandingPad(StructType::get(builder.getPtrTy(), builder.getInt32Ty()), 0);
      pad->setCleanup(true);
      builder.CreateResume(pad);
    }
    const Fact fact = twin.fact(call);
    BasicBlock* head = call->getParent();
    changeToInvokeAndSplitBasicBlock(call, cleanup);
    twin.facts[head->getTerminator()] = fact;
  }
  if (cleanup != nullptr && !function.hasPersonalityFn()) {
    auto* type = FunctionType::get(Type::getInt32Ty(function.getContext()), true);
    // A C program links no C++ library. C's routine serves a cleanup, but would stop C++ functions
    // from being inlined here.
    Module& program = *function.getParent();
    const Function* ofCxx = program.getFunction("__gxx_personality_v0");
    const bool isCxx = ofCxx != nullptr && any_of(ofCxx->users(), [](const User* user) {
                         const auto* owner = dyn_cast<Function>(user);
                         return owner != nullptr && !owner->hasFnAttribute("revenant-support");
                       });
    function.setPersonalityFn(cast<Constant>(
        program.getOrInsertFunction(isCxx ? "__gxx_personality_v0" : "__gcc_personality_v0", type)
            .getCallee()));
  }
}

void shapeLoops(Function& function) {
  LoopAnalyses analyses(function);
  for (Loop* loop : to_vector(analyses.loops)) {
    simplifyLoop(loop, &analyses.dominators, &analyses.loops, nullptr, nullptr, nullptr, false);
  }
  for (Loop* loop : analyses.loops) {
    formLCSSARecursively(*loop, analyses.dominators, &analyses.loops, nullptr);
  }
}

}  // namespace

LoopAnalyses::LoopAnalyses(Function& function)
    : libraryFacts(Triple(function.getParent()->getTargetTriple())),
      library(libraryFacts),
      assumptions(function),
      dominators(function),
      loops(dominators),
      evolution(function, library, assumptions, dominators, loops) {}

SmallVector<BasicBlock*> Twin::liveInOrder() const {
  SmallVector<BasicBlock*> order;
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(function)) {
    if (live.contains(block)) order.push_back(block);
  }
  return order;
}

SmallVector<BasicBlock*> Twin::exits() const {
  SmallVector<BasicBlock*> found;
  for (BasicBlock& block : *function) {
    if (live.contains(&block) && isa<ReturnInst, ResumeInst>(block.getTerminator())) {
      found.push_back(&block);
    }
  }
  return found;
}

void Twin::refresh() {
  live = liveBlocks(*function, instance->mayBeCaught);
  // A new phi carries whatever reaches it.
  SmallVector<PHINode*> fresh = all<PHINode>(*function);
  erase_if(fresh, [&](const PHINode* phi) { return facts.count(phi) != 0; });
  for (bool changed = !fresh.empty(); std::exchange(changed, false);) {
    for (PHINode* phi : fresh) {
      for (const Value* incoming : phi->incoming_values()) {
        const Lanes lanes = fact(incoming).active;
        changed |= facts[phi].active.add(lanes);
      }
    }
  }
}

Twin::Twin(const Instance& from, Function& into, TwinKind kind)
    : instance(&from), function(&into), kind(kind), task(into.getArg(from.function->arg_size())) {
  Function& copy = *from.function;
  if (into.arg_size() > copy.arg_size() + 1) buffer = into.getArg(copy.arg_size() + 1);

  const AttributeList attributes = into.getAttributes();
  ValueToValueMapTy map;
  for (auto [original, clone] : zip(copy.args(), into.args())) map[&original] = &clone;
  SmallVector<ReturnInst*> returns;
  CloneFunctionInto(&into, &copy, map, CloneFunctionChangeType::LocalChangesOnly, returns);
  into.setAttributes(attributes);
  for (const auto& [value, known] : from.facts) facts[map.lookup(value)] = known;

  // All that a block pushes is held until its end, and all that it pops from its start.
  splitLongBlocks(into);
  if (from.mayBeCaught) catchEveryException(*this);
  splitNormalEdges(into);
  shapeLoops(into);
  for (InvokeInst* invoke : all<InvokeInst>(into)) SplitBlock(invoke->getParent(), invoke);
  refresh();
}

bool isQuiet(const Loop& loop) {
  return all_of(loop.blocks(), [](const BasicBlock* block) {
    return none_of(*block, [](const Instruction& instruction) {
      const auto* call = dyn_cast<CallBase>(&instruction);
      if (call == nullptr) return isa<AllocaInst>(instruction);
      return isa<InvokeInst>(call) || call->getIntrinsicID() == Intrinsic::stackrestore ||
             effectOf(*call).kind != Effect::Computes;
    });
  });
}

bool runsEveryIteration(const BasicBlock& block, const Loop& loop,
                        const DominatorTree& dominators) {
  SmallVector<BasicBlock*> ends{loop.getLoopLatch()};
  loop.getExitingBlocks(ends);
  return all_of(ends, [&](const BasicBlock* end) { return dominators.dominates(&block, end); });
}

BranchInst* versionLoop(Loop& loop, Value* condition, LoopAnalyses& analyses,
                        ValueToValueMapTy& map) {
  DominatorTree& dominators = analyses.dominators;
  BasicBlock* test = loop.getLoopPreheader();
  BasicBlock* first = SplitBlock(test, test->getTerminator(), &dominators, &analyses.loops);
  SmallVector<BasicBlock*> exits;
  loop.getUniqueExitBlocks(exits);
  SmallVector<BasicBlock*> blocks;
  Loop* second = cloneLoopWithPreheader(first, test, &loop, map, ".other", &analyses.loops,
                                        &dominators, blocks);
  remapInstructionsInBlocks(blocks, map);
  auto* branch = BranchInst::Create(first, second->getLoopPreheader(), condition);
  ReplaceInstWithInst(test->getTerminator(), branch);

  for (BasicBlock* exit : exits) {
    for (PHINode& phi : exit->phis()) {
      for (unsigned k = 0, count = phi.getNumIncomingValues(); k < count; ++k) {
        Value* mapped = map.lookup(phi.getIncomingValue(k));
        phi.addIncoming(mapped != nullptr ? mapped : phi.getIncomingValue(k),
                        cast<BasicBlock>(map[phi.getIncomingBlock(k)]));
      }
    }
  }
  dominators.recalculate(*test->getParent());
  for (Loop* version : {&loop, second}) {
    const auto nest = version->getLoopsInPreorder();
    for (Loop* each : reverse(nest)) {
      formDedicatedExitBlocks(each, &dominators, &analyses.loops, nullptr, true);
    }
  }
  return branch;
}

}  // namespace revenant::transform
