#include "prepare/recursions.hpp"

#include "prepare/measures.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

constexpr StringLiteral kOwnCall = "revenant.own-call";

SmallVector<CallBase*> ownCallsOf(Function& copy) {
  SmallVector<CallBase*> calls;
  for (User* each : copy.users()) {
    auto* call = dyn_cast<CallBase>(each);
    if (call != nullptr && call->getFunction() == &copy) calls.push_back(call);
  }
  return calls;
}

}  // namespace

bool callsItself(Function& copy) { return !ownCallsOf(copy).empty(); }

void labelOwnCalls(Function& copy) {
  for (CallBase* call : ownCallsOf(copy))
    call->setMetadata(kOwnCall, MDNode::get(copy.getContext(), {}));
}

bool isUnrolled(const CallBase& call) {
  return call.hasMetadata(kOwnCall) || call.getCalledFunction() == call.getFunction();
}

bool endsRecursion(const BoundTest& test, const DominatorTree& dominators, const LoopInfo& loops) {
  const auto calls = ownCallsOf(*test.branch->getFunction());
  return calls.size() == 1 && !test.comparison->isEquality() && !isSettled(*test.comparison) &&
         loops.getLoopFor(calls.front()->getParent()) == nullptr &&
         loops.getLoopFor(test.comparison->getParent()) == nullptr &&
         dominators.dominates(BasicBlockEdge(test.branch->getParent(), test.other),
                              calls.front()->getParent());
}

void markRecursions(Function& copy) {
  // In tolerances, as for a loop that takes steps.
  constexpr double kAllowance = 1e4;
  if (!callsItself(copy)) return;
  const DominatorTree dominators(copy);
  const LoopInfo loops(dominators);
  for (const BoundTest& test : findBoundTests(copy, dominators)) {
    const std::optional<Measure> measure =
        endsRecursion(test, dominators, loops) ? Measure::of(*test.size, nullptr) : std::nullopt;
    if (!measure) continue;
    settle(*test.comparison);
    IRBuilder<> builder(test.comparison->getNextNode());
    builder.SetCurrentDebugLocation(lineOf(*test.comparison));
    const auto number = [&](double value) { return ConstantFP::get(builder.getDoubleTy(), value); };
    Value* tolerance = measure->emitLinear(builder, emitTolerance(builder, test.bound));
    Value* isTolerance = emitIsTolerance(builder, tolerance);
    Value* isSmall = test.emitIsSmall(builder);
    markShortcut(builder, measure->emitSample(builder, loops, nullptr),
                 builder.CreateAnd(isSmall, isTolerance), ShortcutKind::Iteration,
                 builder.CreateFMul(measure->emitLinear(builder, test.bound), number(kAllowance)));
  }
}

}  // namespace revenant::transform
