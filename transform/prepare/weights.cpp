#include "prepare/weights.hpp"

#include "prepare/choices.hpp"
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

// As in `table[k] + fraction * (table[k + 1] - table[k])`.
bool addsShareOfDifference(const Value& fraction) {
  return any_of(fraction.users(), [&](const User* product) {
    const bool isFused = isMultiplyAdd(*cast<Instruction>(product));
    Value* first = nullptr;
    if ((!isFused && !isProduct(product)) ||
        !match(product->getOperand(product->getOperand(0) == &fraction ? 1 : 0),
               m_FSub(m_Load(m_Value()), m_Value(first))))
      return false;
    if (isFused) return isSpelledAlike(product->getOperand(2), first);
    return any_of(product->users(), [&](const User* sum) {
      return match(sum, m_c_FAdd(m_Value(), m_Specific(first)));
    });
  });
}

// Those that it is multiplied by or added to, alone or in a difference.
SmallVector<LoadInst*> entriesMixedBy(Value& weight) {
  SmallVector<LoadInst*> entries;
  for (User* user : weight.users()) {
    if (!isa<BinaryOperator>(user) && !isMultiplyAdd(*cast<Instruction>(user))) continue;
    for (Value* other : user->operand_values()) {
      const bool isDifference = Operator::getOpcode(other) == Instruction::FSub;
      for (Value* each : isDifference ? termsOf(*other) : SmallVector<Value*>{other}) {
        if (isa<LoadInst>(each) && each != &weight) entries.push_back(cast<LoadInst>(each));
      }
    }
  }
  return entries;
}

}  // namespace

Weights::Weights(Function& copy, const LoopInfo& loops, SideOfFraction sideOf) {
  for (Argument& each : copy.args()) {
    if (each.getType()->isFloatingPointTy()) addIfMixing(each, loops);
  }
  for (Instruction& step : instructions(copy)) {
    if (!step.getType()->isFloatingPointTy()) continue;
    const int side = sideOf(step);
    if (side == 0) {
      addIfMixing(step, loops);
      continue;
    }
    const SetVector<Value*> zeros = side > 0 ? spread(&step) : spread(complementsOf(step));
    zeros_.insert(zeros.begin(), zeros.end());
    if (side > 0) continue;
    for (Value* each : spread(&step)) ones_.insert(each);
  }
}

void Weights::addIfMixing(Value& fraction, const LoopInfo& loops) {
  SmallVector<Value*> first = complementsOf(fraction);
  if (first.empty() && !addsShareOfDifference(fraction)) return;
  SmallVector<Value*> unclamped{&fraction};
  while (Value* inner = clampedBy(unclamped.back())) unclamped.push_back(inner);
  Value* origin = unclamped.back();
  const auto* step = dyn_cast<Instruction>(origin);
  const Loop* loop =
      step != nullptr ? loopThatMoves(step, loops.getLoopFor(step->getParent())) : nullptr;
  const auto isOfFoundCell = [&](LoadInst* entry) {
    const auto sources = sliceOf(entry->getPointerOperand(), formulaOf);
    return any_of(sources, [&](const Value* each) {
      const auto* join = dyn_cast<PHINode>(each);
      // A function that computes the fraction may be called for one cell after another.
      return each->getType()->isIntegerTy() && mayBeFound(*each) &&
             !(isa<Argument>(each) && isa<BinaryOperator>(origin)) &&
             !(join != nullptr && loops.isLoopHeader(join->getParent())) &&
             !(loop != nullptr && isFixedIn(*loop, each));
    });
  };
  append_range(first, unclamped);
  const SetVector<Value*> weights = spread(first);
  SmallVector<LoadInst*> entries;
  bool isMixing = false;
  for (Value* weight : weights) {
    for (LoadInst* entry : entriesMixedBy(*weight)) {
      if (!isOfFoundCell(entry)) continue;
      const auto isNeighbour = [&](LoadInst* other) {
        return other != entry && arraysOf(other->getPointerOperand(), *other) ==
                                     arraysOf(entry->getPointerOperand(), *entry);
      };
      // One that stands for several weights in turn needs no second entry.
      isMixing |= any_of(entries, isNeighbour) || !is_contained(first, weight);
      entries.push_back(entry);
    }
  }
  if (!isMixing) return;
  zeros_.insert(weights.begin(), weights.end());
  ones_.insert(unclamped.begin(), unclamped.end());
}

}  // namespace revenant::transform
