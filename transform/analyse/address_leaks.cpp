#include "analyse/address_leaks.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/KnownBits.h>

#include "lanes.hpp"
#include "prepare/integer_uses.hpp"
#include "rules/effects.hpp"
#include "rules/text.hpp"

namespace revenant::transform {

namespace {

bool isNarrow(const Value& value, const DataLayout& layout) {
  return bytesOf(value.getType(), layout) < sizeof(void*);
}

// As tests of alignment, and tags, have.
bool hasFewBits(const Instruction& result) {
  return result.getType()->isIntegerTy() && !isa<CallBase>(result) &&
         computeKnownBits(&result, result.getDataLayout()).countMaxPopulation() < 8;
}

// As where a vectorised loop finds how many elements lie before an aligned one.
bool endsInFewBits(const Instruction& result, unsigned depth = 3) {
  return hasFewBits(result) || (depth > 0 && isa<BinaryOperator, TruncInst>(result) &&
                                all_of(result.users(), [&](const User* each) {
                                  return endsInFewBits(*cast<Instruction>(each), depth - 1);
                                }));
}

bool divides(const Value* value) { return isa<PossiblyExactOperator>(value); }

bool printsAddress(const CallBase& call) {
  return textUseOf(call).kind == TextUse::Prints && any_of(call.args(), [](const Value* each) {
           StringRef format;
           return getConstantStringInfo(each, format) && format.contains("%p");
         });
}

class Finder {
 public:
  explicit Finder(const PointsTo& pointsTo) : pointsTo_(pointsTo) {}

  void visit(Instruction& instruction) {
    if (isa<PtrToIntInst>(instruction)) addresses_.insert(&instruction);
    hasUntracedPointer_ |=
        isa<IntToPtrInst>(instruction) && pointsTo_.mayHold(&instruction).empty();
    if (isa<LoadInst>(instruction) && instruction.getType()->isIntegerTy(64))
      words_.push_back(&instruction);
    const auto* call = dyn_cast<CallBase>(&instruction);
    if (call == nullptr) return;
    if (const Extent sent = effectOf(*call).consumes; sent.pointer >= 0) {
      for (const Object object : pointsTo_.of(call->getArgOperand(sent.pointer))) {
        if (object != kConstants && !pointsTo_.escaped(object))
          leaks.lost |= pointsTo_.contentsOf(object);
      }
    }
    if (!printsAddress(*call)) return;
    for (const Value* argument : call->args()) leaks.lost |= pointsTo_.mayHold(argument);
  }

  void followAddresses() {
    for (std::size_t known = 0; std::exchange(known, addresses_.size()) != addresses_.size();) {
      followIntegers(addresses_, [&](const Use& use) { return visitAddress(use); });
      for (Value* word : words_) {
        if (pointsTo_.mayHold(word).intersects(stored_)) addresses_.insert(word);
      }
    }
    // It may have come by any way: through a table, or loaded in pieces.
    if (hasUntracedPointer_) {
      for (const Value* address : addresses_) leaks.lost |= pointsTo_.mayHold(address);
    }
    for (Instruction* distance : distances_) followDistance(*distance);
  }

  AddressLeaks leaks;

 private:
  bool visitAddress(const Use& use) {
    auto& user = *cast<Instruction>(use.getUser());
    const Objects& objects = pointsTo_.mayHold(use);
    const auto isAddress = [&](Value* each) {
      return addresses_.contains(each) || isa<ConstantExpr>(each);
    };
    if (user.getOpcode() == Instruction::Sub && all_of(user.operand_values(), isAddress)) {
      distances_.insert(&user);
      return false;
    }
    const auto* call = dyn_cast<CallBase>(&user);
    if (isa<StoreInst>(user) && !isNarrow(*use, user.getDataLayout())) {
      stored_ |= objects;
    } else if (isa<StoreInst>(user) || user.getType()->isFPOrFPVectorTy() ||
               (divides(&user) && user.isExact() && !endsInFewBits(user)) ||
               (call != nullptr && textUseOf(*call).kind != TextUse::None)) {
      leaks.lost |= objects;
    }
    return !hasFewBits(user);
  }

  [[nodiscard]] bool mayHaveEscapedTo(const Value* address, const Objects& others) const {
    const auto* cast = dyn_cast<PtrToIntOperator>(address);
    if ((cast != nullptr && isa<GlobalValue>(getUnderlyingObject(cast->getPointerOperand()))) ||
        !pointsTo_.mayHold(address).test(kOutside))
      return false;
    for (const Object other : others) {
      if (pointsTo_.escaped(other)) return true;
    }
    return false;
  }

  // A division that the user wrote is reason enough to doubt an object that has escaped.
  [[nodiscard]] bool joinsTwoObjects(const Instruction& distance) const {
    const Objects& first = pointsTo_.mayHold(distance.getOperand(0));
    const Objects& second = pointsTo_.mayHold(distance.getOperand(1));
    if (first.empty() || second.empty() || first.intersects(second)) return false;
    return any_of(distance.users(),
                  [](const User* user) {
                    const auto* quotient = cast<Instruction>(user);
                    return quotient->getOpcode() == Instruction::SDiv && !quotient->isExact();
                  }) ||
           (!mayHaveEscapedTo(distance.getOperand(0), second) &&
            !mayHaveEscapedTo(distance.getOperand(1), first));
  }

  // Most distances are sizes. The language lets none between two objects be a count of elements.
  void followDistance(Instruction& distance) {
    const Objects ends =
        pointsTo_.mayHold(distance.getOperand(0)) | pointsTo_.mayHold(distance.getOperand(1));
    if (ends.count() < 2) return;
    const bool isApart = joinsTwoObjects(distance);
    bool isKept = false;
    Integers integers;
    integers.insert(&distance);
    followIntegers(integers, [&](const Use& use) {
      const auto& user = *cast<Instruction>(use.getUser());
      isKept |= isApart ? isa<StoreInst, GetElementPtrInst, InsertValueInst>(user)
                        : isa<StoreInst>(user) && isNarrow(*use, user.getDataLayout());
      return !hasFewBits(user) && (isApart || !divides(&user) || !user.isExact());
    });
    if (!isKept) return;
    leaks.related |= ends;
    leaks.indexes |= isApart && any_of(integers, divides);
  }

  const PointsTo& pointsTo_;
  // The integers that hold addresses, and the objects whose addresses are in memory as such.
  Integers addresses_;
  Objects stored_;
  bool hasUntracedPointer_ = false;
  SmallVector<Value*> words_;
  SetVector<Instruction*> distances_;
};

}  // namespace

AddressLeaks findAddressLeaks(ArrayRef<Function*> copies, const PointsTo& pointsTo) {
  Finder finder(pointsTo);
  for (Function* copy : copies) {
    for (Instruction& instruction : instructions(*copy)) finder.visit(instruction);
  }
  finder.followAddresses();
  return finder.leaks;
}

}  // namespace revenant::transform
