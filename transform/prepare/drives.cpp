#include "prepare/drives.hpp"

#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

constexpr StringLiteral kBundle = "revenant.drive";
constexpr StringLiteral kMayThrow = "revenant-may-throw";
constexpr StringLiteral kThreads = "revenant-threads";

bool lets(const CallBase& call, ArrayRef<Function*> entries,
          SmallPtrSetImpl<const Function*>& seen) {
  const Function* function = call.getFunction();
  if (call.doesNotThrow() || function->doesNotThrow()) return false;
  // Clang guards a noexcept function with a handler for everything, which terminates.
  if (const auto* invoke = dyn_cast<InvokeInst>(&call)) {
    if (any_of(invoke->getLandingPadInst()->operand_values(), IsaPred<ConstantPointerNull>)) {
      return false;
    }
  }
  if (!seen.insert(function).second || is_contained(entries, function)) return true;
  const auto isCopy = [](const User* user) {
    const auto* caller = dyn_cast<CallBase>(user);
    return caller != nullptr && caller->getFunction()->hasFnAttribute("revenant-copy");
  };
  return any_of(function->users(), isCopy) && all_of(function->users(), [&](const User* user) {
           return !isCopy(user) || lets(*cast<CallBase>(user), entries, seen);
         });
}

}  // namespace

void lowerDrives(Module& workspace) {
  for (Function& function : workspace) {
    for (CallBase* call : all<CallBase>(function)) {
      if (!isNamed(call->getCalledFunction(), "revenant_drive")) continue;
      auto* step = cast<Function>(call->getArgOperand(2));
      // The driver may throw, though the step cannot.
      step->removeFnAttr(Attribute::NoUnwind);
      step->removeFnAttr(Attribute::Memory);
      Constant* anyIndex = Constant::getNullValue(step->getArg(1)->getType());
      CallBase* plain = callLike(*call, step, {call->getArgOperand(3), anyIndex});
      const OperandBundleDef bundle(
          kBundle.str(),
          std::vector{call->getCalledOperand(), call->getArgOperand(0), call->getArgOperand(1)});
      CallBase::Create(plain, bundle, plain->getIterator())->setAttributes({});
      plain->eraseFromParent();
      call->eraseFromParent();
    }
  }
}

std::optional<Drive> driveOf(const CallBase& call) {
  const std::optional<OperandBundleUse> bundle = call.getOperandBundle(kBundle);
  if (!bundle) return std::nullopt;
  return Drive{bundle->Inputs[1],
               bundle->Inputs[2],
               call.getArgOperand(0),
               call.hasFnAttr(kMayThrow),
               bundle->Inputs[1]->getName().contains("kParallel"),
               call.hasFnAttr(kThreads)};
}

void restoreDrive(CallBase& call) {
  const std::optional<OperandBundleUse> bundle = call.getOperandBundle(kBundle);
  if (!bundle) return;
  callLike(call, cast<Function>(bundle->Inputs[0]),
           {bundle->Inputs[1], bundle->Inputs[2], call.getCalledOperand(), call.getArgOperand(0)});
  call.eraseFromParent();
}

SetVector<Function*> withCallees(ArrayRef<Function*> roots) {
  SetVector<Function*> found(roots.begin(), roots.end());
  for (Function* caller : growing(found)) {
    for (const CallBase* call : all<CallBase>(*caller)) {
      if (effectOf(*call).kind == Effect::Body) found.insert(call->getCalledFunction());
    }
  }
  return found;
}

SetVector<Function*> findStepCode(ArrayRef<Function*> copies, ArrayRef<Function*> exported) {
  SmallVector<Function*> steps(exported);
  for (Function* copy : copies) {
    for (const CallBase* call : all<CallBase>(*copy)) {
      const std::optional<Drive> drive = driveOf(*call);
      if (drive && !drive->isParallel) steps.push_back(call->getCalledFunction());
    }
  }
  return withCallees(steps);
}

void allowThreads(CallBase& drive) {
  drive.addFnAttr(Attribute::get(drive.getContext(), kThreads));
}

void markThrowingDrives(ArrayRef<Function*> copies, ArrayRef<Function*> entries) {
  for (Function* copy : copies) {
    for (CallBase* call : all<CallBase>(*copy)) {
      SmallPtrSet<const Function*, 16> seen;
      if (driveOf(*call) && lets(*call, entries, seen)) {
        call->addFnAttr(Attribute::get(call->getContext(), kMayThrow));
      }
    }
  }
}

}  // namespace revenant::transform
