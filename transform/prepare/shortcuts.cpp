#include "prepare/shortcuts.hpp"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/Support/Regex.h>

#include <algorithm>
#include <array>

#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;
using Side = function_ref<bool(const Use&)>;

constexpr StringLiteral kMark = "revenant.shortcut.";
constexpr unsigned kDeepestCall = 2;

bool isMultiplyAdd(const Instruction& step) {
  return match(&step, m_Intrinsic<Intrinsic::fmuladd>()) ||
         match(&step, m_Intrinsic<Intrinsic::fma>());
}

// As `a[i][k]` is twice, even where a store between might have changed `a[i]`.
bool isSpelledAlike(const Value* a, const Value* b, unsigned depth = 8) {
  if (a == b) return true;
  if (depth == 0 || !isa<LoadInst, GetElementPtrInst, CastInst, BinaryOperator>(a) ||
      !isa<Instruction>(b) || !cast<Instruction>(a)->isSameOperationAs(cast<Instruction>(b)))
    return false;
  return std::ranges::equal(
      cast<User>(a)->operands(), cast<User>(b)->operands(),
      [&](const Use& x, const Use& y) { return isSpelledAlike(x, y, depth - 1); });
}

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

SmallVector<Value*> termsOf(Value& number) {
  auto* sum = dyn_cast<Instruction>(&number);
  if (sum != nullptr && isMultiplyAdd(*sum)) return {sum->getOperand(2)};
  if (!match(&number, m_CombineOr(m_FAdd(m_Value(), m_Value()), m_FSub(m_Value(), m_Value()))))
    return {};
  return {sum->getOperand(0), sum->getOperand(1)};
}

// Theirs are known by name, and some have been mended.
bool isInKnownLibrary(const Instruction& test) {
  const StringRef file = test.getDebugLoc() ? test.getDebugLoc()->getFilename() : "";
  static const Regex known("Eigen/src/(Eigenvalues|Householder|Jacobi|SVD)/|/include/c[+][+]/");
  return known.match(file);
}

}  // namespace

void markShortcut(IRBuilderBase& builder, Value* number, Value* isTaken, Author author) {
  std::string name = kMark.str();
  raw_string_ostream(name) << *number->getType();
  CallInst* mark = callRuntime(
      builder, name, {number, isTaken, builder.getInt8(static_cast<std::uint8_t>(author))});
  mark->getCalledFunction()->addFnAttr("call-inline-cost", "0");
  // So that simplifying keeps it.
  mark->getCalledFunction()->setOnlyAccessesInaccessibleMemory();
  mark->addFnAttr(Attribute::NoMerge);
}

std::optional<Shortcut> shortcutOf(const Instruction& mark) {
  if (!calleeName(&mark).starts_with(kMark)) return std::nullopt;
  return Shortcut{mark.getOperand(0), mark.getOperand(1),
                  static_cast<Author>(cast<ConstantInt>(mark.getOperand(2))->getZExtValue())};
}

double Shortcut::tolerance() const {
  // All of a library's are named by the user's one line, whatever their units.
  if (author == Author::Library) return 0;
  if (author == Author::Decomposition) return 1e-9;
  // A slope lags its value: where Newton's residual is zero, its slope is the root of a rounding.
  return number->getType()->isFloatTy() ? 3e-3 : 1e-5;
}

Refusal Shortcut::refusal() const {
  if (author == Author::User) {
    return {
        "a test that skips a term",
        "a number is exactly 0 or 1, so the work on it is skipped, but it changes with the inputs",
        "remove the test, or decide by the structure and not by the value; or call "
        "stop_gradient on that number if it does not count"};
  }
  if (author == Author::Decomposition) {
    return {
        "a repeated eigenvalue or singular value",
        "the inputs split it, so its vectors have no derivative; nor has a defective eigenvalue, "
        "or a vector "
        "on the long side of a singular value of zero",
        "move the point a little; or ask only for the values, as EigenvaluesOnly does; or give the "
        "function of the matrix a rule"};
  }
  return {"a library's special case",
          "the library skips work where a number is exactly zero, such as a right side or an entry "
          "off the diagonal, and that zero changes with the inputs",
          "move the point a little; for a linear system, use an LU or Cholesky factorisation, or "
          "revenant::linear_solve; or call stop_gradient on that number if it does not count"};
}

void markSkippedTerms(Function& copy) {
  std::optional<DominatorTree> dominators;
  for (FCmpInst* test : all<FCmpInst>(copy)) {
    Value* number = test->getOperand(0);
    // A factor of 1 is skipped as a term of 0 is.
    if (!test->isEquality() || !match(test->getOperand(1), m_CombineOr(m_AnyZeroFP(), m_FPOne())) ||
        !isa<Instruction, Argument>(number) || !number->getType()->isFloatingPointTy() ||
        isInKnownLibrary(*test))
      continue;
    if (!dominators) dominators.emplace(copy);
    const bool holdsAtZero =
        is_contained({FCmpInst::FCMP_OEQ, FCmpInst::FCMP_UEQ}, test->getPredicate());
    // `a != 0 && b` and `a == 0 || b` decide as the test does, where b lets them.
    SmallVector<std::pair<Instruction*, Value*>> conditions{{test, nullptr}};
    for (User* user : test->users()) {
      Value* other = nullptr;
      if (holdsAtZero ? match(user, m_c_LogicalOr(m_Specific(test), m_Value(other)))
                      : match(user, m_c_LogicalAnd(m_Specific(test), m_Value(other))))
        conditions.emplace_back(cast<Instruction>(user), other);
    }
    for (const auto& [condition, other] : conditions) {
      const auto users = condition->users();
      const auto decision = find_if(users, [&](const User* user) {
        return user->getOperand(0) == condition &&
               decidesTerm(cast<Instruction>(*user), holdsAtZero ? 1 : 0, *number, *dominators);
      });
      if (decision == users.end()) continue;
      IRBuilder<> builder(cast<Instruction>(*decision));
      builder.SetCurrentDebugLocation(
          test->getDebugLoc() ? test->getDebugLoc() : cast<Instruction>(*decision)->getDebugLoc());
      Value* isTaken = holdsAtZero ? test : builder.CreateNot(test);
      if (other != nullptr) {
        Value* lets = builder.CreateFreeze(other);
        isTaken = builder.CreateAnd(isTaken, holdsAtZero ? builder.CreateNot(lets) : lets);
      }
      // The terms of a sum say how large its slope's noise can be.
      for (Value* term : termsOf(*number))
        markShortcut(builder, term, builder.getFalse(), Author::User);
      markShortcut(builder, number, isTaken, Author::User);
    }
  }
  // From here on, one must keep no loop from being planned.
  for (CallBase* call : all<CallBase>(copy)) {
    if (shortcutOf(*call)) call->setDoesNotAccessMemory();
  }
}

}  // namespace revenant::transform
