#include "prepare/clamps.hpp"

#include "prepare/crossings.hpp"
#include "prepare/levels.hpp"
#include "prepare/orderings.hpp"
#include "prepare/places.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// Its cell has then been found, and is not one of a row that is gone through.
bool isOfChosenCell(const Clamp& clamp, const Loop* loop) {
  const auto isOutside = [&](const Value* each) {
    return loop != nullptr && loop->isLoopInvariant(each);
  };
  const auto sources = sliceOf(clamp.inner, [&](Instruction& step) {
    return isa<PHINode>(step) || isOutside(&step) ? SmallVector<Value*>() : dataOf(step);
  });
  return any_of(sources, [&](const Value* each) {
    return mayBeFound(*each) && !isOutside(each) && (loop == nullptr || !isVariable(each, *loop));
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
  // A fixed width that is made from it shows it to be an edge.
  const auto isEdge = [&](const Value* each) {
    return any_of(std::array{other, clamp.bound}, [&](Value* width) {
      return isFixedIn(loop, width) && width != each && riseWith(each, width) != 0;
    });
  };
  for (Value* arm : {moving, other}) {
    const SetVector<Value*> terms = allTermsOf(arm);
    const auto* level = find_if(terms, isLevel);
    if (!isFixedIn(loop, arm) && level != terms.end())
      return isEdge(*level) ? nullptr : bareLevel(*level);
  }
  return nullptr;
}

// Otherwise the loop may be over levels, in a function that is called for each cell.
bool isSureOfCells(const Loop& loop, const Clamp& clamp) {
  const auto [moving, other] = armsIn(loop, clamp);
  if (!isFixedIn(loop, clamp.bound) || !isFixedIn(loop, other)) return true;
  return any_of(allTermsOf(moving), [&](Value* each) {
    auto* step = dyn_cast<Instruction>(each);
    if (step == nullptr || isFixedIn(loop, step)) return false;
    const bool hasOwnWidth =
        step->getOpcode() == Instruction::FDiv && !isFixedIn(loop, step->getOperand(1));
    return hasOwnWidth || isa<PHINode>(step) ||
           any_of(step->operand_values(), IsaPred<SIToFPInst, UIToFPInst>);
  });
}

bool isToUnit(const Clamp& clamp) {
  const auto isBound = [](Value* each) {
    return match(each, m_CombineOr(m_AnyZeroFP(), m_FPOne()));
  };
  return isBound(clamp.bound) && any_of(dataOf(*clamp.inner), isBound);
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
    for (const Clamp& each : clamps) add(each, {key.first, nullptr, key.second, true});
  }
}

bool Rows::addIfInRow(const Clamp& clamp, const Loop& loop) {
  Value* level = levelIn(loop, clamp);
  const auto [moving, other] = armsIn(loop, clamp);
  // Each cell has its own number for the level, so none knows what the last has taken.
  if (Value* own = level == nullptr && isToUnit(clamp) ? levelOfCover(moving) : nullptr) {
    add(clamp, {.level = own, .cells = &loop, .scope = &loop, .isSure = true, .side = Side{0}});
    return true;
  }
  const SetVector<Value*> terms = allTermsOf(moving);
  // Failing that, an edge that only an outer loop moves.
  Value* fixed = level != nullptr ? level : (isa<Constant>(other) ? clamp.bound : other);
  Row row{level, &loop, loopThatMoves(fixed, &loop), isSureOfCells(loop, clamp)};
  if (isTable(moving, loop, row.scope)) {
    // The inner loop may be the levels', and no one variable could keep all their sides.
    row.side = Side{0};
    const auto* element = find_if(
        terms, [&](const Value* each) { return isa<LoadInst>(each) && !isFixedIn(loop, each); });
    if (level == nullptr && element != terms.end()) row.level = *element;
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
  // Each with the way that it goes as the level rises.
  SmallVector<std::pair<Value*, int>> results{{clamp.outer, riseWith(row.level, clamp.outer)}};
  // Simplifying may test it in the result's place.
  if (isa<Constant>(clamp.bound)) results.emplace_back(clamp.inner, results.front().second);
  for (const auto [result, rise] : growing(results) | std::views::take(kMostSteps)) {
    for (User* user : result->users()) {
      // A weight that is tested for being positive has positive factors.
      const bool isWeighted =
          Operator::getOpcode(user) == Instruction::FMul && !isa<Constant>(user->getOperand(1));
      if (const int own = isWeighted ? 1 : riseWith(result, user);
          own != 0 && isa<BinaryOperator>(user))
        results.emplace_back(user, own * rise);
      if (auto* store = dyn_cast<StoreInst>(user);
          store != nullptr && isIndexed(store->getPointerOperand())) {
        for (const Place& array : arraysOf(store->getPointerOperand(), *store)) {
          for (LoadInst* load : accessesOf<LoadInst>(copy_, array, result->getType()))
            results.emplace_back(load, rise);
        }
      }
      auto* test = dyn_cast<FCmpInst>(user);
      if (test == nullptr || !isDecisiveOrdering(*test) || test->getOperand(0) != result) continue;
      const Edge edge = edgeWithoutMargin(*test);
      const bool isEmpty = match(edge.b, m_AnyZeroFP()) && edge.side() < 0;
      const bool isFull = isSpelledAlike(edge.b, upper) && edge.side() > 0;
      const int side = edge.side() * rise;
      if ((!isEmpty && !isFull) || side == 0) continue;
      if (row.side && row.side->plain == -side && !isa<LoadInst>(result)) {
        const SmallVector<Value*> arms = dataOf(*clamp.inner);
        Value* held = arms[arms[0] == otherBound ? 1 : 0];
        clashes_.push_back({test, held, isEmpty ? lower : upper});
      }
      row.side = Side{side};
    }
  }
}

bool Rows::needsNoSide(const Kink& kink, const FCmpInst& test) const {
  const auto part = parts_.find(kink.step);
  if (part == parts_.end()) return false;
  const Row& row = rows_[part->second.row];
  return row.isSure && !row.side && row.cells != nullptr &&
         all_of(test.users(), [&](const User* each) {
           const auto* branch = dyn_cast<BranchInst>(each);
           return branch != nullptr && any_of(branch->successors(), [&](const BasicBlock* next) {
                    return dominators_.dominates(BasicBlockEdge(branch->getParent(), next),
                                                 kink.step->getParent());
                  });
         });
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
    const std::size_t row = isPart(kink) ? parts_[kink.step].row : index;
    members_.push_back({kink, row, riseWith(level, pair), isPart(kink) ? inside : kink.side});
    if (isPart(kink)) ++(inside == kink.side ? rows_[row].closedEnds : rows_[row].openEnds);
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
    // A cell with one end open agrees with its neighbours as it is, wherever they are.
    const bool staysHalfOpen = !row.isSure && row.openEnds == row.closedEnds;
    Value* own = builder.CreateFMul(builder.ownSide(staysHalfOpen ? kink.side : sideIfFirst),
                                    builder.number(rise));
    Value* side =
        builder.CreateSelect(builder.CreateFCmpOEQ(before, builder.number(0)), own, before);
    builder.CreateStore(builder.CreateSelect(builder.isTie(), side, before), row.taken);
    builder.take(builder.CreateFMul(side, builder.number(rise)));
  }
  if (any_of(rows_, [](const Row& each) { return each.taken != nullptr; })) promoteSlots(copy_);
}

}  // namespace revenant::transform
