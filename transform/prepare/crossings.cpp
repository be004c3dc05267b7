#include "prepare/crossings.hpp"

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/levels.hpp"
#include "prepare/orderings.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// A quotient by `a - b`, or by `fabs(a) + fabs(b)`.
struct Crossing {
  Instruction* quotient;
  Value *a, *b;
  bool isOfSizes;

  static std::optional<Crossing> at(Value& number) {
    if (Operator::getOpcode(&number) != Instruction::FDiv) return std::nullopt;
    Value* divisor = cast<User>(number).getOperand(1);
    Value* a = nullptr;
    Value* b = nullptr;
    // It may be kept from zero.
    if (match(divisor, m_FAdd(m_Value(a), m_ConstantFP()))) divisor = a;
    const auto difference = m_FSub(m_Value(a), m_Value(b));
    const bool isOfSizes = match(divisor, m_FAdd(m_FAbs(m_Value(a)), m_FAbs(m_Value(b))));
    if (!isOfSizes && !match(divisor, m_CombineOr(difference, m_FAbs(difference))))
      return std::nullopt;
    return Crossing{cast<Instruction>(&number), withoutExit(a), withoutExit(b), isOfSizes};
  }

  // Otherwise it is any difference quotient, or one of a pair that blend two fluxes.
  [[nodiscard]] bool isOfNode() const {
    const auto isOther = [&](const User* each) {
      return each != quotient && Operator::getOpcode(each) == Instruction::FDiv &&
             cast<Instruction>(each)->getParent() == quotient->getParent();
    };
    if (!isOfSizes && any_of(quotient->getOperand(1)->users(), isOther)) return false;
    const auto factors = sliceOf(quotient->getOperand(0), [](Instruction& step) {
      return isa<UnaryOperator>(step) || step.getOpcode() == Instruction::FMul ||
                     match(&step, m_FAbs(m_Value()))
                 ? dataOf(step)
                 : SmallVector<Value*>();
    });
    const auto has = [&](const Value* node) {
      return any_of(factors, [&](Value* each) { return isSpelledAlike(withoutExit(each), node); });
    };
    return has(a) != has(b);
  }

  // In either order. Both may have one level taken from them.
  [[nodiscard]] bool hasNodes(const User& step) const {
    Value* p = step.getOperand(0);
    Value* q = step.getOperand(1);
    const auto are = [&](Value* first, Value* second) {
      return Pair{a, b, 1}.agreesWith({first, second, 1}) != 0;
    };
    if (are(p, q)) return true;
    return Operator::getOpcode(p) == Instruction::FSub &&
           Operator::getOpcode(q) == Instruction::FSub && any_of(seq(2), [&](int k) {
             return isSpelledAlike(cast<User>(p)->getOperand(k), cast<User>(q)->getOperand(k)) &&
                    are(cast<User>(p)->getOperand(1 - k), cast<User>(q)->getOperand(1 - k));
           });
  }

  [[nodiscard]] bool isProduct(Value* number) const {
    return Operator::getOpcode(number) == Instruction::FMul && hasNodes(*cast<User>(number));
  }

  // Or the larger or the smaller of the two.
  [[nodiscard]] bool isNode(Value* number) const {
    if (isSpelledAlike(number, a) || isSpelledAlike(number, b)) return true;
    if (!isLargestOrLeast(*number)) return false;
    const SmallVector<Value*> arms = dataOf(*cast<Instruction>(number));
    return isNode(arms[0]) && isNode(arms[1]);
  }
};

// Those for which `isAsked` holds.
SmallVector<FCmpInst*> testsIn(Function& copy, function_ref<bool(FCmpInst&)> isAsked) {
  SmallVector<FCmpInst*> tests = all<FCmpInst>(copy);
  erase_if(tests, [&](FCmpInst* each) {
    return !isAsked(*each) || !isDecisiveOrdering(*each) || isSettled(*each) ||
           !isWatched(lineOf(*each));
  });
  return tests;
}

bool testsSign(FCmpInst& test) { return match(test.getOperand(1), m_AnyZeroFP()); }

bool takeTiesAlike(ArrayRef<FCmpInst*> tests) {
  return all_equal(map_range(tests, [](FCmpInst* each) { return sideOfTie(*each); }));
}

bool isTested(const Crossing& crossing) {
  return !testsIn(*crossing.quotient->getFunction(), [&](FCmpInst& test) {
            return testsSign(test) &&
                   (crossing.isNode(test.getOperand(0)) || crossing.isProduct(test.getOperand(0)));
          }).empty();
}

// Null unless it is a *ramp*, such as `0.5 - distance / dx` or `0.5 * (1 + distance / width)`.
Value* distanceOfRamp(Value* number) {
  Value* doubled = nullptr;
  const bool isHalved = match(number, m_FMul(m_Value(doubled), m_SpecificFP(0.5)));
  const auto middle = m_SpecificFP(isHalved ? 1 : 0.5);
  Value* distance = nullptr;
  return match(isHalved ? doubled : number,
               m_CombineOr(m_CombineOr(m_FSub(middle, m_Value(distance)),
                                       m_FAdd(m_Value(distance), middle)),
                           m_Intrinsic<Intrinsic::fmuladd>(m_Value(distance), m_Value(), middle)))
             ? distance
             : nullptr;
}

