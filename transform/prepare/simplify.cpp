#include "prepare/simplify.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/StandardInstrumentations.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Scalar/Scalarizer.h>

#include "ir.hpp"
#include "prepare/cell_loops.hpp"
#include "prepare/pieces.hpp"
#include "prepare/vector_idioms.hpp"
#include "prepare/vector_loops.hpp"

namespace revenant::transform {

namespace {

struct ScalarizeAll : PassInfoMixin<ScalarizeAll> {
  static PreservedAnalyses run(Function& function, FunctionAnalysisManager& analyses) {
    shuffleWholeNumbers(function);
    // LLVM 19 splits a vector, or its address, right after its definition, which for an invoke is
    // nowhere.
    splitNormalEdges(function);
    SmallVector<CallInst*> copies;
    for (InvokeInst* invoke : all<InvokeInst>(function)) {
      if (!invoke->getType()->isVectorTy() && !invoke->getType()->isPointerTy()) continue;
      copies.push_back(
          IRBuilder<>(placeAfter(*invoke)).CreateUnaryIntrinsic(Intrinsic::ssa_copy, invoke));
      invoke->replaceAllUsesWith(copies.back());
      copies.back()->setArgOperand(0, invoke);
    }
    analyses.invalidate(function, PreservedAnalyses::none());
    ScalarizerPass scalarizer;
    scalarizer.setScalarizeLoadStore(true);
    scalarizer.run(function, analyses);
    for (CallInst* copy : copies) replaceAndErase(*copy, copy->getArgOperand(0));
    return PreservedAnalyses::none();
  }
};

struct KeepLoopsOverCells : PassInfoMixin<KeepLoopsOverCells> {
  static PreservedAnalyses run(Loop& loop, LoopAnalysisManager&,
                               LoopStandardAnalysisResults& results, LPMUpdater&) {
    if (results.SE.getSmallConstantMaxTripCount(&loop) != 0) keepIfOverCells(loop);
    return PreservedAnalyses::all();
  }
};

// The inliner puts a function into its only caller whatever their sizes, so a whole solver would
// end up in one. Later passes take more than linear time, and twins are ten times as long.
struct KeepLargeApart : PassInfoMixin<KeepLargeApart> {
  static PreservedAnalyses run(Function& function, FunctionAnalysisManager&) {
    constexpr unsigned kMostInstructions = 600;
    if ((function.hasFnAttribute(kTwinAttribute) || function.hasFnAttribute("revenant-copy")) &&
        function.getInstructionCount() > kMostInstructions &&
        !function.hasFnAttribute(Attribute::AlwaysInline))
      function.addFnAttr(Attribute::NoInline);
    return PreservedAnalyses::all();
  }
};

// With a builder of its own: the linker's would call the plugin again.
void run(Module& module, StringRef pipeline) {
  std::string error;
  const Target* target = TargetRegistry::lookupTarget(module.getTargetTriple(), error);
  const std::unique_ptr<TargetMachine> machine(
      target->createTargetMachine(module.getTargetTriple(), "", "", {}, std::nullopt));
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  // The instrumentation is what keeps passes off the functions that were compiled with -O0.
  PassInstrumentationCallbacks callbacks;
  callbacks.registerShouldRunOptionalPassCallback([](StringRef pass, Any unit) {
    const auto* const* function = any_cast<const Function*>(&unit);
    const auto* const* loop = any_cast<const Loop*>(&unit);
    if (loop != nullptr) return !(*loop)->getHeader()->getParent()->hasOptNone();
    if (function == nullptr) return true;
    // LLVM 19's has been seen to change the result of a sum of derivatives.
    if (pass == "SLPVectorizerPass" && (*function)->hasFnAttribute(kTwinAttribute)) return false;
    return !(*function)->hasOptNone();
  });
  // For the linker's --time-trace.
  TimeProfilingPassesHandler profile;
  profile.registerCallbacks(callbacks);
  PipelineTuningOptions tuning;
  tuning.SLPVectorization = true;
  PassBuilder builder(machine.get(), tuning, std::nullopt, &callbacks);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);

