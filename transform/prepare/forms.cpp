#include "prepare/forms.hpp"

#include <llvm/Transforms/Utils/Local.h>

#include "prepare/atomics.hpp"
#include "prepare/library_marks.hpp"
#include "prepare/magic_roundings.hpp"
#include "prepare/threads.hpp"
#include "rules/derivatives.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

constexpr StringLiteral kHiddenComparison = "revenant.compare.";

// clang turns __builtin_frexp into an intrinsic with two results; the rules know only one.
void splitFrexp(IntrinsicInst& call) {
  IRBuilder<> builder(&call);
  Value* x = call.getArgOperand(0);
  auto* whole = cast<Instruction>(builder.Insert(call.clone()));
  Value* exponent = builder.CreateExtractValue(whole, 1);
  Value* fraction =
      builder.CreateIntrinsic(x->getType(), Intrinsic::ldexp, {x, builder.CreateNeg(exponent)});
  Value* result = builder.CreateInsertValue(PoisonValue::get(call.getType()), fraction, 0);
  replaceAndErase(call, builder.CreateInsertValue(result, exponent, 1));
}

// The machine would make the copy where no twin sees it, so the callee makes it.
void lowerByValue(Function& copy) {
  for (Argument& argument : copy.args()) {
    if (!argument.hasByValAttr()) continue;
    const Align alignment = argument.getParamAlign().valueOrOne();
    AllocaInst* slot = newSlot(copy, argument.getParamByValType());
    slot->setAlignment(std::max(slot->getAlign(), alignment));
    argument.replaceAllUsesWith(slot);
    IRBuilder<>(&*copy.getEntryBlock().getFirstNonPHIOrDbgOrAlloca())
        .CreateMemCpy(slot, slot->getAlign(), &argument, alignment,
                      *slot->getAllocationSize(copy.getDataLayout()));
    argument.removeAttr(Attribute::ByVal);
    argument.removeAttr(Attribute::WriteOnly);
    argument.removeAttr(Attribute::ReadNone);
    copy.removeFnAttr(Attribute::Memory);
  }
}

// `isnormal(x)` may only ask whether x is zero.
void separateTestForZero(CallBase& test) {
  if (cast<ConstantInt>(test.getArgOperand(1))->getZExtValue() != fcNormal) return;
  IRBuilder<> builder(&test);
  Value* x = test.getArgOperand(0);
  auto* isNotZero =
      dyn_cast<FCmpInst>(builder.CreateFCmpUNE(x, Constant::getNullValue(x->getType())));
  if (isNotZero == nullptr) return;
  replaceAndErase(test,
                  builder.CreateAnd(isNotZero, builder.createIsFPClass(x, fcNormal | fcZero)));
  hideEquality(*isNotZero);
}

// The test that has held wherever this one counts, as the first of `a && b`. Null if none.
FCmpInst* testBefore(FCmpInst& test) {
  using namespace PatternMatch;
  Value* first = nullptr;
  if (test.hasOneUse() && match(test.user_back(), m_LogicalAnd(m_Value(first), m_Specific(&test))))
    return dyn_cast<FCmpInst>(first);
  BasicBlock* before = test.getParent()->getSinglePredecessor();
  const bool follows = before != nullptr &&
                       match(before->getTerminator(),
                             m_Br(m_Value(first), m_SpecificBB(test.getParent()), m_BasicBlock()));
  return follows ? dyn_cast<FCmpInst>(first) : nullptr;
}

// As in `a <= b && a >= b`, which is written to avoid a warning.
void restateEquality(FCmpInst& test) {
  using namespace PatternMatch;
  const FCmpInst* first = testBefore(test);
  if (first == nullptr || first->isEquality()) return;
  const bool isSwapped =
      std::ranges::equal(first->operand_values(), reverse(test.operand_values()));
  if (!isSwapped && !std::ranges::equal(first->operand_values(), test.operand_values())) return;
  // A predicate is a set of outcomes.
  const auto known = isSwapped ? first->getSwappedPredicate() : first->getPredicate();
  if ((known & test.getPredicate()) != FCmpInst::FCMP_OEQ) return;
  test.setPredicate(FCmpInst::FCMP_OEQ);
  const bool isJoined =
      test.hasOneUse() && match(test.user_back(), m_LogicalAnd(m_Specific(first), m_Value()));
  if (isJoined) replaceAndErase(*cast<Instruction>(test.user_back()), &test);
}

}  // namespace

