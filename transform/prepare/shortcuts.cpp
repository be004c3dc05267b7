#include "prepare/shortcuts.hpp"

#include <algorithm>

#include "prepare/bound_tests.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

constexpr StringLiteral kMark = "revenant.shortcut.";

struct IsNegative {
  static bool isValue(const APFloat& number) { return number.isNegative(); }
};

// Two variables of a loop are alike if they start alike, and step alike when `assumed` to be so.
bool areAlike(const Value* a, const Value* b, std::pair<const Value*, const Value*> assumed,
              unsigned depth) {
  if (a == b || assumed == std::pair{a, b}) return true;
  const bool givesAddress = isa<CallInst, PHINode>(a) && a->getType()->isPointerTy();
  if (depth == 0 ||
      !(isa<LoadInst, GetElementPtrInst, CastInst, BinaryOperator>(a) || givesAddress) ||
      !isa<Instruction>(b) || !cast<Instruction>(a)->isSameOperationAs(cast<Instruction>(b)))
    return false;
  if (const auto* phi = dyn_cast<PHINode>(a)) {
    if (!std::ranges::equal(phi->blocks(), cast<PHINode>(b)->blocks())) return false;
    assumed = {a, b};
  }
  return std::ranges::equal(
      cast<User>(a)->operands(), cast<User>(b)->operands(),
      [&](const Use& x, const Use& y) { return areAlike(x, y, assumed, depth - 1); });
}

}  // namespace

CallInst& markShortcut(IRBuilderBase& builder, Value* number, Value* isTaken, ShortcutKind kind,
                       Value* allowance) {
  if (allowance == nullptr) allowance = ConstantFP::getZero(builder.getDoubleTy());
  std::string name = kMark.str();
  raw_string_ostream(name) << *number->getType();
  CallInst* mark =
      callRuntime(builder, name,
                  {number, isTaken, builder.getInt8(static_cast<std::uint8_t>(kind)), allowance});
  mark->getCalledFunction()->addFnAttr("call-inline-cost", "0");
  // So that simplifying keeps it.
  mark->getCalledFunction()->setOnlyAccessesInaccessibleMemory();
  mark->addFnAttr(Attribute::NoMerge);
  return *mark;
}

void markResidue(IRBuilderBase& builder, Value* number, Value* allowance, Value* counts) {
  if (allowance == nullptr) return;
  Value* none = Constant::getNullValue(allowance->getType());
  allowance = builder.CreateSelect(counts, allowance, none);
  markShortcut(builder, number, builder.CreateAnd(builder.CreateFCmpOGT(allowance, none), counts),
               ShortcutKind::Residue, allowance);
}

void sealShortcuts(Function& copy) {
  for (CallBase* call : all<CallBase>(copy)) {
    if (shortcutOf(*call)) call->setDoesNotAccessMemory();
  }
}

std::optional<Shortcut> shortcutOf(const Instruction& mark) {
  if (!calleeName(&mark).starts_with(kMark)) return std::nullopt;
  const auto kind =
      static_cast<ShortcutKind>(cast<ConstantInt>(mark.getOperand(2))->getZExtValue());
  Shortcut shortcut{mark.getOperand(0), mark.getOperand(1), mark.getOperand(3), kind,
                    mark.getDebugLoc()};
  if (kind == ShortcutKind::Ratio) {
    shortcut.divisor =
        std::exchange(shortcut.allowance, ConstantFP::getZero(shortcut.allowance->getType()));
  }
  return shortcut;
}

bool Shortcut::isTiedToIteration() const {
  return is_contained({ShortcutKind::Iteration, ShortcutKind::Series, ShortcutKind::IdleSolve,
                       ShortcutKind::IdleStart, ShortcutKind::IdleLoop},
                      kind);
}

StringRef Shortcut::trial() const {
  if (kind == ShortcutKind::StepSize) return "step_size";
  if (kind == ShortcutKind::Cancellation) return "cancellation";
  if (kind != ShortcutKind::SelfPair) return "";
  return number->getType()->isFloatTy() ? "gap_of_floats" : "gap";
}

double Shortcut::tolerance() const {
  // All of a library's are named by the user's one line, whatever their units.
  if (kind == ShortcutKind::Library) return 0;
  // What it compares may be a product that shrinks with the interval.
  if (kind == ShortcutKind::Bisection) return 0;
  if (kind == ShortcutKind::Decomposition) return 1e-9;
  // The guess may come from an earlier solve, whose slope is the root of its tolerance behind.
  if (is_contained({ShortcutKind::Iteration, ShortcutKind::IdleSolve, ShortcutKind::Step,
                    ShortcutKind::Search},
                   kind))
    return 1e-3;
  // A slope lags its value: where Newton's residual is zero, its slope is the root of a rounding.
  return number->getType()->isFloatTy() ? 3e-3 : 1e-5;
}

