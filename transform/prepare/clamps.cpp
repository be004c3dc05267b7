#include "prepare/clamps.hpp"

#include "prepare/levels.hpp"
#include "prepare/orderings.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// As an index, an entry or an edge that was looked for is.
bool mayBeFound(const Value& source) {
  if (const auto* join = dyn_cast<PHINode>(&source))
    return !join->getType()->isPointerTy() ||
           !all_of(join->incoming_values(), IsaPred<CallBase, Constant>);
  if (const auto* call = dyn_cast<CallBase>(&source);
      call != nullptr && is_contained({Effect::Body, Effect::Foreign}, effectOf(*call).kind))
    return true;
  return isLibm(&source, "floor") ||
         (source.getType()->isIntegerTy() &&
          isa<LoadInst, CallBase, Argument, FPToSIInst, FPToUIInst, ExtractValueInst>(source));
}

// Its cell has then been found, and is not one of a row that is gone through.
bool isOfChosenCell(const Clamp& clamp, const Loop* loop) {
  const auto isOutside = [&](const Value* each) {
    return loop != nullptr && loop->isLoopInvariant(each);
  };
  const auto sources = sliceOf(clamp.inner, [&](Instruction& step) {
    return isa<PHINode>(step) || isOutside(&step) ? SmallVector<Value*>() : dataOf(step);
  });
  return any_of(sources, [&](const Value* each) {
    return mayBeFound(*each) && !isOutside(each) && !(loop != nullptr && isVariable(each, *loop));
  });
}

// Its terms, with their own in turn.
SetVector<Value*> allTermsOf(Value* sum) {
  return sliceOf(sum, [](Instruction& step) {
    return withoutScale(&step) != &step ? SmallVector<Value*>{withoutScale(&step)} : termsOf(step);
  });
}

// Without the origin and the unit of its grid, so that its other kinks are seen to be of it.
Value* bareLevel(Value* level) {
  level = withoutScale(level);
  return Operator::getOpcode(level) == Instruction::FSub &&
                 !isa<Constant>(cast<User>(level)->getOperand(0))
             ? bareLevel(cast<User>(level)->getOperand(0))
             : level;
}

// The inner kink's arms, with one that varies first.
std::pair<Value*, Value*> armsIn(const Loop& loop, const Clamp& clamp) {
  const SmallVector<Value*> arms = dataOf(*clamp.inner);
  const unsigned first = isFixedIn(loop, arms[0]) ? 1 : 0;
  return {arms[first], arms[1 - first]};
}

// A box that holds each of an array's numbers has none.
Value* levelIn(const Loop& loop, const Clamp& clamp) {
  const auto isLevel = [&](const Value* each) {
    return !isa<Constant>(each) && isFixedIn(loop, each);
  };
  const auto [moving, other] = armsIn(loop, clamp);
  if (isFixedIn(loop, moving)) return nullptr;
  if (!isFixedIn(loop, clamp.bound) && isLevel(other)) return bareLevel(other);
  for (Value* arm : {moving, other}) {
    const SetVector<Value*> terms = allTermsOf(arm);
    const auto* level = find_if(terms, isLevel);
    if (!isFixedIn(loop, arm) && level != terms.end()) return bareLevel(*level);
  }
  return nullptr;
}

// The first loop around `loop`, if any, in which the number changes.
const Loop* loopThatMoves(const Value* number, const Loop* loop) {
  while (loop != nullptr && isFixedIn(*loop, number)) loop = loop->getParentLoop();
  return loop;
}

// Whether each pass of the outer loop takes the inner ones through the same numbers. Every level
// then meets every cell, whichever of the loops is the cells'.
bool isTable(const Clamp& clamp, const Loop& inner, const Loop* outer) {
  if (outer == nullptr) return false;
  SmallVector<Value*> roots;
  for (Value* term : allTermsOf(armsIn(inner, clamp).first)) {
    if (isa<LoadInst, CastInst>(term) && !isFixedIn(inner, term)) roots.push_back(term);
  }
  for (BasicBlock* block : outer->blocks()) {
    for (Instruction& step : *block) {
      const bool storesNumber =
          isa<StoreInst>(step) && getLoadStoreType(&step)->isFloatingPointTy();
      if (writes(step) && !storesNumber) return false;
      if (isa<ICmpInst>(step) &&
          any_of(*outer, [&](const Loop* each) { return each->contains(block); }))
        roots.push_back(&step);
    }
  }
  const auto sources = sliceOf(roots, [&](Instruction& step) {
    return outer->contains(&step) ? to_vector<6>(step.operand_values()) : SmallVector<Value*>();
  });
  return none_of(sources, [&](const Value* each) { return isVariable(each, *outer); });
}

