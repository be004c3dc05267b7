#include "prepare/keys.hpp"

#include <llvm/IR/DebugInfoMetadata.h>

#include "prepare/bound_tests.hpp"
#include "prepare/equivalences.hpp"
#include "prepare/integer_uses.hpp"
#include "prepare/looks.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// Null unless the step is taken on a standard container's behalf.
const DILocation* containersLineOf(const Instruction& step) {
  const auto isContainers = [](StringRef file) {
    return file.ends_with("/bits/stl_tree.h") || file.ends_with("/bits/stl_map.h") ||
           file.ends_with("/bits/hashtable_policy.h");
  };
  const DILocation* line = step.getDebugLoc();
  while (line != nullptr && !isContainers(line->getFilename())) line = line->getInlinedAt();
  return line;
}

bool comparesWholeKeys(const FCmpInst& comparison) {
  static const Regex finds("^find(<|$)");
  const DILocation* line = comparison.getDebugLoc();
  if (line == nullptr) return false;
  if (line->getScope()->getSubprogram()->getName().starts_with("binary_search<")) return true;
  if (line->getFilename().ends_with("/bits/predefined_ops.h"))
    return comparison.isEquality() && algorithmOf(comparison, finds) != nullptr;
  return line->getFilename().ends_with("/bits/stl_function.h") && line->getInlinedAt() != nullptr &&
         line->getInlinedAt() == lookupOf(comparison);
}

// A part of a key may be equal without the rest.
void markKeysOfParts(const MapVector<const DILocation*, Look>& lookups, Function& copy) {
  DominatorTree dominators(copy);
  const LoopInfo loops(dominators);
  for (const auto& [line, look] : lookups) {
    if (look.tests.empty()) continue;
    const auto goesThroughKey = [&](const Loop* loop) {
      return loop != nullptr && all_of(loop->blocks(), [&](const BasicBlock* block) {
               return none_of(*block, [&](const Instruction& step) {
                 return isa<CmpInst>(step) && step.getDebugLoc() && lookupOf(step) != line;
               });
             });
    };
    BasicBlock* start = look.tests.front().comparison->getParent();
    for (const ZeroTest& test : look.tests)
      start = dominators.findNearestCommonDominator(start, test.comparison->getParent());
    for (ICmpInst* other : look.others)
      start = dominators.findNearestCommonDominator(start, other->getParent());
    while (goesThroughKey(loops.getLoopFor(start)))
      start = dominators[start]->getIDom()->getBlock();
    markIfAllEqual(look, ShortcutKind::Key, *start, dominators);
  }
}

// Whether it compares numbers, within so many calls.
bool isOfNumbers(const Function& comparator, unsigned depth) {
  return any_of(instructions(comparator), [&](const Instruction& step) {
    const auto* call = dyn_cast<CallBase>(&step);
    return isa<FCmpInst>(step) ||
           (call != nullptr && depth > 1 && effectOf(*call).kind == Effect::Body &&
            isOfNumbers(*call->getCalledFunction(), depth - 1));
  });
}

// As an index or a name is, and not a loop's count or the code of an ordering.
bool comparesPartOfKey(const ICmpInst& comparison) {
  return comparison.getOperand(0)->getType()->isIntegerTy() &&
         any_of(comparison.operand_values(), IsaPred<LoadInst, CallBase>);
}

}  // namespace

const DILocation* lookupOf(const Instruction& step) {
  static const Regex names(
      "^(find|at|operator[[]]|insert|insert_or_assign|emplace|try_emplace|"
      "_M_get_insert_unique_pos|_M_key_equals|_M_equals)(<|$)");
  if (const DILocation* asked = equivalenceOf(step)) return asked;
  const DILocation* line = containersLineOf(step);
  return line != nullptr && names.match(line->getScope()->getSubprogram()->getName()) ? line
                                                                                      : nullptr;
}

bool mayFindKey(CallBase& comparison) {
  bool isTested = lookupOf(comparison) != nullptr;
  Integers results;
  results.insert(&comparison);
  followIntegers(results, [&](const Use& use) {
    isTested |= isa<ICmpInst>(use.getUser()) && cast<ICmpInst>(use.getUser())->isEquality();
    return isa<PHINode, ReturnInst>(use.getUser());
  });
  return isTested;
}

void markEqualKeys(IRBuilderBase& builder, Value* a, Value* b) {
  // This says how large the noise in the difference's slope can be.
  markShortcut(builder, a, builder.getFalse(), ShortcutKind::Key);
  markShortcut(builder, builder.CreateFSub(a, b), builder.CreateFCmpOEQ(a, b), ShortcutKind::Key);
}

void uncoverKeys(Function& copy) {
  constexpr unsigned kDeepestCall = 3;
  const auto comparesKeys = [](const CallBase* call) {
    return call->getType()->isIntegerTy() && effectOf(*call).kind == Effect::Body &&
           lookupOf(*call) != nullptr && isOfNumbers(*call->getCalledFunction(), kDeepestCall);
  };
  for (unsigned depth = 0; depth < kDeepestCall; ++depth) {
    if (count_if(all<CallBase>(copy),
                 [&](CallBase* call) { return comparesKeys(call) && inlineUnlessHuge(call); }) == 0)
      return;
  }
}

void markFoundKeys(Function& copy) {
  MapVector<const DILocation*, Look> lookups;
  for (CmpInst* comparison : all<CmpInst>(copy)) {
    const DILocation* lookup = lookupOf(*comparison);
    if (auto* ofIntegers = dyn_cast<ICmpInst>(comparison)) {
      if (lookup != nullptr && comparesPartOfKey(*ofIntegers))
        lookups[lookup].others.push_back(ofIntegers);
      continue;
    }
    auto& ofNumbers = cast<FCmpInst>(*comparison);
    const bool isWhole = comparesWholeKeys(ofNumbers);
    if (isWhole || containersLineOf(ofNumbers) != nullptr) settle(ofNumbers);
    IRBuilder<> builder(comparison);
    if (isWhole) {
      markEqualKeys(builder, comparison->getOperand(0), comparison->getOperand(1));
    } else if (const auto test = lookup != nullptr ? ZeroTest::ofTie(ofNumbers) : std::nullopt) {
      lookups[lookup].tests.push_back(*test);
    }
  }
  if (!lookups.empty()) markKeysOfParts(lookups, copy);
}

}  // namespace revenant::transform
