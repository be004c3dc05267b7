#include "prepare/vector_loops.hpp"

#include <llvm/Analysis/LoopAccessAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Utils/Local.h>

#include "ir.hpp"
#include "prepare/simplify.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// A term that only the next iteration needs gets sunk below a reverse loop's exit test. The
// vectoriser wants it before the stores that use the last iteration's.
void raiseLatch(BasicBlock& latch, BasicBlock& header) {
  for (Instruction& each : make_early_inc_range(drop_end(latch))) {
    Instruction* place = header.getFirstNonPHI();
    for (Value* operand : each.operand_values()) {
      auto* made = dyn_cast<Instruction>(operand);
      if (made != nullptr && made->getParent() == &header && !made->comesBefore(place))
        place = made->getNextNode();
    }
    each.dropUBImplyingAttrsAndMetadata();
    each.moveBefore(place);
  }
  TryToSimplifyUncondBranchFromEmptyBlock(&latch);
}

bool canRaiseLatch(const Loop& loop) {
  const BasicBlock* latch = loop.getLoopLatch();
  return loop.getNumBlocks() == 2 && latch != nullptr && latch->getSingleSuccessor() != nullptr &&
         isa<BranchInst>(loop.getHeader()->getTerminator()) &&
         all_of(drop_end(*latch), [](const Instruction& each) {
           return !each.mayReadFromMemory() && isSafeToSpeculativelyExecute(&each);
         });
}

struct BeforeVectorising : PassInfoMixin<BeforeVectorising> {
  static PreservedAnalyses run(Function& function, FunctionAnalysisManager& analyses) {
    const bool isTwin = function.hasFnAttribute(kTwinAttribute);
    // A stencil's reverse adds to neighbouring rows, which are disjoint only a row at a time.
    VectorizerParams::HoistRuntimeChecks = !isTwin;
    if (!isTwin) return PreservedAnalyses::all();
    for (Loop* loop : analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder()) {
      if (loop->isInnermost() && canRaiseLatch(*loop))
        raiseLatch(*loop->getLoopLatch(), *loop->getHeader());
    }
    return PreservedAnalyses::none();
  }
};

// DerivativeBuilder::times tests a product for NaN first, which lets scalar code branch. A vector
// computes both ways, so there the test for a zero derivative is enough.
void dropNaNTest(SelectInst& choice) {
  Value* product = choice.getFalseValue();
  auto* careful = dyn_cast<SelectInst>(choice.getTrueValue());
  FCmpInst::Predicate isNaN{};
  FCmpInst::Predicate isNotZero{};
  Value* derivative = nullptr;
  if (careful == nullptr ||
      !match(choice.getCondition(), m_FCmp(isNaN, m_Specific(product), m_AnyZeroFP())) ||
      !match(careful,
             m_Select(m_FCmp(isNotZero, m_Value(derivative), m_AnyZeroFP()),
                      m_c_FAdd(m_Specific(product), m_Deferred(derivative)), m_AnyZeroFP())) ||
      !match(product, m_c_FMul(m_Specific(derivative), m_Value())) || isNaN != FCmpInst::FCMP_UNO ||
      isNotZero != FCmpInst::FCMP_UNE || !cast<FPMathOperator>(product)->hasNoSignedZeros()) {
    return;
  }
  choice.setCondition(careful->getCondition());
  choice.setTrueValue(product);
  choice.setFalseValue(careful->getFalseValue());
  choice.setMetadata(LLVMContext::MD_prof, nullptr);
}

struct AfterVectorising : PassInfoMixin<AfterVectorising> {
  static PreservedAnalyses run(Function& function, FunctionAnalysisManager& /*analyses*/) {
    if (!function.hasFnAttribute(kTwinAttribute)) return PreservedAnalyses::all();
    for (SelectInst* choice : all<SelectInst>(function)) {
      if (choice->getType()->isVectorTy()) dropNaNTest(*choice);
    }
    return PreservedAnalyses::none();
  }
};

}  // namespace

void helpVectoriseTwins(PassBuilder& builder) {
  builder.registerVectorizerStartEPCallback(
      [](FunctionPassManager& passes, OptimizationLevel) { passes.addPass(BeforeVectorising()); });
  builder.registerOptimizerLastEPCallback([](ModulePassManager& passes, OptimizationLevel) {
    passes.addPass(createModuleToFunctionPassAdaptor(AfterVectorising()));
  });
}

}  // namespace revenant::transform
