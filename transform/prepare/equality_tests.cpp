#include "prepare/equality_tests.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/Regex.h>

#include <algorithm>
#include <array>

#include "prepare/bands.hpp"
#include "prepare/bound_tests.hpp"
#include "prepare/clamps.hpp"
#include "prepare/crossings.hpp"
#include "prepare/directions.hpp"
#include "prepare/keys.hpp"
#include "prepare/kinks.hpp"
#include "prepare/knots.hpp"
#include "prepare/levels.hpp"
#include "prepare/looks.hpp"
#include "prepare/parallels.hpp"
#include "prepare/patches.hpp"
#include "prepare/patterns.hpp"
#include "prepare/ratios.hpp"
#include "prepare/roundings.hpp"
#include "prepare/shared_edges.hpp"
#include "prepare/shortcuts.hpp"
#include "prepare/signed_roots.hpp"
#include "prepare/special_cases.hpp"
#include "prepare/spreads.hpp"
#include "prepare/third_cases.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;
using Side = function_ref<bool(const Use&)>;

constexpr unsigned kDeepestCall = 2;

// The number, wherever it is loaded again, and its products with other numbers.
SetVector<const Value*> multiplesOf(const Value& number, Side isSkipped) {
  SetVector<const Value*> multiples;
  multiples.insert(&number);
  if (const auto* load = dyn_cast<LoadInst>(&number)) {
    for (const Instruction& again : instructions(*load->getFunction())) {
      if (isa<LoadInst>(again) && isSpelledAlike(&again, load) && isSkipped(again.getOperandUse(0)))
        multiples.insert(&again);
    }
  }
  for (const Value* each : growing(multiples)) {
    for (const Use& use : each->uses()) {
      const auto& user = cast<Instruction>(*use.getUser());
      const unsigned opcode = user.getOpcode();
      if (is_contained<unsigned>(
              {Instruction::FMul, Instruction::FNeg, Instruction::FPExt, Instruction::FPTrunc},
              opcode) ||
          (opcode == Instruction::FDiv && use.getOperandNo() == 0))
        multiples.insert(&user);
    }
  }
  return multiples;
}

// Whether a multiple is a product of two others, or a multiple of such.
bool isHigherPower(const Value& multiple, const SetVector<const Value*>& multiples) {
  const auto* step = dyn_cast<Instruction>(&multiple);
  if (step == nullptr || step == multiples.front()) return false;
  const auto isMultiple = [&](const Value* each) { return multiples.contains(each); };
  const auto factors = to_vector(make_filter_range(step->operand_values(), isMultiple));
  return factors.size() > 1 || (factors.size() == 1 && isHigherPower(*factors[0], multiples));
}

// What the skipped side does with the number. One that divides by it, or takes a function of it,
// guards a singularity and may well be right. So may any, if the other side uses the number too.
enum class Role : std::uint8_t { None, Term, Other };

Role roleOf(const Value& number, Side isSkipped, Side isInstead, unsigned depth = 0) {
  const SetVector<const Value*> multiples = multiplesOf(number, isSkipped);
  const auto ofOne = [&](const Use& use) {
    const auto& user = cast<Instruction>(*use.getUser());
    if (isa<FCmpInst>(user) || shortcutOf(user)) return Role::None;
    if (isInstead(use)) return Role::Other;
    if (!isSkipped(use)) return Role::None;
    if (user.getOpcode() == Instruction::FDiv && use.getOperandNo() == 1) return Role::Other;
    if (const auto* call = dyn_cast<CallBase>(&user); call != nullptr && !isMultiplyAdd(user)) {
      if (depth == kDeepestCall || effectOf(*call).kind != Effect::Body) return Role::Other;
      return roleOf(
          *call->getCalledFunction()->getArg(use.getOperandNo()), [](const Use&) { return true; },
          [](const Use&) { return false; }, depth + 1);
    }
    const bool isSquared = isMultiplyAdd(user) && use.getOperandNo() < 2 &&
                           multiples.contains(user.getOperand(1 - use.getOperandNo()));
    // Choosing the number itself, or else some default, is a jump.
    const bool isChosen = use == &number && isa<PHINode, SelectInst>(user);
    return multiples.contains(&user) || isSquared || isChosen || isHigherPower(*use, multiples)
               ? Role::None
               : Role::Term;
  };
  Role found = Role::None;
  for (const Value* multiple : multiples) {
    for (const Use& use : multiple->uses()) found = std::max(found, ofOne(use));
  }
  return found;
}

// The arithmetic of its block that an arm is computed by.
SetVector<const Value*> sourcesOf(const Value* arm, const SelectInst& choice) {
  SetVector<const Value*> sources;
  sources.insert(arm);
  for (const Value* each : growing(sources)) {
    const auto* step = dyn_cast<Instruction>(each);
    if (step != nullptr && step->getParent() == choice.getParent() && !isa<PHINode, LoadInst>(step))
      sources.insert(step->value_op_begin(), step->value_op_end());
  }
  return sources;
}

