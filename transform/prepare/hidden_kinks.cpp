#include "prepare/hidden_kinks.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include <algorithm>

#include "prepare/cell_loops.hpp"
#include "prepare/clamps.hpp"
#include "prepare/drives.hpp"
#include "prepare/extremes.hpp"
#include "prepare/guards.hpp"
#include "prepare/kinks.hpp"
#include "prepare/knots.hpp"
#include "prepare/shortcuts.hpp"
#include "prepare/zero_tests.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

constexpr unsigned kLevels = 3;
constexpr std::size_t kMostCalls = 64;
constexpr unsigned kMostInstructions = 150;

// Each is a number, or the place of one.
using Roots = SmallVector<Value*>;

// What a number is, before it is negated, scaled or passed by reference.
Value* rootOf(Value* number, unsigned depth = kLevels) {
  if (number->getType()->isFloatingPointTy())
    number = Pair::of(number, Constant::getNullValue(number->getType())).first;
  if (isa<LoadInst>(number)) number = getLoadStorePointerOperand(number);
  if (!isa<AllocaInst>(number) || depth == 0) return number;
  SmallVector<User*> stores;
  copy_if(number->users(), std::back_inserter(stores), IsaPred<StoreInst>);
  Value* held = stores.size() == 1 ? stores.front()->getOperand(0) : number;
  return held->getType()->isFloatingPointTy() && !isa<Constant>(held) ? rootOf(held, depth - 1)
                                                                      : number;
}

Roots ownRootsOf(Function& function) {
  Roots roots;
  for (const Pair& pair : findTiedPairs(function))
    append_range(roots, std::array{rootOf(pair.first), rootOf(pair.second)});
  return roots;
}

class Uncoverer {
 public:
  // False if there was nothing to inline.
  bool inlineLevel(Function& copy) {
    SmallVector<std::pair<CallBase*, Roots>> calls;
    SetVector<CallBase*> chosen;
    SmallVector<CallBase*> extremes;
    const LoopInfo loops{DominatorTree(copy)};
    for (CallBase* call : all<CallBase>(copy)) {
      Roots roots = rootsOf(*call);
      if (testsEquality(*call) || findsCellOrClamps(*call) || guardsDivisor(*call) ||
          (loops.getLoopFor(call->getParent()) != nullptr && isOfCell(*call))) {
        chosen.insert(call);
      } else if (!roots.empty() && calls.size() < kMostCalls) {
        calls.emplace_back(call, std::move(roots));
      }
      if (extremes.size() < kMostCalls && findsExtreme(*call)) extremes.push_back(call);
    }
    if (extremes.size() > 1 || (!extremes.empty() && countExtremes(copy) != 0))
      chosen.insert(extremes.begin(), extremes.end());
    const Roots own = calls.empty() ? Roots() : ownRootsOf(copy);
    for (const auto& each : calls) {
      const auto meets = [&](const Roots& others) {
        return &others != &each.second &&
               std::ranges::find_first_of(others, each.second, isSpelledAlike) != others.end();
      };
      if (meets(own) || any_of(make_second_range(calls), meets)) chosen.insert(each.first);
    }
    if (count_if(chosen, inlineCall) == 0) return false;
    promoteSlots(copy);
    // A cell and a fraction may have been returned together.
    for (ExtractValueInst* part : all<ExtractValueInst>(copy)) {
      if (Value* known = FindInsertedValue(part->getAggregateOperand(), part->getIndices()))
        replaceAndErase(*part, known);
    }
    return true;
  }

 private:
  static bool mayInline(const CallBase& call) {
    return effectOf(call).kind == Effect::Body &&
           !call.getAttributes().hasFnAttr(Attribute::NoInline) && !driveOf(call);
  }

  bool isSmall(CallBase& call, unsigned mostInstructions = kMostInstructions) {
    return mayInline(call) && sizeOf(*call.getCalledFunction()) <= mostInstructions;
  }

