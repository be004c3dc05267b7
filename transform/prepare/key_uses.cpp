#include "prepare/key_uses.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include "prepare/bound_tests.hpp"
#include "prepare/keys.hpp"
#include "prepare/work.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// The library's members are left out: a hashed container keeps hashes, but compares its keys too.
PlaceName nameOfKept(Instruction& access) {
  if (!getLoadStoreType(&access)->isIntegerTy() || !isWatched(access.getDebugLoc())) return {};
  const Value* object = getUnderlyingObject(getLoadStorePointerOperand(&access));
  const PlaceName member = nameOfMember(access);
  return member.first == nullptr && isa<GlobalVariable>(object) ? PlaceName(object, 0) : member;
}

// Where a key is given by reference.
void addLoadsOfSlot(Value& slot, Type* type, Integers& loads) {
  SetVector<Value*> pointers;
  pointers.insert(&slot);
  for (Value* pointer : growing(pointers)) {
    for (const Use& use : pointer->uses()) {
      if (isa<LoadInst>(use.getUser()) && use.getUser()->getType() == type)
        loads.insert(use.getUser());
      auto* call = dyn_cast<CallBase>(use.getUser());
      if (call != nullptr && effectOf(*call).kind == Effect::Body &&
          use.getOperandNo() < call->getCalledFunction()->arg_size())
        pointers.insert(call->getCalledFunction()->getArg(use.getOperandNo()));
    }
  }
}

}  // namespace

const DominatorTree& KeyUses::dominatorsOf(Instruction& step) {
  return dominators_.try_emplace(step.getFunction(), *step.getFunction()).first->second;
}

bool KeyUses::reachesNumber(ICmpInst& test) {
  const DominatorTree& dominators = dominatorsOf(test);
  const auto choosesBits = [](const User* step) {
    return isa<SelectInst, PHINode>(step) && any_of(step->users(), [](const User* each) {
             return isa<BitCastInst>(each) && each->getType()->isFloatingPointTy();
           });
  };
  const auto joinsBits = [&](const Steered& each) { return any_of(Sides(each).rest, choosesBits); };
  return decidesWork(test, dominators) || (none_of(test.users(), choosesBits) &&
                                           none_of(branchesOn(test, true, dominators), joinsBits));
}

bool KeyUses::findsKey(ICmpInst& test) {
  return test.getType()->isIntegerTy() && none_of(test.operand_values(), IsaPred<Constant>) &&
         (lookupOf(test) != nullptr ||
          (test.isEquality() && isWatched(askerOf(test.getDebugLoc())) && reachesNumber(test)));
}

void KeyUses::addLoads(StoreInst& store, Integers& loads) {
  Type* type = store.getValueOperand()->getType();
  if (isa<AllocaInst>(store.getPointerOperand()))
    addLoadsOfSlot(*store.getPointerOperand(), type, loads);
  const PlaceName name = nameOfKept(store);
  if (name.first == nullptr) return;
  if (!namedLoads_) {
    namedLoads_.emplace();
    for (Function* copy : copies_) {
      for (LoadInst* load : all<LoadInst>(*copy)) (*namedLoads_)[nameOfKept(*load)].push_back(load);
    }
  }
  for (LoadInst* load : (*namedLoads_)[name]) {
    if (load->getType() == type) loads.insert(load);
  }
}

SetVector<ICmpInst*> KeyUses::findTests(Integers integers,
                                        function_ref<bool(Instruction&)> passes) {
  SetVector<ICmpInst*> tests;
  followIntegers(integers, [&](const Use& use) {
    auto& user = *cast<Instruction>(use.getUser());
    if (auto* test = dyn_cast<ICmpInst>(&user); test != nullptr && findsKey(*test))
      tests.insert(test);
    if (auto* store = dyn_cast<StoreInst>(&user)) addLoads(*store, integers);
    return !isa<BinaryOperator>(user) || passes(user);
  });
  return tests;
}

// As a table of the program's own does, once it has found the hash.
bool KeyUses::goesOnToCompareNumbers(ICmpInst& test) {
  const auto comparesNumbers = [](const Value* step) {
    return isa<FCmpInst>(step) && cast<FCmpInst>(step)->isEquality();
  };
  const auto branches =
      branchesOn(test, test.getPredicate() == ICmpInst::ICMP_EQ, dominatorsOf(test));
  const auto isJoined = [&](const User* both) {
    return any_of(both->operand_values(), comparesNumbers);
  };
  return test.isEquality() &&
         (any_of(test.users(), isJoined) || any_of(branches, [&](const Steered& each) {
            return each.favoured->getSinglePredecessor() != nullptr &&
                   any_of(each.favoured->getTerminator()->operand_values(), comparesNumbers);
          }));
}

SetVector<ICmpInst*> KeyUses::findTestsOfHashes(Integers hashes) {
  // What is left of one after a division only picks a bucket.
  auto tests = findTests(std::move(hashes), [](Instruction& step) { return !step.isIntDivRem(); });
  tests.remove_if([&](ICmpInst* each) { return goesOnToCompareNumbers(*each); });
  return tests;
}

}  // namespace revenant::transform