// `side` is the successor, or the arm, that is skipped where the number is zero.
bool decidesTerm(const Instruction& decision, unsigned side, const Value& number,
                 const DominatorTree& dominators) {
  if (const auto* choice = dyn_cast<SelectInst>(&decision)) {
    if (!choice->getType()->isFloatingPointTy()) return false;
    const std::array arms{sourcesOf(choice->getTrueValue(), *choice),
                          sourcesOf(choice->getFalseValue(), *choice)};
    const auto feeds = [&](unsigned arm) {
      return [&, arm](const Use& use) {
        if (use.getUser() == choice) return use.getOperandNo() == 1 + arm;
        return arms[arm].contains(use.getUser()) && !arms[1 - arm].contains(use.getUser());
      };
    };
    return roleOf(number, feeds(side), feeds(1 - side)) == Role::Term;
  }
  const auto* branch = dyn_cast<BranchInst>(&decision);
  if (branch == nullptr) return false;
  const auto follows = [&](unsigned successor) {
    return [&, edge = BasicBlockEdge(branch->getParent(), branch->getSuccessor(successor))](
               const Use& use) { return dominators.dominates(edge, use); };
  };
  return roleOf(number, follows(side), follows(1 - side)) == Role::Term;
}

// As in `if (fabs(a[k]) < tiny) a[k] = 0`.
bool clearsNumber(const ZeroTest& test, const Instruction& decision) {
  return isa<BranchInst>(decision) && isa<LoadInst>(test.a) && match(test.b, m_AnyZeroFP()) &&
         any_of(*decision.getSuccessor(test.equalSide()), [&](const Instruction& step) {
           return match(&step, m_Store(m_AnyZeroFP(), m_Value())) &&
                  isSpelledAlike(step.getOperand(1), getLoadStorePointerOperand(test.a));
         });
}

// Their shortcuts are known by name, and some have been mended.
bool isInEigensSolver(const Instruction& step) {
  static const Regex solvers("Eigen/src/(Eigenvalues|Householder|Jacobi|SVD)/");
  const DILocation* line = askerOf(step.getDebugLoc());
  return line != nullptr && solvers.match(line->getFilename());
}

// So are libstdc++'s.
bool isInKnownLibrary(const Instruction& test) {
  const DILocation* line = askerOf(test.getDebugLoc());
  return isInEigensSolver(test) ||
         (line != nullptr && line->getFilename().contains("/include/c++/"));
}

// A standard algorithm, valarray, variant or tuple compares on its caller's behalf. GoogleTest only
// checks.
bool isUsersTest(const FCmpInst& test) {
  static const Regex algorithms(
      "/bits/((stl|ranges)_algo(base)?[.]h$|valarray_)|/(variant|tuple)$");
  const DILocation* line = askerOf(lineOf(test));
  if (line != nullptr && line->getFilename().contains("/include/gtest/")) return false;
  return isWatched(line) || (test.isEquality() && (algorithms.match(line->getFilename()) ||
                                                   algorithms.match(lineOf(test)->getFilename())));
}

// No change of the inputs moves a number away from one that stands for infinity.
bool isOfSentinel(const ZeroTest& test) {
  const APFloat* constant = nullptr;
  return match(test.b, m_APFloat(constant)) && ilogb(*constant) >= 64;
}

struct Decision {
  Instruction* choice;
  // The rest of a condition such as `a != b && other`.
  Value* other = nullptr;
  // What that must be for the equal side to be taken because of the test.
  bool otherHolds = false;
};

SmallVector<Decision> decisionsOf(const ZeroTest& test) {
  SmallVector<Decision> conditions{{test.comparison}};
  const auto itself = m_Specific(test.comparison);
  for (User* user : test.comparison->users()) {
    Value* other = nullptr;
    const bool isBoth = match(user, m_c_LogicalAnd(itself, m_Value(other)));
    if (isBoth || match(user, m_c_LogicalOr(itself, m_Value(other))))
      conditions.push_back({cast<Instruction>(user), other, isBoth});
  }
  SmallVector<Decision> decisions;
  for (const Decision& condition : conditions) {
    for (User* user : condition.choice->users()) {
      if (isa<SelectInst, BranchInst>(user) && user->getOperand(0) == condition.choice)
        decisions.push_back({cast<Instruction>(user), condition.other, condition.otherHolds});
    }
  }
  return decisions;
}

class Finder {
 public:
  explicit Finder(Structure& structure) : structure_(structure) {}

  void visit(const ZeroTest& test) {
    if (isOfSentinel(test)) return;
    if (keepsPattern(test)) return markTerm(test, {test.comparison->getNextNode()});
    if (isInKnownLibrary(*test.comparison)) return markIfUsers(test, {});
    if (markKnownSpecialCase(test, structure_)) return;
    SmallPtrSet<Value*, 2> marked;
    SmallVector<Instruction*> tried;
    for (const Decision& each : decisionsOf(test)) {
      if (marked.contains(each.other)) continue;
      if (skipsTerm(test, *each.choice)) {
        markTerm(test, each);
        marked.insert(each.other);
      } else if (markPatch(test, *each.choice, structure_)) {
        tried.push_back(each.choice);
      }
    }
    if (marked.empty()) markIfUsers(test, tried);
  }