// Where the loop has been unrolled: what an edge is taken from, between constants.
Value* likelyLevel(const Clamp& clamp) {
  const SmallVector<Value*> arms = dataOf(*clamp.inner);
  if (!isa<Constant>(arms[0]) && !isa<Constant>(arms[1])) return nullptr;
  Value* held = withoutScale(arms[isa<Constant>(arms[0]) ? 1 : 0]);
  return Pair::of(held, Constant::getNullValue(held->getType())).first;
}

// The two cells compute their edge in different ways, as `(level - k * dz) / dz` does.
Value* emitRounding(IRBuilderBase& builder, std::array<Value*, 2> bounds) {
  Value* width =
      builder.CreateUnaryIntrinsic(Intrinsic::fabs, builder.CreateFSub(bounds[0], bounds[1]));
  // A bound that stands for infinity makes no cell.
  Type* type = width->getType();
  return builder.CreateSelect(
      builder.CreateFCmpOLT(width, ConstantFP::get(type, 1e9)),
      builder.CreateFMul(width, ConstantFP::get(type, type->isFloatTy() ? 1e-5 : 1e-12)),
      ConstantFP::getZero(type));
}

}  // namespace

std::optional<Clamp> Clamp::at(Value& number) {
  if (!number.getType()->isFloatingPointTy() || !isKink(number)) return std::nullopt;
  auto& outer = cast<Instruction>(number);
  const SmallVector<Value*> arms = dataOf(outer);
  for (auto [held, bound] : {std::pair{arms[0], arms[1]}, {arms[1], arms[0]}}) {
    if (Operator::getOpcode(withoutScale(held)) == Instruction::FSub)
      match(withoutScale(held), m_FSub(m_Value(held), m_Value(bound)));
    // The part of a cell that lies above the level.
    if (isLargestOrLeast(*bound) && !is_contained(arms, bound)) std::swap(held, bound);
    if (isLargestOrLeast(*held)) return Clamp{&outer, cast<Instruction>(held), bound};
  }
  return std::nullopt;
}

Rows::Rows(Function& copy, const DominatorTree& dominators, const LoopInfo& loops)
    : copy_(copy), dominators_(dominators) {
  MapVector<std::pair<Value*, const Loop*>, SmallVector<Clamp>> unrolled;
  for (Instruction& step : instructions(copy)) {
    const std::optional<Clamp> clamp = Clamp::at(step);
    const Loop* loop = loops.getLoopFor(step.getParent());
    if (!clamp || isOfChosenCell(*clamp, loop)) continue;
    if (loop != nullptr && addIfInRow(*clamp, *loop)) continue;
    if (Value* level = likelyLevel(*clamp)) unrolled[{level, loop}].push_back(*clamp);
  }
  for (const auto& [key, clamps] : unrolled) {
    if (clamps.size() == 1) continue;
    for (const Clamp& each : clamps) add(each, {key.first, nullptr, key.second});
  }
}

bool Rows::addIfInRow(const Clamp& clamp, const Loop& loop) {
  Value* level = levelIn(loop, clamp);
  const Loop* scope = loopThatMoves(level != nullptr ? level : clamp.bound, &loop);
  Row row{level, &loop, scope};
  if (scope != &loop && isTable(clamp, loop, scope)) {
    // The inner loop may be the levels', and no one variable could keep all their sides.
    row.side = Side{0};
    const auto [moving, other] = armsIn(loop, clamp);
    if (level == nullptr && loopThatMoves(other, &loop) == scope) row.level = moving;
  }
  if (row.level != nullptr) add(clamp, row);
  return row.level != nullptr;
}

void Rows::add(const Clamp& clamp, const Row& row) {
  const std::size_t index = find_if(rows_,
                                    [&](const Row& each) {
                                      return each.cells == row.cells && each.scope == row.scope &&
                                             isSpelledAlike(each.level, row.level);
                                    }) -
                            rows_.begin();
  if (index == rows_.size()) rows_.push_back(row);
  const SmallVector<Value*> arms = dataOf(*clamp.inner);
  Value* otherBound = arms[riseWith(row.level, arms[0]) != 0 ? 1 : 0];
  for (Instruction* kink : {clamp.outer, clamp.inner})
    parts_.try_emplace(kink, Part{index, {clamp.bound, otherBound}});
  addTestsOf(clamp, rows_[index], otherBound);
}