  // As `isZero(x)` does.
  bool testsEquality(CallBase& call) {
    return call.getType()->isIntegerTy() && isSmall(call, kMostInstructions / 4) &&
           any_of(all<FCmpInst>(*call.getCalledFunction()), [](FCmpInst* each) {
             const std::optional<ZeroTest> test = ZeroTest::of(*each);
             return test && !test->isWide() && none_of(each->users(), IsaPred<BranchInst>);
           });
  }

  // Its caller may have the other side of an edge.
  bool findsCellOrClamps(CallBase& call) {
    if (!isSmall(call)) return false;
    Function& callee = *call.getCalledFunction();
    const auto [known, isNew] = hasEdge_.try_emplace(&callee);
    if (!isNew) return known->second;
    if (call.getType()->isFloatingPointTy()) {
      return known->second = any_of(all<ReturnInst>(callee), [](ReturnInst* each) {
               return Clamp::at(*each->getReturnValue()).has_value();
             });
    }
    const LoopInfo loops{DominatorTree(callee)};
    const Knots knots(callee, loops);
    return known->second = any_of(knots.placed(), [](const Knots::Origin& each) {
             return isa<Argument>(each.number);
           });
  }

  // As `safeDivide(a, b)` does. Only its caller shows whether that is a ratio or a limiter.
  bool guardsDivisor(CallBase& call) {
    return call.getType()->isFloatingPointTy() && isSmall(call, kMostInstructions / 4) &&
           guardsParameter(call);
  }

  bool findsExtreme(CallBase& call) {
    if (!isSmall(call)) return false;
    const auto [known, isNew] = findsExtreme_.try_emplace(call.getCalledFunction());
    if (isNew) known->second = countExtremes(*call.getCalledFunction()) == 1;
    return known->second;
  }

  // A loop may call it for one cell after another.
  bool isOfCell(CallBase& call) {
    if (!isSmall(call)) return false;
    const auto [known, isNew] = isOfCell_.try_emplace(call.getCalledFunction());
    if (isNew) known->second = hasTwoEdges(*call.getCalledFunction());
    return known->second;
  }

  // The arguments that a small callee has a kink of, or a branch on.
  Roots rootsOf(CallBase& call) {
    if (!mayInline(call)) return {};
    Roots roots;
    for (const unsigned k : tiedParametersOf(*call.getCalledFunction()))
      roots.push_back(rootOf(call.getArgOperand(k)));
    erase_if(roots, IsaPred<Constant>);
    return roots;
  }

  // With all that it calls, so that inlining cannot make it larger. Recursion has no limit.
  unsigned sizeOf(Function& function) {
    const auto [known, isNew] = sizes_.try_emplace(&function, kMostInstructions + 1);
    if (!isNew) return known->second;
    unsigned size = function.getInstructionCount();
    for (const CallBase* call : all<CallBase>(function)) {
      if (size <= kMostInstructions && effectOf(*call).kind == Effect::Body)
        size += sizeOf(*call->getCalledFunction());
    }
    return sizes_[&function] = size;
  }

  SmallVector<unsigned> tiedParametersOf(Function& callee) {
    const auto [known, isNew] = tiedParameters_.try_emplace(&callee);
    if (!isNew || sizeOf(callee) > kMostInstructions) return known->second;
    Roots roots = ownRootsOf(callee);
    for (CallBase* call : all<CallBase>(callee)) append_range(roots, rootsOf(*call));
    SmallVector<unsigned> tied;
    for (Argument& parameter : callee.args()) {
      if (is_contained(roots, &parameter)) tied.push_back(parameter.getArgNo());
    }
    return tiedParameters_[&callee] = tied;
  }

  DenseMap<const Function*, unsigned> sizes_;
  DenseMap<const Function*, bool> hasEdge_, isOfCell_, findsExtreme_;
  DenseMap<const Function*, SmallVector<unsigned>> tiedParameters_;
};

}  // namespace

void uncoverKinks(ArrayRef<Function*> copies) {
  Uncoverer uncoverer;
  for (Function* copy : copies) {
    for (unsigned level = 0; level < kLevels && uncoverer.inlineLevel(*copy);) ++level;
  }
}

}  // namespace revenant::transform