void hideEquality(CmpInst& comparison) {
  if (is_contained({FCmpInst::FCMP_OLT, FCmpInst::FCMP_OGT, FCmpInst::FCMP_ORD, FCmpInst::FCMP_UNO},
                   comparison.getPredicate())) {
    return;
  }
  IRBuilder<> builder(&comparison);
  Type* type = comparison.getOperand(0)->getType();
  std::string name = kHiddenComparison.str();
  raw_string_ostream(name) << *type;
  FunctionCallee hidden = comparison.getModule()->getOrInsertFunction(
      name, comparison.getType(), type, type, builder.getInt32Ty());
  auto* function = cast<Function>(hidden.getCallee());
  function->setDoesNotAccessMemory();
  function->setDoesNotThrow();
  function->setWillReturn();
  function->setSpeculatable();
  function->addFnAttr("call-inline-cost", "0");
  replaceAndErase(comparison,
                  builder.CreateCall(hidden, {comparison.getOperand(0), comparison.getOperand(1),
                                              builder.getInt32(comparison.getPredicate())}));
}

void protectDerivatives(Function& copy) {
  // -O0 asks for both; the copy is never debugged, and needs simplifying all the more.
  if (copy.hasOptNone()) copy.removeFnAttr(Attribute::NoInline);
  for (const auto kind : {Attribute::OptimizeNone, Attribute::OptimizeForSize, Attribute::MinSize,
                          Attribute::Memory}) {
    copy.removeFnAttr(kind);
  }
  for (const char* name : {"no-nans-fp-math", "no-infs-fp-math", "no-signed-zeros-fp-math",
                           "unsafe-fp-math", "approx-func-fp-math"}) {
    copy.removeFnAttr(name);
  }
  for (Instruction* instruction : all<Instruction>(copy)) {
    if (isa<FPMathOperator>(instruction)) {
      FastMathFlags flags;
      flags.setAllowContract(instruction->hasAllowContract());
      instruction->copyFastMathFlags(flags);
    }
    if (auto* comparison = dyn_cast<FCmpInst>(instruction)) {
      hideEquality(*comparison);
    } else if (calleeName(instruction).starts_with("llvm.is.fpclass")) {
      separateTestForZero(cast<CallBase>(*instruction));
    }
  }
}

void lowerByValueEarly(Module& workspace) {
  for (Function& copy : workspace) {
    if (!copy.hasFnAttribute("revenant-copy") || !copy.hasLocalLinkage() || copy.hasAddressTaken())
      continue;
    for (const Argument& argument : copy.args()) {
      if (!argument.hasByValAttr()) continue;
      for (User* user : copy.users()) {
        if (auto* call = dyn_cast<CallBase>(user))
          call->removeParamAttr(argument.getArgNo(), Attribute::ByVal);
      }
    }
    lowerByValue(copy);
  }
}

void ignoreErrno(Function& copy) {
  for (CallBase* call : all<CallBase>(copy)) {
    if (ruleFor(*call) == nullptr) continue;
    CallInst& plain = asPlainCall(*call);
    plain.setDoesNotAccessMemory();
    plain.setDoesNotThrow();
    plain.addFnAttr(Attribute::WillReturn);
  }
}

std::optional<CmpInst::Predicate> predicateOf(const Instruction& step) {
  if (isa<FCmpInst>(step)) return cast<FCmpInst>(step).getPredicate();
  if (!calleeName(&step).starts_with(kHiddenComparison)) return std::nullopt;
  return static_cast<CmpInst::Predicate>(cast<ConstantInt>(step.getOperand(2))->getZExtValue());
}

void showEqualities(Function& copy) {
  for (CallBase* call : all<CallBase>(copy)) {
    const auto predicate = predicateOf(*call);
    if (!predicate) continue;
    Value* shown =
        IRBuilder<>(call).CreateCmp(*predicate, call->getArgOperand(0), call->getArgOperand(1));
    // `0 == x` has been hidden from the pass that puts constants last.
    auto* comparison = dyn_cast<CmpInst>(shown);
    if (comparison != nullptr && isa<Constant>(comparison->getOperand(0)))
      comparison->swapOperands();
    replaceAndErase(*call, shown);
  }
  for (FCmpInst* test : all<FCmpInst>(copy)) restateEquality(*test);
}

void lowerToPlainForms(Function& copy) {
  for (CallBase* call : all<CallBase>(copy)) {
    if (call->getIntrinsicID() == Intrinsic::frexp) {
      splitFrexp(cast<IntrinsicInst>(*call));
    } else if (isa<InvokeInst>(call) && (call->doesNotThrow() || ruleFor(*call) != nullptr)) {
      asPlainCall(*call);
    }
  }
  removeUnreachableBlocks(copy);
  splitNormalEdges(copy);
  flattenMagicRoundings(copy);
  lowerAtomics(copy);
  lowerByValue(copy);
  for (CallBase* call : all<CallBase>(copy)) {
    if (auto* plain = dyn_cast<CallInst>(call)) plain->setTailCall(false);
    if (is_contained({Effect::Body, Effect::Foreign}, effectOf(*call).kind)) {
      for (unsigned k = 0; k < call->arg_size(); ++k) call->removeParamAttr(k, Attribute::ByVal);
    } else {
      markLibraryEffects(*call);
    }
  }
}

}  // namespace revenant::transform