Refusal Shortcut::refusal() const {
  // Its user cannot change a test that was found in a header.
  const DILocation* test = askerOf(line);
  const bool isInLibrary = kind <= ShortcutKind::Patch && test != nullptr && isLibraryFile(*test);
  switch (isInLibrary ? ShortcutKind::Library : kind) {
    case ShortcutKind::Term:
    case ShortcutKind::AllZero:
      return {"a test that skips a term",
              "a number is exactly 0 or 1, so the work on it is skipped, but it changes with the "
              "inputs",
              "remove the test, or decide by the structure and not by the value; or call "
              "stop_gradient on that number if it does not count"};
    case ShortcutKind::Patch:
      return {
          "a test that patches a formula",
          "two numbers are equal, and the branch for that has the formula's value but not its "
          "slope",
          "give that branch its term of first order, as in x == 0 ? 1 + x / 2 : expm1(x) / x; or "
          "call stop_gradient on that number if it does not count"};
    case ShortcutKind::Iteration:
      return {"an iteration that ends before its slopes have converged",
              "its first guess is right or nearly so, or its error has vanished at once, but that "
              "does not hold for other inputs",
              "start from another guess, or use revenant::linear_solve or revenant::fixed_point; "
              "or, if it has taken a step of Newton's method, call stop_gradient on what it tests"};
    case ShortcutKind::IdleSolve:
      return {"an iteration that ends before its slopes have converged",
              "it starts from its solution, so its energy does not change, but that does not hold "
              "for other inputs",
              "start from another guess, or use revenant::linear_solve or revenant::fixed_point"};
    case ShortcutKind::IdleStart:
      return {
          "an iteration that ends before its slopes have converged",
          "its measure is zero at once, and is made in a function that is too large to see "
          "whether that holds for other inputs",
          "start from another guess, or compute the measure in a smaller function that the loop "
          "calls; or call stop_gradient on what it tests, if no input moves the solution"};
    case ShortcutKind::IdleLoop:
      return {
          "an iteration that ends before its slopes have converged",
          "it is at rest or at its solution throughout the run, and what it tests does not show "
          "whether that holds for other inputs",
          "start from another guess, or use revenant::linear_solve or revenant::fixed_point; "
          "or call stop_gradient on what it tests, if no input moves the solution"};
    case ShortcutKind::Interval:
      return {"an interpolation from floor to ceil",
              "the number is whole, so both are the same point and there is no slope between them",
              "interpolate from floor(x) to floor(x) + 1, or move the point a little"};
    case ShortcutKind::Direction:
      return {"the direction of a vector of zero",
              "it changes with the inputs, but neither its direction nor its length has a slope "
              "there, and so nor has their product",
              "scale the vector itself, as in v * (n < 1e-8 ? 1 : sin(n) / n); or move the point a "
              "little; or call stop_gradient on the vector if its direction does not count"};
    case ShortcutKind::Ratio:
      return {"a guarded ratio of 0 / 0",
              "the inputs move it, but it has no slope there, and so nor has its product with the "
              "divisor",
              "use the numerator itself in place of that product; or move the point a little; or "
              "call stop_gradient on the divisor if the ratio does not count there"};
    case ShortcutKind::Hue:
      return {"a hue at the edge of a sector",
              "two of its three numbers are equal, and their spread and the sector may each take "
              "another side",
              "move the point a little"};
    case ShortcutKind::SignedRoot:
      return {"a root that is given a sign",
              "both are zero and change with the inputs, but neither has a slope there",
              "compute the signed number directly near zero, as in b / (2 * sqrt(r + a)) for "
              "copysign(sqrt(r - a), b) / 2; or move the point a little"};
    case ShortcutKind::SharedEdge:
      return {"a weight at the edge of a cell",
              "a point lies exactly on a knot, or two edges meet, so the cells on both sides may "
              "each leave the slope to the other",
              "move the point a little; or find the cell once, and weigh by w and 1 - w"};
    case ShortcutKind::End:
      return {"a last step that is not cut",
              "a full step lands on the end, but the inputs move them apart",
              "cut it also where it nearly lands there, as in if (t + h > end - 1e-9) h = end - t"};
    case ShortcutKind::Key:
      return {"a key that is found among those kept",
              "it equals one that is there, but the inputs move them apart, so what is kept for "
              "that one has the wrong slope",
              "compute the value anew, or look it up by an index, or clear the cache first; or "
              "call stop_gradient on the key "
              "if it does not count"};
    case ShortcutKind::Hash:
      return {"a hash that is used as a key",
              "what is kept for it may have been made for an equal number with another slope",
              "use the numbers themselves as the key; or call stop_gradient on what is hashed, if "
              "nothing that is kept for it depends on the inputs"};
    case ShortcutKind::FineRounding:
      return {"a fine rounding",
              "it keeps six digits or more of a number that changes with the inputs, as fixed "
              "point does, but what is made of it has no slope",
              "keep the number unrounded; or round stop_gradient(x), and add x - stop_gradient(x) "
              "if it should have the slope of x"};
    case ShortcutKind::Residue:
      return {"a test that takes a number for zero",
              "it is no larger than rounding, but changes with the inputs, and what is done in "
              "that case drops its slope",
              "move the point a little, or remove the test; or call stop_gradient on that number "
              "if it does not count"};
    case ShortcutKind::SpecialCase:
      return {"a special case",
              "a number is exactly whole, or equal to another, though the inputs move it away, and "
              "what is done in that case may lack the general one's slope",
              "move the point a little, or remove the test; or call stop_gradient on that number "
              "if it does not count"};
    case ShortcutKind::Step:
      return {"an adaptive step whose error is zero",
              "the solution is at rest, or the integrand is flat, so the step is too long for its "
              "slopes",
              "move the point a little, or limit the length of the steps"};
    case ShortcutKind::StepSize:
      return {
          "the size of an adaptive step",
          "it changes so fast with the inputs that the derivative is that of the solver's "
          "error, and not of the solution",
          "pass the error through stop_gradient, or declare the function that gives its norm "
          "or its root with REVENANT_PASSIVE; then see that a tighter tolerance gives the same"};
    case ShortcutKind::SelfPair:
      return {"a quotient by a distance of zero",
              "two points are at one place and the inputs move them apart, so its slope is that of "
              "its floor, and rounds all others away",
              "move the points apart, or raise the floor"};
    case ShortcutKind::Cancellation:
      return {"a quotient that is nearly 0 / 0",
              "its value may still be good, but rounding has swamped its slope",
              "use its series near the limit, as in fabs(x) < 1e-4 ? 1 + x / 2 + x * x / 6 : "
              "expm1(x) / x"};
    case ShortcutKind::Bisection:
      return {
          "a bisection", "its root changes with the inputs, but is made of the first bounds alone",
          "pass what it compares through stop_gradient, and then take one step of Newton's method"};
    case ShortcutKind::Search:
      return {"a search by comparisons",
              "what it closes in upon changes with the inputs, but the point that it finds is made "
              "of its steps alone",
              "pass what it compares through stop_gradient, and then take one step of Newton's "
              "method; a least value that is computed again at that point needs none"};
    case ShortcutKind::Series:
      return {"a series that ends at a factor of zero",
              "its later terms are zero too, but they change with the inputs",
              "move the point a little, or sum a fixed number of terms"};
    case ShortcutKind::Decomposition:
      return {
          "a repeated eigenvalue or singular value",
          "the inputs split it, so its vectors have no derivative; nor has a defective eigenvalue, "
          "or the long vector of a singular value of zero",
          "move the point a little; or ask only for the values, as EigenvaluesOnly does; or give "
          "the function of the matrix a rule"};
    case ShortcutKind::Residual:
      return {"a QZ iteration that ends before its slopes have converged",
              "an entry below the diagonal has vanished, but changes with the inputs",
              "move the point a little, or use EigenSolver on the product with B's inverse"};
    case ShortcutKind::Library:
      break;
  }
  return {"a library's special case",
          "the library skips work where a number is exactly zero, such as a right side or an entry "
          "off the diagonal, and that zero changes with the inputs",
          "move the point a little; for a linear system, use an LU or Cholesky factorisation, or "
          "revenant::linear_solve; or call stop_gradient on that number if it does not count"};
}

