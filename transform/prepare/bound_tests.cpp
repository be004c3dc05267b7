#include "prepare/bound_tests.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/Regex.h>

#include "prepare/measures.hpp"
#include "prepare/shortcuts.hpp"
#include "prepare/zero_tests.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

constexpr StringLiteral kSettled = "revenant.settled";
constexpr double kLargestTolerance = 1.1e-3;

// As in `epsilon * fabs(x)`, which has a measure's form too.
bool isRelativeBound(Value* number) {
  return isAtMost(*factorOf(number), largestTolerance(*number->getType())).value_or(false);
}

}  // namespace

bool BoundTest::guards(const Loop& loop, const DominatorTree& dominators,
                       const LoopInfo& loops) const {
  return loops.getLoopFor(branch->getParent()) == loop.getParentLoop() &&
         dominators.dominates(comparison, branch) &&
         dominators.dominates(BasicBlockEdge(branch->getParent(), other), loop.getHeader());
}

bool isWatched(const DILocation* line) {
  static const Regex known("Eigen/src/|/include/c[+][+]/|/include/revenant/");
  static const Regex watched("/src/(Iterative|SpecialFunctions/|Core/Fuzzy)");
  const StringRef file = line != nullptr ? line->getFilename() : "";
  return !known.match(file) || watched.match(file);
}

bool mayTestBound(const FCmpInst& comparison) {
  return comparison.getType()->isIntegerTy() &&
         !is_contained({FCmpInst::FCMP_FALSE, FCmpInst::FCMP_ORD},
                       comparison.getOrderedPredicate()) &&
         isWatched(lineOf(comparison));
}

const DILocation* askerOf(const DILocation* line) {
  static const Regex files("/include/c[+][+]/");
  static const Regex answers(
      "^(operator([!=]=|[(][)])|__eq|_S_fp_cmp|__fp_weak_ordering|fpclassify|is(normal|nan|finite|"
      "inf|lessgreater))");
  while (line != nullptr && line->getInlinedAt() != nullptr && files.match(line->getFilename()) &&
         answers.match(line->getScope()->getSubprogram()->getName()))
    line = line->getInlinedAt();
  return line;
}

DebugLoc lineOf(const Instruction& step) {
  if (step.getDebugLoc()) return step.getDebugLoc();
  for (const User* user : step.users()) {
    if (const DebugLoc& line = cast<Instruction>(user)->getDebugLoc()) return line;
  }
  return step.getParent()->getTerminator()->getDebugLoc();
}

SmallVector<BoundTest> findBoundTests(Function& copy, const DominatorTree& dominators) {
  SmallVector<BoundTest> found;
  for (FCmpInst* comparison : all<FCmpInst>(copy)) {
    if (!dominators.isReachableFromEntry(comparison->getParent()) || !mayTestBound(*comparison))
      continue;
    const auto predicate = comparison->getOrderedPredicate();
    const bool isLess = is_contained({FCmpInst::FCMP_OLT, FCmpInst::FCMP_OLE}, predicate);
    for (const unsigned k : {0, 1}) {
      Value* size = comparison->getOperand(k);
      Value* bound = comparison->getOperand(1 - k);
      const bool isExact = comparison->isEquality();
      if (!isa<Instruction>(size) || (isRelativeBound(size) && Measure::mayBe(*bound)) ||
          !(isExact ? match(bound, m_AnyZeroFP())
                    : isAtMost(*bound, kLargestTolerance).value_or(true)))
        continue;
      const bool holds = isExact ? predicate == FCmpInst::FCMP_OEQ : isLess == (k == 0);
      for (const Steered& each : branchesOn(*comparison, holds, dominators))
        found.push_back({each, comparison, size, bound, holds});
    }
  }
  return found;
}

Value* emitIdleTest(IRBuilderBase& builder, Value* size, Value* bound, Constant* favoured,
                    Value* condition) {
  Value* never = builder.CreateAnd(builder.CreateFCmpOLE(size, bound), builder.getFalse());
  return builder.CreateSelect(never, favoured, condition);
}

Value* emitTolerance(IRBuilderBase& builder, Value* bound, unsigned depth) {
  constexpr unsigned kDeepest = 3;
  auto* step = dyn_cast<Instruction>(bound);
  const auto of = [&](unsigned k) {
    return emitTolerance(builder, step->getOperand(k), depth + 1);
  };
  if (step != nullptr && depth < kDeepest) {
    if (step->getOpcode() == Instruction::FMul) return builder.CreateFMul(of(0), of(1));
    if (isMultiplyAdd(*step)) return builder.CreateFAdd(builder.CreateFMul(of(0), of(1)), of(2));
  }
  return builder.CreateMinNum(emitConstant(builder, bound),
                              ConstantFP::get(builder.getDoubleTy(), 1));
}

Value* emitIsTolerance(IRBuilderBase& builder, Value* tolerance) {
  Value* isSmall =
      builder.CreateFCmpOLE(tolerance, ConstantFP::get(tolerance->getType(), kLargestTolerance));
  if (auto* test = dyn_cast<FCmpInst>(isSmall)) settle(*test);
  return isSmall;
}

std::optional<bool> isAtMost(const Value& number, double limit) {
  const auto* constant = dyn_cast<ConstantFP>(&number);
  if (constant == nullptr) return std::nullopt;
  return constant->getValue() <=
         cast<ConstantFP>(ConstantFP::get(number.getType(), limit))->getValue();
}

void settle(FCmpInst& comparison) {
  comparison.setMetadata(kSettled, MDNode::get(comparison.getContext(), {}));
}

bool isSettled(const FCmpInst& comparison) { return comparison.hasMetadata(kSettled); }

}  // namespace revenant::transform