bool areOpposite(Value* a, Value* b) {
  if (isa<ConstantFP>(a) && isa<ConstantFP>(b)) return valueOf(a) == -valueOf(b);
  return isSpelledAlike(withoutScale(a), withoutScale(b));
}

// Where it is the middle one of three cases, cells leave it and enter it at once.
SmallVector<FCmpInst*> doubtfulEndsOf(Instruction& ramp, Value* distance) {
  // Another term may make it smooth.
  const auto addsTerm = [&](User* sum) {
    return is_contained(termsOf(*sum), &ramp) &&
           none_of(sum->operand_values(), IsaPred<PHINode, LoadInst>);
  };
  const auto rounds = [](User* each) {
    return isa<FPToSIInst, FPToUIInst>(each) || isLibm(each, "floor");
  };
  if (any_of(ramp.users(), addsTerm) || any_of(ramp.users(), rounds)) return {};
  const SmallVector<FCmpInst*> ends = testsIn(*ramp.getFunction(), [&](FCmpInst& test) {
    return !testsSign(test) &&
           isSpelledAlike(withoutScale(test.getOperand(0)), withoutScale(distance));
  });
  return ends.size() == 2 && areOpposite(ends[0]->getOperand(1), ends[1]->getOperand(1)) &&
                 !takeTiesAlike(ends)
             ? ends
             : SmallVector<FCmpInst*>();
}

// A limiter divides only where the signs are the same.
bool isWhereSignsDiffer(Instruction& quotient, FCmpInst& test, const DominatorTree& dominators) {
  const unsigned side = (test.getPredicate() & FCmpInst::FCMP_OLT) != 0 ? 0 : 1;
  return any_of(test.users(), [&](User* decision) {
    if (const auto* branch = dyn_cast<BranchInst>(decision)) {
      return dominators.dominates(BasicBlockEdge(branch->getParent(), branch->getSuccessor(side)),
                                  quotient.getParent());
    }
    const auto feeds = [&](unsigned arm) {
      return sliceOf(decision->getOperand(1 + arm), formulaOf).contains(&quotient);
    };
    return isa<SelectInst>(decision) && feeds(side) && !feeds(1 - side);
  });
}

// Those that may leave a crossing on a node to both cells, or to neither.
SmallVector<FCmpInst*> doubtfulTestsOf(const Crossing& crossing, ArrayRef<FCmpInst*> tests,
                                       const DominatorTree& dominators, const LoopInfo& loops) {
  SmallVector<FCmpInst*> ofProduct;
  SmallVector<FCmpInst*> ofNodes;
  for (FCmpInst* test : tests) {
    // The first cell that has it may end a search.
    const Loop* loop = loops.getLoopFor(test->getParent());
    if (!crossing.isOfSizes && loop != nullptr && !loop->contains(crossing.quotient)) continue;
    if (crossing.isNode(test->getOperand(0))) ofNodes.push_back(test);
    if (crossing.isProduct(test->getOperand(0)) &&
        isWhereSignsDiffer(*crossing.quotient, *test, dominators))
      ofProduct.push_back(test);
  }
  if (!takeTiesAlike(ofNodes) && crossing.isOfNode()) append_range(ofProduct, ofNodes);
  return ofProduct;
}

}  // namespace

SmallVector<SharedEdge> findCrossings(Function& copy, const DominatorTree& dominators,
                                      const LoopInfo& loops) {
  const SmallVector<FCmpInst*> tests = testsIn(copy, testsSign);
  SetVector<FCmpInst*> doubtful;
  for (Instruction& step : instructions(copy)) {
    if (const std::optional<Crossing> crossing = Crossing::at(step))
      doubtful.set_union(doubtfulTestsOf(*crossing, tests, dominators, loops));
    Value* distance = distanceOfRamp(&step);
    if (distance != nullptr && loops.getLoopFor(step.getParent()) != nullptr)
      doubtful.set_union(doubtfulEndsOf(step, distance));
  }
  return map_to_vector(doubtful, [](FCmpInst* test) {
    return SharedEdge{test, test->getOperand(0), test->getOperand(1)};
  });
}

bool isFoundCrossing(Value& number) {
  const std::optional<Crossing> crossing = Crossing::at(number);
  return crossing && crossing->isOfNode() && isTested(*crossing);
}

Value* levelOfCover(Value* number) {
  if (Value* distance = distanceOfRamp(number))
    return riseWith(distance, number) != 0 ? distance : number;
  const std::optional<Crossing> crossing = Crossing::at(*number);
  return crossing && crossing->isOfNode() && !isTested(*crossing) ? number : nullptr;
}

}  // namespace revenant::transform
