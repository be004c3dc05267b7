// The LLVM plugin. It runs in the linker, where it sees the whole program, in four stages:
// prepare, analyse, then plan and emit for each twin.
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/PassPlugin.h>

#include <cstdlib>

#include "analyse/analyse.hpp"
#include "emit/caller_variables.hpp"
#include "emit/emit.hpp"
#include "emit/wrappers.hpp"
#include "prepare/prepare.hpp"
#include "prepare/simplify.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// False if the build has failed.
bool differentiate(Module& program, const Prepared& prepared, Diagnostics& diagnostics) {
  // Set by the driver's --revenant-plain-plan.
  const bool plainest = std::getenv("REVENANT_PLAIN_PLAN") != nullptr;
  const Analysis analysis = analyse(prepared, !plainest, diagnostics);
  if (diagnostics.buildFailed()) return false;
  emit(program, prepared, analysis, plainest, diagnostics);
  applyWrappers(program);

  // Malformed code could compute anything, so it must not get as far as running.
  std::string faults;
  raw_string_ostream stream(faults);
  bool brokenDebugInfo = false;
  if (!verifyModule(program, &stream, &brokenDebugInfo)) return true;
  program.getContext().emitError(
      "Revenant generated malformed code, which is a fault of its own. Linking with "
      "--revenant-plain-plan may avoid it.\n" +
      faults);
  return false;
}

// The library's sized operator delete only jumps to the other, and [new.delete] allows the change.
void dropSizes(Module& program, StringRef name) {
  Function* sized = program.getFunction((name + "m").str());
  if (sized == nullptr || !sized->isDeclaration()) return;
  const FunctionCallee unsized = program.getOrInsertFunction(
      name, sized->getAttributes().removeParamAttributes(program.getContext(), 1),
      sized->getReturnType(), sized->getArg(0)->getType());
  for (User* user : to_vector(sized->users())) {
    auto* call = dyn_cast<CallBase>(user);
    if (call == nullptr || call->getCalledFunction() != sized) continue;
    callLike(*call, unsized, call->getArgOperand(0))
        ->setAttributes(call->getAttributes().removeParamAttributes(program.getContext(), 1));
    call->eraseFromParent();
  }
}

// The runtime's allocator hooks add a jump to each call, so others go instead.
void callAllocatorDirectly(Module& program) {
  for (const char* name : {"_ZdlPv", "_ZdaPv"}) dropSizes(program, name);
  for (Function& function : program) {
    const StringRef name = function.getName();
    if (function.isDeclaration() && (name == "malloc" || name == "free" ||
                                     name.starts_with("_Zn") || name.starts_with("_Zd"))) {
      function.addFnAttr(Attribute::NonLazyBind);
    }
  }
}

// In one module with the rest, a file's own `exp` would take other files' calls of the library's.
void renameShadowingStatics(Module& program, ArrayRef<WeakVH> internalised) {
  const DenseSet<Value*> wereExternal(internalised.begin(), internalised.end());
  for (GlobalValue& global : program.global_values()) {
    if (global.hasInternalLinkage() && !wereExternal.contains(&global) &&
        !global.getName().starts_with("_") && isInStandardLibraries(global.getName())) {
      global.setName(global.getName() + ".static");
    }
  }
}

struct RevenantPass : PassInfoMixin<RevenantPass> {
  static PreservedAnalyses run(Module& program, ModuleAnalysisManager& /*analyses*/) {
    lowerProfileCounters(program);
    const std::vector<WeakVH> internalised = findInternalised(program);
    renameShadowingStatics(program, internalised);
    Diagnostics diagnostics(program);
    const std::optional<Prepared> prepared = prepare(program, diagnostics);
    if (!prepared || differentiate(program, *prepared, diagnostics)) {
      callAllocatorDirectly(program);
      // Set by the driver.
      optimiseProgram(program, internalised, std::getenv("REVENANT_O3") != nullptr);
      if (prepared) reportCallerVariables(program, *prepared);
    } else {
      // The linker goes on to generate code before it gives up; leave it none.
      for (Function& function : program) {
        if (function.isDeclaration()) continue;
        function.dropAllReferences();
        IRBuilder<>(BasicBlock::Create(program.getContext(), "", &function)).CreateUnreachable();
      }
    }
    return PreservedAnalyses::none();
  }

  static bool isRequired() { return true; }
};

}  // namespace

}  // namespace revenant::transform

extern "C" [[gnu::visibility("default")]] llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "Revenant", REVENANT_VERSION, [](llvm::PassBuilder& builder) {
            builder.registerFullLinkTimeOptimizationEarlyEPCallback(
                [](llvm::ModulePassManager& passes, llvm::OptimizationLevel /*level*/) {
                  passes.addPass(revenant::transform::RevenantPass());
                });
          }};
}
