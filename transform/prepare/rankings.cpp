#include "prepare/rankings.hpp"

#include <llvm/ADT/IntEqClasses.h>

#include "prepare/choices.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

namespace {

class Ranking {
 public:
  explicit Ranking(ArrayRef<Kink> kinks) {
    for (const Kink& kink : kinks) {
      // A clamp to a constant follows its knots.
      if (isLargestOrLeast(*kink.step) && clampedBy(kink.step) == nullptr)
        kinks_.insert({kink.step, kink});
    }
    for (const Kink& kink : make_second_range(kinks_)) {
      for (const unsigned k : {0, 1}) {
        const unsigned own = numberOf(kink.step);
        families_.join(own, numberOf(kink.arm(k)));
      }
    }
  }

  SmallPtrSet<const Instruction*, 8> follow(ArrayRef<Kink> clashing) {
    DenseSet<unsigned> sorting;
    DenseSet<unsigned> unsettled;
    for (const Kink& kink : make_second_range(kinks_)) {
      if (weighsOpposite(kink)) sorting.insert(familyOf(kink));
    }
    for (const Kink& kink : clashing) {
      if (kinks_.contains(kink.step)) unsettled.insert(familyOf(kink));
    }
    for (const Kink& kink : make_second_range(kinks_)) {
      if (sorting.contains(familyOf(kink)) && unsettled.contains(familyOf(kink)))
        emitRank(kink.step);
    }
    // Only now, since this changes the arms of later kinks.
    SmallPtrSet<const Instruction*, 8> settled;
    for (const auto& [step, choice] : choices_) {
      TieBuilder builder(kinks_.find(step)->second);
      const int first = kinks_.find(step)->second.firstSide;
      builder.take(builder.CreateSelect(choice.takesFirstAtTie, builder.number(first),
                                        builder.number(-first)));
      settled.insert(cast<Instruction>(step));
    }
    return settled;
  }

 private:
  struct Choice {
    Value *takesFirstAtTie, *rank;
  };

  // It is also the rank of one that is no kink.
  unsigned numberOf(Value* value) {
    constexpr std::size_t kMostTried = 256;
    const auto [known, isNew] = numbers_.insert({value, numbers_.size()});
    if (!isNew) return known->second;
    families_.grow(numbers_.size());
    for (const auto& [other, number] :
         numbers_ | std::views::reverse | std::views::drop(1) | std::views::take(kMostTried)) {
      if (isSpelledAlike(other, value)) return known->second = number;
    }
    return known->second;
  }

  unsigned familyOf(const Kink& kink) { return families_.findLeader(numberOf(kink.step)); }

  [[nodiscard]] bool weighsOpposite(const Kink& kink) const {
    return any_of(std::array{kink.arm(0), kink.arm(1)}, [&](Value* arm) {
      return kinks_.contains(arm) && isLeast(*arm) != isLeast(*kink.step);
    });
  }

  Value* emitRank(Value* value) {
    if (!kinks_.contains(value))
      return ConstantInt::get(Type::getInt32Ty(value->getContext()), numberOf(value));
    if (const auto* known = choices_.find(value); known != choices_.end())
      return known->second.rank;
    const Kink& kink = kinks_.find(value)->second;
    Value* first = emitRank(kink.arm(0));
    Value* second = emitRank(kink.arm(1));
    IRBuilder<> builder(kink.step);
    const bool takesLeast = isLeast(*kink.step);
    Value* atTie =
        takesLeast ? builder.CreateICmpULE(first, second) : builder.CreateICmpUGE(first, second);
    Value* takesFirst = builder.CreateSelect(
        builder.CreateFCmpOEQ(kink.arm(0), kink.arm(1)), atTie,
        builder.CreateFCmp(takesLeast ? FCmpInst::FCMP_OLT : FCmpInst::FCMP_OGT, kink.arm(0),
                           kink.arm(1)));
    return (choices_[value] = {atTie, builder.CreateSelect(takesFirst, first, second)}).rank;
  }

  MapVector<Value*, Kink> kinks_;
  MapVector<Value*, unsigned> numbers_;
  IntEqClasses families_;
  MapVector<Value*, Choice> choices_;
};

}  // namespace

SmallPtrSet<const Instruction*, 8> followRanks(ArrayRef<Kink> kinks, ArrayRef<Kink> clashing) {
  if (clashing.empty()) return {};
  return Ranking(kinks).follow(clashing);
}

}  // namespace revenant::transform
