#include "bitcode/embedded.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/MemoryBufferRef.h>

namespace revenant::transform {

void linkSupport(Module& program) {
  static constexpr auto& kBitcode =
#include "support_bytes.inc"
      ;
  const StringRef bytes(kBitcode, sizeof kBitcode - 1);
  std::unique_ptr<Module> support =
      cantFail(parseBitcodeFile(MemoryBufferRef(bytes, "revenant"), program.getContext()));
  support->setTargetTriple(program.getTargetTriple());
  for (const char* name : {"llvm.module.flags", "llvm.ident"}) {
    if (NamedMDNode* node = support->getNamedMetadata(name)) node->eraseFromParent();
  }
  // C programs call it too, and have no C++ library. It only cleans up, as this one can.
  Function* once = support->getFunction("revenant_model_pthread_once");
  once->setPersonalityFn(cast<Constant>(
      support
          ->getOrInsertFunction("__gcc_personality_v0",
                                cast<Function>(once->getPersonalityFn())->getFunctionType())
          .getCallee()));
  std::vector<std::string> defined;
  for (Function& function : *support) {
    // In a group with the program's own copy it would outlive its uses, and OpenMP's pass would
    // then leave it there without a body.
    function.setComdat(nullptr);
    if (!function.isDeclaration()) function.addFnAttr("revenant-support");
    if (!function.getName().starts_with("revenant_")) continue;
    if (function.isDeclaration()) {
      function.addFnAttr(Attribute::NonLazyBind);  // Saves the jump through the PLT.
    } else {
      defined.push_back(function.getName().str());
    }
  }
  Linker::linkModules(program, std::move(support));
  for (const std::string& name : defined) {
    program.getFunction(name)->setLinkage(GlobalValue::InternalLinkage);
  }
  program.getFunction("revenant_declarations")->eraseFromParent();
}

CallInst* callSupport(IRBuilderBase& builder, StringRef name, ArrayRef<Value*> arguments) {
  Function* callee = builder.GetInsertBlock()->getModule()->getFunction(name);
  SmallVector<Value*> converted(arguments);
  for (auto [argument, parameter] : zip_equal(converted, callee->args())) {
    if (parameter.getType()->isIntegerTy()) {
      argument = builder.CreateZExtOrTrunc(argument, parameter.getType());
    }
  }
  CallInst* call = builder.CreateCall(callee, converted);
  // What is inlined at a call with no line keeps its own function's, which is malformed.
  if (DISubprogram* source = call->getFunction()->getSubprogram();
      source != nullptr && !call->getDebugLoc()) {
    call->setDebugLoc(DILocation::get(call->getContext(), 0, 0, source));
  }
  call->setCallingConv(callee->getCallingConv());
  call->setAttributes(callee->getAttributes().removeFnAttributes(builder.getContext()));
  return call;
}

}  // namespace revenant::transform
