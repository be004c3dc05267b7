#include "prepare/keys.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>

#include "prepare/patterns.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// Whether it decides that a key is one that a standard container has already.
bool findsKey(const FCmpInst& comparison) {
  static const Regex files("/bits/(stl_tree|stl_map|hashtable_policy)[.]h$");
  static const Regex names(
      "^(find|at|operator[[]]|insert|insert_or_assign|emplace|try_emplace|"
      "_M_get_insert_unique_pos|_M_key_equals|_M_equals)(<|$)");
  const DILocation* line = comparison.getDebugLoc();
  if (line != nullptr && line->getFilename().ends_with("/bits/predefined_ops.h")) {
    static const Regex finds("^find(<|$)");
    return comparison.isEquality() && algorithmOf(comparison, finds) != nullptr;
  }
  // A part of a key may be equal without the rest.
  if (line == nullptr || !line->getFilename().ends_with("/bits/stl_function.h")) return false;
  line = line->getInlinedAt();
  return line != nullptr && files.match(line->getFilename()) &&
         names.match(line->getScope()->getSubprogram()->getName());
}

void markEqualKeys(IRBuilderBase& builder, Value* a, Value* b) {
  // This says how large the noise in the difference's slope can be.
  markShortcut(builder, a, builder.getFalse(), ShortcutKind::Key);
  markShortcut(builder, builder.CreateFSub(a, b), builder.CreateFCmpOEQ(a, b), ShortcutKind::Key);
}

// Code that compares the bits of one number tends to go on with either.
bool mayCompareArrays(const CallInst& call) {
  using namespace PatternMatch;
  return is_contained({"memcmp", "bcmp"}, calleeName(&call)) &&
         !match(call.getArgOperand(2), m_SpecificInt(sizeof(double))) && call.getDebugLoc() &&
         !isLibraryFile(*call.getDebugLoc()) && isOnlyUsedInZeroEqualityComparison(&call);
}

void markEqualBlocks(CallInst& call) {
  IRBuilder<> builder(call.getNextNode());
  Type* real = builder.getDoubleTy();
  Value* count = builder.CreateLShr(call.getArgOperand(2), 3);
  const auto isAligned = [&](unsigned k) {
    Value* bytes = builder.CreateBitOrPointerCast(call.getArgOperand(k), builder.getInt64Ty());
    return builder.CreateIsNull(builder.CreateAnd(bytes, sizeof(double) - 1));
  };
  Value* areEqual = builder.CreateAnd({builder.CreateIsNull(&call), builder.CreateIsNotNull(count),
                                       isAligned(0), isAligned(1), isAligned(2)});
  const auto [body, index] = SplitBlockAndInsertSimpleForLoop(
      count, SplitBlockAndInsertIfThen(areEqual, builder.GetInsertPoint(), false));
  builder.SetInsertPoint(body);
  builder.SetCurrentDebugLocation(call.getDebugLoc());
  Value* a = builder.CreateLoad(real, builder.CreateGEP(real, call.getArgOperand(0), index));
  Value* b = builder.CreateLoad(real, builder.CreateGEP(real, call.getArgOperand(1), index));
  markEqualKeys(builder, a, b);
}

}  // namespace

void markFoundKeys(Function& copy) {
  for (FCmpInst* comparison : all<FCmpInst>(copy)) {
    if (!findsKey(*comparison)) continue;
    IRBuilder<> builder(comparison);
    markEqualKeys(builder, comparison->getOperand(0), comparison->getOperand(1));
  }
  for (CallInst* call : all<CallInst>(copy)) {
    if (mayCompareArrays(*call)) markEqualBlocks(*call);
  }
}

}  // namespace revenant::transform