bool isMultiplyAdd(const Instruction& step) {
  return match(&step, m_Intrinsic<Intrinsic::fmuladd>()) ||
         match(&step, m_Intrinsic<Intrinsic::fma>());
}

SmallVector<Value*> termsOf(Value& number) {
  auto* sum = dyn_cast<Instruction>(&number);
  if (sum != nullptr && isMultiplyAdd(*sum)) return {sum->getOperand(2)};
  if (!match(&number, m_CombineOr(m_FAdd(m_Value(), m_Value()), m_FSub(m_Value(), m_Value()))))
    return {};
  return {sum->getOperand(0), sum->getOperand(1)};
}

Value* termOfDifference(Value* number) {
  Value* term = nullptr;
  const auto fused = [](const auto& factor, const auto& addend) {
    return m_Intrinsic<Intrinsic::fmuladd>(factor, m_Value(), addend);
  };
  const auto negative =
      m_CombineAnd(m_Value(term), m_CombineOr(m_FNeg(m_Value()), cstfp_pred_ty<IsNegative>()));
  return match(number, m_FSub(m_Value(), m_Value(term))) ||
                 match(number, m_FAdd(m_Value(), negative)) ||
                 match(number, fused(m_Value(), negative)) ||
                 match(number, fused(m_FNeg(m_Value()), m_Value(term)))
             ? term
             : nullptr;
}

bool isSpelledAlike(const Value* a, const Value* b) { return areAlike(a, b, {}, 8); }

}  // namespace revenant::transform