 private:
  void markIfUsers(const ZeroTest& test, ArrayRef<Instruction*> tried) {
    if (isUsersTest(*test.comparison)) markSpecialCase(test, tried, structure_);
  }

  bool skipsTerm(const ZeroTest& test, const Instruction& decision) {
    const unsigned skipped = test.unequalSide();
    // A norm has no slope to judge.
    if (!test.components.empty()) return false;
    // A factor of 1 is skipped as a term of 0 is.
    if (!match(test.b, m_CombineOr(m_AnyZeroFP(), m_FPOne()))) return false;
    return decidesTerm(decision, skipped, *test.a, structure_.dominators) ||
           clearsNumber(test, decision) ||
           (match(test.b, m_AnyZeroFP()) && makesPattern(test, decision, structure_));
  }

  static void markTerm(const ZeroTest& test, const Decision& decision) {
    IRBuilder<> builder(decision.choice);
    builder.SetCurrentDebugLocation(lineOf(*test.comparison));
    Value* counts = builder.getTrue();
    if (decision.other != nullptr) {
      Value* lets = builder.CreateFreeze(decision.other);
      counts = decision.otherHolds ? lets : builder.CreateNot(lets);
    }
    Value* isTaken = builder.CreateAnd(test.emitIsEqual(builder), counts);
    if (test.tolerance != nullptr)
      isTaken = builder.CreateAnd(isTaken, test.emitHasVanished(builder));
    markResidue(builder, test.a, test.emitResidueAllowance(builder), counts);
    for (Value* term : termsOf(*test.a))
      markShortcut(builder, term, builder.getFalse(), ShortcutKind::Term);
    markShortcut(builder, test.a, isTaken, ShortcutKind::Term);
  }

  Structure& structure_;
};

}  // namespace

void markEqualityTests(Function& copy) {
  const auto mayTest = [](const Instruction& step) {
    return isa<FCmpInst, CallBase>(step) || step.getOpcode() == Instruction::FDiv;
  };
  if (none_of(instructions(copy), mayTest)) return;
  markFoundKeys(copy);
  const auto threeWay = findThreeWayTests(copy);
  Structure structure(copy);
  MapVector<FCmpInst*, ZeroTest> found;
  SmallVector<ZeroTest, 0> wide;
  const auto add = [&](const ZeroTest& test) {
    if (test.isWide()) return wide.push_back(test);
    found.try_emplace(test.comparison, test);
  };
  for (FCmpInst* comparison : all<FCmpInst>(copy)) {
    const std::optional<ZeroTest> test =
        threeWay.contains(comparison) ? ZeroTest::ofTie(*comparison) : ZeroTest::of(*comparison);
    if (test && !isSettled(*comparison)) add(*test);
  }
  for_each(findBands(copy, structure.dominators), add);
  const SmallVector<ZeroTest, 0> spreads = findSpreads(copy, structure.dominators);
  const SmallVector<Direction, 0> directions = findDirections(copy, structure);
  const SmallVector<Ratio, 0> ratios =
      findRatios(copy, to_vector<0>(make_second_range(found)), directions, structure);
  const SmallVector<Instruction*> hues = findContestsOfHues(copy, structure.dominators);
  const Knots knots(copy, structure.loops);
  for (FCmpInst* comparison : all<FCmpInst>(copy)) {
    if (const auto test = knots.testOf(*comparison)) found.try_emplace(comparison, *test);
  }
  knots.markRanges();
  SmallVector<SharedEdge> edges = findSharedEdges(copy, structure.loops);
  append_range(edges, findCrossings(copy, structure.dominators, structure.loops));
  append_range(edges, Levels(copy, structure.loops, knots).findClashes());
  append_range(edges, Rows(copy, structure.dominators, structure.loops).clashes());
  const auto tests = to_vector<0>(make_second_range(found));
  markCeilings(copy);
  markReplacedQuotients(copy);
  for (const ZeroTest& test : tests) Finder(structure).visit(test);
  for (const ZeroTest& test : wide) {
    if (found.contains(test.comparison) || isInKnownLibrary(*test.comparison)) continue;
    for (const Decision& each : decisionsOf(test)) markPatch(test, *each.choice, structure);
  }
  markParallels(copy, structure);
  for (const ZeroTest& test : spreads) markSpecialCase(test, {}, structure);
  // Last, since their sums would look like the program's own work.
  markLooksForAny(tests, structure);
  for (const Direction& direction : directions) {
    if (!isInEigensSolver(*direction.guard.step)) direction.mark(structure.loops);
  }
  for (const Ratio& ratio : ratios) ratio.mark();
  for (Instruction* contest : hues) markContestOfHue(*contest);
  for (const SharedEdge& edge : edges) mark(edge);
  markPatchedAngles(copy, structure.dominators);
  markSignedRoots(copy, structure.dominators);
  markThirdCases(copy, structure.dominators);
}

}  // namespace revenant::transform
