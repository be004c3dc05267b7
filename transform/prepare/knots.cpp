#include "prepare/knots.hpp"

#include <cmath>

#include "prepare/bound_tests.hpp"
#include "prepare/clocks.hpp"
#include "prepare/keys.hpp"
#include "prepare/looks.hpp"
#include "prepare/orderings.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

bool isNumber(const Value* value) { return value->getType()->isFloatingPointTy(); }

bool isEntry(const Value* value) {
  return isa<LoadInst>(value) ||
         (isa<PHINode>(value) &&
          all_of(cast<PHINode>(value)->incoming_values(), IsaPred<LoadInst>));
}

bool onlyLooks(const Loop& loop) {
  return loop.isInnermost() && all_of(loop.blocks(), [](const BasicBlock* block) {
           return none_of(*block, [](const Instruction& step) {
             return isa<StoreInst>(step) ||
                    (isa<BinaryOperator, CallBase>(step) && isNumber(&step));
           });
         });
}

// One that is not only tested. The direction of time may choose the order of its terms.
bool isRestOfWholeSteps(Value* rest) {
  return any_of(isa<SelectInst>(rest) ? dataOf(*cast<SelectInst>(rest)) : SmallVector<Value*>{rest},
                [](Value* each) {
                  return Operator::getOpcode(each) == Instruction::FSub &&
                         each->hasNUsesOrMore(2) && isWholeSteps(cast<User>(each)->getOperand(1));
                });
}

// It is then the distance to one edge of many, and the count has not been found.
bool followsCounter(Value* rest, const Loop& loop) {
  const auto sources = sliceOf(rest, formulaOf);
  for (const Loop* around = &loop; around != nullptr; around = around->getParentLoop()) {
    if (any_of(sources,
               [&](const Value* each) { return !isNumber(each) && isVariable(each, *around); }))
      return true;
  }
  return false;
}

// What a clock takes whole steps towards, with and without a tolerance.
SmallVector<Value*> endsOf(PHINode& clock, Value& next, FCmpInst& test, const Loop& loop) {
  const SmallVector<Value*> terms = termsOf(next);
  if (terms.size() != 2 || !is_contained(terms, &clock)) return {};
  Value* step = terms[terms[0] == &clock ? 1 : 0];
  if (!isFixedIn(loop, step)) return {};
  const bool falls = Operator::getOpcode(&next) == Instruction::FSub ||
                     (isa<ConstantFP>(step) && cast<ConstantFP>(step)->isNegative());
  const auto isClock = [&](const Value* each) { return each == &clock || each == &next; };
  for (const unsigned k : {0, 1}) {
    Value* own = test.getOperand(k);
    Value* end = test.getOperand(1 - k);
    if (!isFixedIn(loop, end)) continue;
    if (falls && isClock(own) && !match(end, m_AnyZeroFP()))
      return {Constant::getNullValue(end->getType())};
    if (falls || none_of(termsOf(*own), isClock)) continue;
    if (!match(end, m_FAdd(m_Value(), m_ConstantFP()))) return {end};
    return {end, cast<User>(end)->getOperand(0)};
  }
  return {};
}

}  // namespace

Knots::Knots(Function& copy, const LoopInfo& loops) : loops_(loops) {
  for (Instruction& step : instructions(copy)) {
    const Loop* loop = loops.getLoopFor(step.getParent());
    if (auto* comparison = dyn_cast<FCmpInst>(&step);
        comparison != nullptr && loop != nullptr && isDecisiveOrdering(*comparison)) {
      addLook(*comparison, *loop);
      addWholeSteps(*comparison, *loop);
    }
    addRounding(step);
  }
  weights_ = Weights(copy, loops, [&](Instruction& each) { return sideOfFraction(&each, each); });
}

void Knots::addRounding(Instruction& step) {
  constexpr std::size_t kMostSources = 8;
  const bool goesUp = isLibm(&step, "ceil");
  if (!goesUp && !isLibm(&step, "floor") && !isLibm(&step, "trunc") &&
      !isa<FPToSIInst, FPToUIInst>(step))
    return;
  int side = goesUp ? -1 : 1;
  const auto sources = sliceOf(step.getOperand(0), [&](Instruction& each) {
    if (const APFloat* term = nullptr; match(&each, m_FAdd(m_Value(), m_APFloat(term)))) {
      const double shift = term->convertToDouble();
      if (const auto margin = constantOffset(each.getType(), shift - std::round(shift)))
        side = margin->sign;
    }
    if (Value* inner = clampedBy(&each)) return SmallVector<Value*>{inner};
    // The nearest whole number lies between two ties.
    if (match(&each, m_FAdd(m_Value(), m_SpecificFP(0.5)))) return SmallVector<Value*>();
    // What is subtracted, or divides, moves it the other way.
    if (is_contained({Instruction::FSub, Instruction::FDiv}, each.getOpcode()))
      return SmallVector<Value*>{each.getOperand(0)};
    return isa<BinaryOperator>(each) || isMultiplyAdd(each) ? dataOf(each) : SmallVector<Value*>();
  });
  SmallVector<Origin> origins;
  for (Value* each : sources | std::views::take(kMostSources)) origins.push_back({each, side});
  SetVector<Value*> whole;
  whole.insert(&step);
  spread(whole, origins);
}

