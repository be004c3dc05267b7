#include "prepare/roundings.hpp"

#include "prepare/measures.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// A count of steps divides their length. One that is kept above zero is not followed.
bool isDividedBy(Value& ceiling) {
  SetVector<Value*> counts;
  counts.insert(&ceiling);
  for (Value* count : growing(counts)) {
    for (User* user : count->users()) {
      if (isa<CastInst>(user)) counts.insert(user);
      if (Operator::getOpcode(user) == Instruction::FDiv && user->getOperand(1) == count)
        return true;
    }
  }
  return false;
}

}  // namespace

bool isRounding(const Value& step) {
  return isa<CallBase>(step) &&
         any_of(ArrayRef<StringRef>{"floor", "ceil", "trunc", "round", "roundeven", "rint",
                                    "nearbyint", "lround", "llround", "lrint", "llrint"},
                [&](StringRef name) { return isLibm(&step, name); });
}

void markCeilings(Function& copy) {
  const SmallVector<CallInst*> calls = all<CallInst>(copy);
  for (CallInst* ceiling : calls) {
    if (!isLibm(ceiling, "ceil")) continue;
    Value* x = ceiling->getArgOperand(0);
    IRBuilder<> builder(ceiling->getNextNode());
    builder.SetCurrentDebugLocation(ceiling->getDebugLoc());
    const auto isItsFloor = [&](CallInst* each) {
      return isLibm(each, "floor") && isSpelledAlike(each->getArgOperand(0), x);
    };
    if (any_of(calls, isItsFloor)) {
      markShortcut(builder, x, builder.CreateFCmpOEQ(ceiling, x), ShortcutKind::Interval);
    } else if (isDividedBy(*ceiling)) {
      const LoopInfo loops{DominatorTree(copy)};
      const std::optional<Measure> length = Measure::of(*x, nullptr);
      Value* sample =
          length ? length->emitSample(builder, loops, loops.getLoopFor(ceiling->getParent())) : x;
      markShortcut(builder, sample, builder.CreateFCmpOEQ(x, ConstantFP::getZero(x->getType())),
                   ShortcutKind::SpecialCase);
    }
  }
}

}  // namespace revenant::transform
