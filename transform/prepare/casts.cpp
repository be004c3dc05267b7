#include "prepare/casts.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/Regex.h>

#include "diagnostics/diagnostics.hpp"

namespace revenant::transform {

namespace {

// Eigen's integer vectors hold indices or masks. An intrinsic is judged where it is called.
bool mayHoldBits(const Instruction& vector) {
  static const Regex exempt("^(_ZNK?5Eigen|(_ZL[0-9]+)?_mm(256|512)?_)");
  return !exempt.match(vector.getFunction()->getName());
}

bool isInLibrary(const Value* step) {
  const auto* instruction = dyn_cast<Instruction>(step);
  return instruction != nullptr && instruction->getDebugLoc() &&
         isLibraryFile(*instruction->getDebugLoc());
}

// Whether the way that it was made shows that no number is there: as a variable, a field, or a
// container's element. `calls` are those that it is returned through.
bool isWordsPlace(const Value* place, ArrayRef<const CallBase*> calls, unsigned depth = 8) {
  if (const auto* slot = dyn_cast<AllocaInst>(place))
    return planesIn(slot->getAllocatedType()) == 0;
  if (const auto* global = dyn_cast<GlobalVariable>(place))
    return planesIn(global->getValueType()) == 0;
  if (const auto* step = dyn_cast<GEPOperator>(place)) {
    Type* type = step->getResultElementType();
    return type->isIntOrPtrTy() && !type->isIntegerTy(8) &&
           (step->getSourceElementType()->isStructTy() || isInLibrary(step));
  }
  if (depth-- == 0) return false;
  if (const auto* parameter = dyn_cast<Argument>(place); parameter != nullptr && !calls.empty())
    return isWordsPlace(calls.back()->getArgOperand(parameter->getArgNo()), calls.drop_back(),
                        depth);
  if (const auto* phi = dyn_cast<PHINode>(place))
    return all_of(phi->incoming_values(),
                  [&](const Value* each) { return isWordsPlace(each, calls, depth); });
  const auto* call = dyn_cast<CallBase>(place);
  Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  if (callee == nullptr || callee->isDeclaration()) return false;
  SmallVector<const CallBase*> deeper(calls);
  deeper.push_back(call);
  return all_of(all<ReturnInst>(*callee), [&](const ReturnInst* exit) {
    return isWordsPlace(exit->getReturnValue(), deeper, depth);
  });
}

bool breaksAliasing(Instruction& access, PointeeTypes& types) {
  const StringRef tag = sourceTypeOf(access).name;
  const Value* place = getLoadStorePointerOperand(&access);
  if (tag.empty() || tag == "omnipotent char" || tag == "vtable pointer" ||
      !getLoadStoreType(&access)->isIntOrPtrTy())
    return false;
  const PointeeTypes::Types& known = types.of(place);
  if (none_of(known, [](Type* each) { return planesIn(each) != 0; })) return false;
  // A library casts no pointer itself, and its classes are the likeliest to have been confused.
  return !(isInLibrary(&access) && any_of(known, IsaPred<StructType>)) && !isWordsPlace(place, {});
}

}  // namespace

bool mayCastNumber(Instruction& instruction, PointeeTypes& types) {
  Type* type = instruction.getType();
  if (type->isVectorTy() && type->isIntOrIntVectorTy()) return mayHoldBits(instruction);
  return isa<LoadInst, StoreInst>(instruction) && breaksAliasing(instruction, types);
}

}  // namespace revenant::transform