  helpVectoriseTwins(builder);
  builder.registerScalarOptimizerLateEPCallback(
      [](FunctionPassManager& late, OptimizationLevel) { late.addPass(KeepLargeApart()); });
  builder.registerPipelineParsingCallback(
      [](StringRef name, FunctionPassManager& passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (name != "scalarize-all") return false;
        passes.addPass(ScalarizeAll());
        return true;
      });
  builder.registerPipelineParsingCallback(
      [&](StringRef name, ModulePassManager& passes, ArrayRef<PassBuilder::PipelineElement>) {
        if (name != "simplify") return false;
        builder.registerLateLoopOptimizationsEPCallback(
            [](LoopPassManager& late, OptimizationLevel) { late.addPass(KeepLoopsOverCells()); });
        passes.addPass(builder.buildModuleSimplificationPipeline(OptimizationLevel::O2,
                                                                 ThinOrFullLTOPhase::None));
        return true;
      });
  ModulePassManager passes;
  ExitOnError("revenant: ")(builder.parsePassPipeline(passes, pipeline));
  passes.run(module, modules);
}

// The code generator turns some selects into branches, and rebuilds the dominator tree after each.
// The twins of Eigen's AVX-512 product have thousands, and that would take minutes.
void keepSelectsOfHugeTwins(Module& program) {
  constexpr unsigned kMostInstructions = 20'000;
  for (Function& function : program) {
    if (!function.hasFnAttribute(kTwinAttribute) ||
        function.getInstructionCount() <= kMostInstructions)
      continue;
    for (SelectInst* select : all<SelectInst>(function)) {
      select->setMetadata(LLVMContext::MD_unpredictable, MDNode::get(program.getContext(), {}));
    }
  }
}

bool anyHas(const Module& program, Attribute::AttrKind kind) {
  return any_of(program, [&](const Function& each) { return each.hasFnAttribute(kind); });
}

}  // namespace

void lowerProfileCounters(Module& program) {
  if (any_of(program,
             [](const Function& each) { return each.getName().starts_with("llvm.instrprof."); })) {
    run(program, "instrprof");
  }
}

void simplifyCopies(Module& workspace) {
  run(workspace,
      "globaldce,function(lower-constant-intrinsics),simplify,globaldce,"
      "function(scalarize-masked-mem-intrin,scalarize-all,instsimplify,early-cse,adce,"
      "loop(loop-rotate),lower-constant-intrinsics,simplifycfg,infer-alignment)");
}

std::vector<WeakVH> findInternalised(Module& program) {
  std::vector<WeakVH> found;
  for (Function& function : program) {
    const DISubprogram* source = function.getSubprogram();
    if (function.hasInternalLinkage() && source != nullptr && !source->isLocalToUnit()) {
      found.emplace_back(&function);
    }
  }
  return found;
}

void optimiseProgram(Module& program, ArrayRef<WeakVH> internalised, bool aggressively) {
  run(program, "globaldce");
  // The optimiser is quadratic too, but a solver's own long functions get slower if cut this early.
  outlinePieces(program, true);
  // The inliner favours internal functions, and their callers can then grow too large to be inlined
  // where clang would. So each gets its own linkage back for as long as that matters.
  for (Value* each : internalised) {
    auto* function = cast_or_null<Function>(each);
    if (function == nullptr || function->isDeclaration()) continue;
    function->setLinkage(function->hasComdat() ? GlobalValue::LinkOnceODRLinkage
                                               : GlobalValue::ExternalLinkage);
  }
  run(program, aggressively ? "default<O3>" : "default<O2>");
  for (Value* each : internalised) {
    auto* function = cast_or_null<Function>(each);
    if (function == nullptr || function->isDeclaration()) continue;
    function->setLinkage(GlobalValue::InternalLinkage);
  }
  run(program, "globaldce");
  outlinePieces(program, false);
  keepSelectsOfHugeTwins(program);
  if (anyHas(program, Attribute::SanitizeAddress)) run(program, "asan");
  if (!anyHas(program, Attribute::SanitizeThread)) return;
  // Twins too, so that a race on adjoints shows.
  for (Function& function : program) {
    if (!function.isDeclaration()) function.addFnAttr(Attribute::SanitizeThread);
  }
  run(program, "tsan-module,function(tsan)");
}

}  // namespace revenant::transform
