#include "prepare/weights.hpp"

#include <llvm/ADT/SetOperations.h>

#include <functional>

#include "prepare/choices.hpp"
#include "prepare/crossings.hpp"
#include "prepare/levels.hpp"
#include "prepare/places.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

bool isComplement(const Value* number) { return match(number, m_FSub(m_FPOne(), m_Value())); }

SmallVector<Value*> complementsOf(Value& fraction) {
  SmallVector<Value*> found;
  copy_if(fraction.users(), std::back_inserter(found), isComplement);
  return found;
}

bool isProduct(const Value* number) { return Operator::getOpcode(number) == Instruction::FMul; }

// As that of another direction does, which need not be on a knot.
bool looksLikeWeight(Value* factor, unsigned depth = 2) {
  if (isa<Constant>(factor)) return false;
  return isComplement(factor) || any_of(factor->users(), isComplement) ||
         (depth > 0 && (isa<SelectInst, PHINode>(factor) || isProduct(factor)) &&
          any_of(dataOf(*cast<Instruction>(factor)),
                 [&](Value* each) { return looksLikeWeight(each, depth - 1); }));
}

SmallVector<LoadInst*> readersOf(StoreInst& store) {
  Type* type = getLoadStoreType(&store);
  const PlaceName member = nameOfMember(store);
  SmallVector<LoadInst*> readers;
  for (const Place& array : arraysOf(store.getPointerOperand(), store))
    append_range(readers, accessesOf<LoadInst>(*store.getFunction(), array, type));
  erase_if(readers, [&](LoadInst* each) { return nameOfMember(*each) != member; });
  return readers;
}

// With the numbers that are zero where one of them is.
SetVector<Value*> spread(ArrayRef<Value*> first) {
  constexpr std::size_t kMostWeights = 64;
  SetVector<Value*> weights(first.begin(), first.end());
  const auto isWeight = [&](Value* each) {
    return weights.contains(each) || looksLikeWeight(each);
  };
  for (Value* weight : growing(weights) | std::views::take(kMostWeights)) {
    for (User* user : weight->users()) {
      if (auto* store = dyn_cast<StoreInst>(user)) {
        for (LoadInst* reader : readersOf(*store)) weights.insert(reader);
      } else if (isa<SelectInst, PHINode, FPExtInst, FPTruncInst>(user) ||
                 (isProduct(user) && all_of(user->operand_values(), isWeight))) {
        weights.insert(user);
      }
    }
  }
  return weights;
}

// Null unless it is an entry. A search that has read it may hand it on.
LoadInst* loadOf(Value* entry) {
  entry = withoutExit(entry);
  if (!isa<PHINode>(entry)) return dyn_cast<LoadInst>(entry);
  const auto reads = cast<PHINode>(entry)->incoming_values();
  return all_of(reads, IsaPred<LoadInst>) ? cast<LoadInst>(*std::prev(reads.end())) : nullptr;
}

// As in `table[k] + fraction * (table[k + 1] - table[k])`.
bool addsShareOfDifference(const Value& fraction) {
  return any_of(fraction.users(), [&](const User* product) {
    const bool isFused = isMultiplyAdd(*cast<Instruction>(product));
    Value* first = nullptr;
    if ((!isFused && !isProduct(product)) ||
        !match(product->getOperand(product->getOperand(0) == &fraction ? 1 : 0),
               m_FSub(m_Value(), m_Value(first))) ||
        loadOf(first) == nullptr)
      return false;
    if (isFused) return isSpelledAlike(product->getOperand(2), first);
    return any_of(product->users(), [&](const User* sum) {
      return match(sum, m_c_FAdd(m_Value(), m_Specific(first)));
    });
  });
}

// Those that it is multiplied by or added to, alone or in a difference.
SmallVector<LoadInst*> entriesMixedBy(Value& weight, Instruction& user) {
  SmallVector<LoadInst*> entries;
  if (!isa<BinaryOperator>(user) && !isMultiplyAdd(user)) return entries;
  for (Value* other : user.operand_values()) {
    const bool isDifference = Operator::getOpcode(other) == Instruction::FSub;
    for (Value* each : isDifference ? termsOf(*other) : SmallVector<Value*>{other}) {
      if (each != &weight && loadOf(each) != nullptr) entries.push_back(loadOf(each));
    }
  }
  return entries;
}

// Whether the entry's index was found with the fraction, and is no loop's counter.
bool isOfFoundCell(LoadInst& entry, const Value& fraction, const Instruction& user,
                   const LoopInfo& loops) {
  const auto* step = dyn_cast<Instruction>(&fraction);
  const Loop* loop =
      step != nullptr ? loopThatMoves(step, loops.getLoopFor(step->getParent())) : nullptr;
  const auto isCounter = [&](const Value* each) {
    const Loop* own =
        isa<PHINode>(each) ? loops.getLoopFor(cast<PHINode>(each)->getParent()) : nullptr;
    return own != nullptr && isVariable(each, *own) &&
           (own->contains(&user) || (step != nullptr && own->contains(step)));
  };
  return any_of(sliceOf(entry.getPointerOperand(), formulaOf), [&](const Value* each) {
    // A function that computes the fraction may be called for one cell after another.
    return each->getType()->isIntegerTy() && mayBeFound(*each) && !isCounter(each) &&
           !(isa<Argument>(each) && isa<BinaryOperator>(fraction)) &&
           (loop == nullptr || !isFixedIn(*loop, each));
  });
}

bool areOfOneTable(LoadInst* a, LoadInst* b) {
  return a != b && arraysOf(a->getPointerOperand(), *a) == arraysOf(b->getPointerOperand(), *b);
}

}  // namespace

Weights::Weights(Function& copy, const LoopInfo& loops, SideOfFraction sideOf) {
  for (Argument& each : copy.args()) {
    if (each.getType()->isFloatingPointTy()) addIfMixing(each, loops);
  }
  for (Instruction& step : instructions(copy)) {
    if (!step.getType()->isFloatingPointTy()) continue;
    // Also one whose side seems known, since its table may descend.
    addIfMixing(step, loops);
    const bool isCrossing = isFoundCrossing(step);
    const int side = sideOf(step);
    if (isCrossing || side > 0) set_union(zeros_, spread(&step));
    if (isCrossing || side < 0) set_union(ones_, spread(&step));
    if (side < 0) set_union(zeros_, spread(complementsOf(step)));
  }
}

void Weights::addIfMixing(Value& fraction, const LoopInfo& loops) {
  SmallVector<Value*> first = complementsOf(fraction);
  if (first.empty() && !addsShareOfDifference(fraction)) return;
  SmallVector<Value*> unclamped{&fraction};
  while (Value* inner = clampedBy(unclamped.back())) unclamped.push_back(inner);
  append_range(first, unclamped);
  const SetVector<Value*> weights = spread(first);
  SmallVector<LoadInst*> entries;
  bool isMixing = false;
  for (Value* weight : weights) {
    for (User* user : weight->users()) {
      for (LoadInst* entry : entriesMixedBy(*weight, *cast<Instruction>(user))) {
        if (!isOfFoundCell(*entry, *unclamped.back(), *cast<Instruction>(user), loops)) continue;
        // One that stands for several weights in turn needs no second entry.
        isMixing |=
            !is_contained(first, weight) || any_of(entries, std::bind_front(areOfOneTable, entry));
        entries.push_back(entry);
      }
    }
  }
  if (!isMixing) return;
  set_union(zeros_, weights);
  set_union(ones_, unclamped);
}

}  // namespace revenant::transform