// As in `if (fraction > 0)` and `if (fraction < 1)`, which keep a cell from having the slope.
void Rows::addTestsOf(const Clamp& clamp, Row& row, Value* otherBound) {
  constexpr std::size_t kMostSteps = 8;
  auto [lower, upper] = std::pair{clamp.bound, otherBound};
  if (!isLeast(*clamp.inner)) std::swap(lower, upper);
  SetVector<Value*> results;
  results.insert(clamp.outer);
  // Simplifying may test it in the result's place.
  if (isa<Constant>(clamp.bound)) results.insert(clamp.inner);
  for (Value* result : growing(results) | std::views::take(kMostSteps)) {
    for (User* user : result->users()) {
      if (isa<BinaryOperator>(user) && riseWith(result, user) != 0) results.insert(user);
      auto* test = dyn_cast<FCmpInst>(user);
      if (test == nullptr || !isDecisiveOrdering(*test) || test->getOperand(0) != result) continue;
      const Edge edge = edgeWithoutMargin(*test);
      const bool isEmpty = match(edge.b, m_AnyZeroFP()) && edge.side() < 0;
      const bool isFull = isSpelledAlike(edge.b, upper) && edge.side() > 0;
      const int side = edge.side() * riseWith(row.level, result);
      if ((!isEmpty && !isFull) || side == 0) continue;
      if (row.side && row.side->plain == -side) {
        const SmallVector<Value*> arms = dataOf(*clamp.inner);
        Value* held = arms[arms[0] == otherBound ? 1 : 0];
        clashes_.push_back({test, held, isEmpty ? lower : upper});
      }
      row.side = Side{side};
    }
  }
}

void Rows::follow(const Kink& kink, const Pair& pair, Side side) {
  const auto part = parts_.find(kink.step);
  if (part == parts_.end() || side.plain == 0) return;
  Row& row = rows_[part->second.row];
  if (const int rise = riseWith(row.level, pair)) row.side = side.times(rise);
}

bool Rows::claim(ArrayRef<Kink> kinks, const Pair& pair) {
  const auto isPart = [&](const Kink& each) { return parts_.contains(each.step); };
  const auto holdsAll = [&](const Row& row) {
    return riseWith(row.level, pair) != 0 && all_of(kinks, [&](const Kink& each) {
             return row.scope == nullptr || row.scope->contains(each.step);
           });
  };
  const Kink* part = find_if(kinks, isPart);
  const std::size_t index =
      part != kinks.end() ? parts_[part->step].row : find_if(rows_, holdsAll) - rows_.begin();
  if (index == rows_.size() || !holdsAll(rows_[index])) return false;
  const Value* level = rows_[index].level;
  for (const Kink& kink : kinks) {
    const int inside = riseWith(level, kink.arm(0)) != 0 ? kink.firstSide : -kink.firstSide;
    members_.push_back({kink, isPart(kink) ? parts_[kink.step].row : index, riseWith(level, pair),
                        isPart(kink) ? inside : kink.side});
  }
  return true;
}

AllocaInst* Rows::slotOf(Row& row) {
  if (row.taken != nullptr) return row.taken;
  IRBuilder<> builder(&*copy_.getEntryBlock().getFirstInsertionPt());
  row.taken = builder.CreateAlloca(builder.getDoubleTy());
  if (row.scope != nullptr) builder.SetInsertPoint(row.scope->getHeader()->getFirstInsertionPt());
  builder.CreateStore(ConstantFP::getZero(builder.getDoubleTy()), row.taken);
  return row.taken;
}

void Rows::emit() {
  for (const auto& [kink, index, rise, sideIfFirst] : members_) {
    Row& row = rows_[index];
    const auto isReady = [&](const Value* each) { return dominators_.dominates(each, kink.step); };
    const auto part = parts_.find(kink.step);
    const auto rounding = [&](IRBuilderBase& builder) {
      return emitRounding(builder, part->second.bounds);
    };
    // A branch knows no window.
    const bool hasWindow = part != parts_.end() && all_of(part->second.bounds, isReady) &&
                           (!row.side || row.side->plain == 0);
    TieBuilder builder = hasWindow ? TieBuilder(kink, rounding) : TieBuilder(kink);
    if (row.side && (row.side->margin == nullptr || isReady(row.side->margin))) {
      builder.take(row.side->times(rise).emit(builder));
      continue;
    }
    Value* before = builder.CreateLoad(builder.getDoubleTy(), slotOf(row));
    Value* own = builder.CreateFMul(builder.ownSide(sideIfFirst), builder.number(rise));
    Value* side =
        builder.CreateSelect(builder.CreateFCmpOEQ(before, builder.number(0)), own, before);
    builder.CreateStore(builder.CreateSelect(builder.isTie(), side, before), row.taken);
    builder.take(builder.CreateFMul(side, builder.number(rise)));
  }
  if (any_of(rows_, [](const Row& each) { return each.taken != nullptr; })) promoteSlots(copy_);
}

}  // namespace revenant::transform