void Knots::addLook(FCmpInst& comparison, const Loop& loop) {
  const bool isFirst =
      isEntry(comparison.getOperand(1)) && !isFixedIn(loop, comparison.getOperand(1));
  Value* number = comparison.getOperand(isFirst ? 0 : 1);
  Value* entry = comparison.getOperand(isFirst ? 1 : 0);
  if (isa<Constant>(number) || !isFixedIn(loop, number) || !isEntry(entry) ||
      isFixedIn(loop, entry))
    return;
  const Origin origin{number, (isFirst ? 1 : -1) * sideOfTie(comparison), &loop};
  if (!onlyLooks(loop)) {
    // As in `while (events[k] <= end) time = events[k++]`.
    if (loop.isLoopExiting(comparison.getParent()))
      addCopies(entry, origin, /*throughHeaders=*/true);
    return;
  }
  looks_.push_back({origin, &comparison, entry});
  SetVector<Value*> found;
  for (BasicBlock* block : loop.blocks()) {
    for (Instruction& step : *block) {
      if (!step.getType()->isIntegerTy(1) && (!isNumber(&step) || &step == entry))
        found.insert(&step);
    }
  }
  spread(found, origin);
}

// As in `while (t + h <= end) t += h` or `while (left >= h) left -= h`. What is left of the second
// is its own fraction, and counts as the knot of zero.
void Knots::addWholeSteps(FCmpInst& comparison, const Loop& loop) {
  const BasicBlock* latch = loop.getLoopLatch();
  if (latch == nullptr || !loop.isLoopExiting(comparison.getParent())) return;
  for (PHINode& clock : loop.getHeader()->phis()) {
    Value* next = clock.getIncomingValueForBlock(latch);
    SmallVector<Origin> origins;
    for (Value* end : endsOf(clock, *next, comparison, loop)) origins.push_back({end, 1, &loop});
    if (origins.empty()) continue;
    addCopies({&clock, next}, origins, /*throughHeaders=*/false);
  }
}

void Knots::addCopies(ArrayRef<Value*> knots, ArrayRef<Origin> origins, bool throughHeaders) {
  SetVector<Value*> copies(knots.begin(), knots.end());
  for (Value* each : growing(copies)) {
    append_range(origins_[each], origins);
    for (User* user : each->users()) {
      const auto* join = dyn_cast<PHINode>(user);
      if (join != nullptr && (throughHeaders || !loops_.isLoopHeader(join->getParent())))
        copies.insert(user);
    }
  }
}

void Knots::spread(SetVector<Value*> knots, ArrayRef<Origin> origins) {
  constexpr std::size_t kMostSteps = 96;
  append_range(placed_, origins);
  const auto isOrigin = [&](const Value* each) {
    return any_of(origins, [&](const Origin& origin) { return origin.number == each; });
  };
  for (Value* knot : growing(knots) | std::views::take(kMostSteps)) {
    append_range(origins_[knot], origins);
    // A grid's points are computed from an index, and a table's are loaded.
    const bool isLoaded = isNumber(knot) && isEntry(knot);
    for (User* user : knot->users()) {
      auto* step = cast<Instruction>(user);
      const bool isArithmetic =
          isa<BinaryOperator, UnaryOperator, CastInst, MinMaxIntrinsic, SelectInst>(step) ||
          isMultiplyAdd(*step);
      // A loop's next pass is for another number.
      if (isa<PHINode>(step) ? !loops_.isLoopHeader(step->getParent())
                             : isa<LoadInst>(step) || step->getType()->isPointerTy() ||
                                   (isArithmetic && !isLoaded && !isOrigin(step->getOperand(0))))
        knots.insert(step);
    }
  }
}

int Knots::sideAt(const Value* number, const Value* knot, const Instruction& place) const {
  const auto found = origins_.find(knot);
  if (found == origins_.end()) return 0;
  const auto* origin = find_if(found->second, [&](const Origin& each) {
    return isSpelledAlike(each.number, number) &&
           (each.loop == nullptr || !each.loop->contains(&place));
  });
  return origin != found->second.end() ? origin->side : 0;
}

int Knots::sideOfFraction(Value* fraction, const Instruction& place) const {
  if (Value* inner = clampedBy(fraction)) return sideOfFraction(inner, place);
  // The model of modf gives its result a slope.
  if (calleeName(fraction) == "revenant_mark_linear")
    fraction = cast<User>(fraction)->getOperand(0);
  if (isLibm(fraction, "modf") || isLibm(fraction, "fmod") ||
      Operator::getOpcode(fraction) == Instruction::FRem)
    return 1;
  Value* a = nullptr;
  Value* b = nullptr;
  Value* c = nullptr;
  if (match(fraction, m_FSub(m_Value(a), m_Value(b)))) return sideAt(a, b, place);
  if (match(fraction, m_FAdd(m_Value(a), m_Value(b))))
    return sideAt(a, b, place) | sideAt(b, a, place);
  if (match(fraction, m_Intrinsic<Intrinsic::fmuladd>(m_Value(b), m_Value(c), m_Value(a))))
    return sideAt(a, b, place) | sideAt(a, c, place);
  Value* unscaled = withoutScale(fraction);
  return unscaled != fraction && !isa<UnaryOperator>(fraction) ? sideOfFraction(unscaled, place)
                                                               : 0;
}

int Knots::sideOf(const Pair& pair, const Instruction& place) const {
  if (match(pair.second, m_AnyZeroFP()) && sideAt(pair.second, pair.first, place) != 0) return 1;
  if (match(pair.second, m_AnyZeroFP()))
    return weights_.mayBeZero(pair.first) ? 1 : std::max(sideOfFraction(pair.first, place), 0);
  if (match(pair.second, m_FPOne()))
    return weights_.mayBeOne(pair.first) ? -1 : std::min(sideOfFraction(pair.first, place), 0);
  const int side = sideAt(pair.first, pair.second, place);
  return side != 0 ? side : -sideAt(pair.second, pair.first, place);
}

std::optional<ZeroTest> Knots::testOf(FCmpInst& ordering) const {
  if (!isDecisiveOrdering(ordering) || isSettled(ordering)) return std::nullopt;
  Value* a = ordering.getOperand(0);
  Value* b = ordering.getOperand(1);
  double margin = 0;
  if (const auto* constant = dyn_cast<ConstantFP>(b)) {
    const double bound = constant->getValue().convertToDouble();
    margin = bound - std::round(bound);
    b = ConstantFP::get(a->getType(), std::round(bound));
  }
  const Pair pair = Pair::of(a, b);
  int side = pair.sign * sideOf(pair, ordering);
  // As in `if (end - count * step > 1e-12)`, wherever the steps were counted.
  const Loop* loop = loops_.getLoopFor(ordering.getParent());
  if (side == 0 && margin > 0 && isRestOfWholeSteps(a) &&
      (loop == nullptr ||
       (!loop->isLoopExiting(ordering.getParent()) && !followsCounter(a, *loop))))
    side = 1;
  const bool opposes = margin != 0 ? margin * side > 0 : side == -sideOfTie(ordering);
  if (!opposes || std::abs(margin) > largestTolerance(*a->getType()) ||
      !isWatched(askerOf(lineOf(ordering))))
    return std::nullopt;
  const bool holdsBelow = (ordering.getPredicate() & FCmpInst::FCMP_OLT) != 0;
  ZeroTest test{&ordering, a, b, holdsBelow == (side > 0)};
  if (margin == 0) return test;
  // Beyond the table's end, the test only holds the number there.
  test.tolerance = ConstantFP::get(a->getType(), std::abs(margin));
  test.otherEdge = new FCmpInst(
      ordering.getIterator(), side > 0 ? FCmpInst::FCMP_OGE : FCmpInst::FCMP_OLE, a,
      ConstantFP::get(a->getType(), cast<ConstantFP>(b)->getValue().convertToDouble() - margin));
  settle(*test.otherEdge);
  test.isRemainder = true;
  test.otherEdgeHolds = true;
  return test;
}

void Knots::markRanges() const {
  // A sort's partition has two such loops too.
  static const Regex searches("((lower|upper)_bound|equal_range)(<|$)");
  for (const Look& look : looks_) {
    const auto closesRange = [&](const Look& other) {
      return other.side < look.side && isSpelledAlike(look.number, other.number);
    };
    if (none_of(looks_, closesRange) || algorithmOf(*look.comparison, searches) == nullptr)
      continue;
    IRBuilder<> builder(look.comparison);
    markEqualKeys(builder, look.number, look.entry);
  }
}

}  // namespace revenant::transform
