#include "rules/derivatives.hpp"

#include <llvm/ADT/StringExtras.h>

#include <numbers>

#include "bitcode/embedded.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// A value in the IR that can be written about as mathematics.
struct Real {
  IRBuilderBase* builder;
  Value* value;

  [[nodiscard]] Real with(Value* other) const { return {builder, other}; }
  [[nodiscard]] Real constant(double c) const { return with(ConstantFP::get(value->getType(), c)); }
  // NOLINTNEXTLINE(google-explicit-constructor): a rule's result is nearly always just a scale.
  operator Partial() const { return {value}; }
};

// NOLINTBEGIN(bugprone-macro-parentheses): an operator and a type take none.
#define REVENANT_OPERATOR(op, Result, result)                                          \
  [[maybe_unused]] Result operator op(Real a, Real b) { return result; }               \
  [[maybe_unused]] Result operator op(Real a, double b) { return a op a.constant(b); } \
  [[maybe_unused]] Result operator op(double a, Real b) { return b.constant(a) op b; }
REVENANT_OPERATOR(+, Real, a.with(a.builder->CreateFAdd(a.value, b.value)))
REVENANT_OPERATOR(-, Real, a.with(a.builder->CreateFSub(a.value, b.value)))
REVENANT_OPERATOR(*, Real, a.with(a.builder->CreateFMul(a.value, b.value)))
REVENANT_OPERATOR(/, Real, a.with(a.builder->CreateFDiv(a.value, b.value)))
REVENANT_OPERATOR(>, Value*, a.builder->CreateFCmpOGT(a.value, b.value))
REVENANT_OPERATOR(==, Value*, a.builder->CreateFCmpOEQ(a.value, b.value))
REVENANT_OPERATOR(!=, Value*, a.builder->CreateFCmpUNE(a.value, b.value))
#undef REVENANT_OPERATOR
// NOLINTEND(bugprone-macro-parentheses)

Real operator-(Real a) { return a.with(a.builder->CreateFNeg(a.value)); }

template <class... More>
Real math(StringRef name, Real first, More... more) {
  return first.with(callMath(*first.builder, name, {first.value, more.value...}));
}

Real sign(Real a) { return math("copysign", a.constant(1), a); }

Real choose(Value* condition, double ifTrue, Real ifFalse) {
  return ifFalse.with(
      ifFalse.builder->CreateSelect(condition, ifFalse.constant(ifTrue).value, ifFalse.value));
}

Real digamma(Real a) {
  IRBuilderBase& builder = *a.builder;
  Value* wide = builder.CreateFPCast(a.value, builder.getDoubleTy());
  return a.with(
      builder.CreateFPCast(callSupport(builder, "revenant_digamma", {wide}), a.value->getType()));
}

// The operands x, y, z and w, and the result r.
struct Operands {
  Real x, y, z, w, r;

  [[nodiscard]] Real integerY() const {
    return r.with(r.builder->CreateSIToFP(y.value, r.value->getType()));
  }
  // The Bessel function whose order is `step` above x.
  [[nodiscard]] Real order(StringRef name, int step) const {
    return math(name, x.with(x.builder->CreateAdd(x.value, x.builder->getInt32(step))), y);
  }
};

using Formula = Partial (*)(const Operands&);

}  // namespace

struct Rule {
  StringRef names;
  std::array<Formula, 5> partials;
};

namespace {

// NOLINTNEXTLINE(bugprone-macro-parentheses): the formula may be a braced list.
#define D(...)                                        \
  [](const Operands& a) -> Partial {                  \
    [[maybe_unused]] const auto& [x, y, z, w, r] = a; \
    return __VA_ARGS__;                               \
  }
constexpr Formula kOne = D({});
constexpr Formula kMinusOne = D(r.constant(-1));
constexpr double kTwoOverRootPi = 2 * std::numbers::inv_sqrtpi;

ArrayRef<Rule> rules() {
  using std::numbers::ln10;
  using std::numbers::ln2;
  static const std::vector<Rule> table = {
      {"fadd", {kOne, kOne}},
      {"fsub", {kOne, kMinusOne}},
      {"fmul", {D(y), D(x)}},
      {"fdiv", {D(1 / y), D(-r * (1 / y))}},
      {"fneg", {kMinusOne}},
      {"fpext fptrunc canonicalize arithmetic.fence nextafter nexttoward", {kOne}},
      {"fma fmuladd", {D(y), D(x), kOne}},
      {"frem fmod remainder drem", {kOne, D(math("round", (r - x) / y))}},
      {"floor ceil trunc round roundeven rint nearbyint logb", {}},
      {"lround llround lrint llrint ilogb", {}},

      // Kinks. |x| and hypot have slope 0 at the origin; a tie goes to the first argument.
      {"fabs", {D({sign(x).value, x != 0})}},
      {"copysign", {D({(sign(x) * sign(y)).value, x != 0})}},
      {"fmin fmax minnum maxnum minimum maximum", {D({nullptr, r == x}), D({nullptr, r != x})}},
      {"fdim", {D({nullptr, x > y}), D({r.constant(-1).value, x > y})}},
      {"hypot", {D({(x / r).value, r != 0}), D({(y / r).value, r != 0})}},

      {"sqrt", {D(0.5 / r)}},
      {"cbrt", {D(1 / (3 * r * r))}},
      // x^0 is constant even at x = 0, and 0^y is constant in y.
      {"pow",
       {D(choose(y == 0, 0, y * math("pow", x, y - 1))), D(choose(x == 0, 0, r * math("log", x)))}},
      {"powi", {D(choose(a.integerY() == 0, 0, a.integerY() * math("pow", x, a.integerY() - 1)))}},
      {"ldexp scalbn scalbln", {D(math("exp2", a.integerY()))}},
      {"exp", {D(r)}},
      {"exp2", {D(ln2 * r)}},
      {"exp10", {D(ln10 * r)}},
      {"expm1", {D(math("exp", x))}},
      {"log", {D(1 / x)}},
      {"log2", {D(1 / (ln2 * x))}},
      {"log10", {D(1 / (ln10 * x))}},
      {"log1p", {D(1 / (1 + x))}},

      {"sin", {D(math("cos", x))}},
      {"cos", {D(-math("sin", x))}},
      {"tan", {D(1 + r * r)}},
      {"asin", {D(1 / math("sqrt", (1 - x) * (1 + x)))}},
      {"acos", {D(-1 / math("sqrt", (1 - x) * (1 + x)))}},
      {"atan", {D(1 / (1 + x * x))}},
      {"atan2",
       {D(y / math("hypot", x, y) / math("hypot", x, y)),
        D(-x / math("hypot", x, y) / math("hypot", x, y))}},
      {"sinh", {D(math("cosh", x))}},
      {"cosh", {D(math("sinh", x))}},
      {"tanh", {D((1 - r) * (1 + r))}},
      {"asinh", {D(1 / math("hypot", x, x.constant(1)))}},
      {"acosh", {D(1 / (math("sqrt", x - 1) * math("sqrt", x + 1)))}},
      {"atanh", {D(1 / ((1 - x) * (1 + x)))}},

      {"erf", {D(kTwoOverRootPi * math("exp", -x * x))}},
      {"erfc", {D(-kTwoOverRootPi * math("exp", -x * x))}},
      {"lgamma", {D(digamma(x))}},
      {"tgamma", {D(r * digamma(x))}},
      {"j0", {D(-math("j1", x))}},
      {"y0", {D(-math("y1", x))}},
      {"j1", {D(choose(x == 0, 0.5, math("j0", x) - r / x))}},
      {"y1", {D(math("y0", x) - r / x)}},
      {"jn", {nullptr, D(0.5 * (a.order("jn", -1) - a.order("jn", 1)))}},
      {"yn", {nullptr, D(0.5 * (a.order("yn", -1) - a.order("yn", 1)))}},

      {"revenant_mark_constant", {}},
      {"revenant_mark_linear", {kOne, nullptr, D(y), nullptr, D(w)}},
  };
  return table;
}
#undef D

const Rule* ruleNamed(StringRef name) {
  static const StringMap<const Rule*> byName = [] {
    StringMap<const Rule*> map;
    for (const Rule& rule : rules()) {
      for (const StringRef each : split(rule.names, ' ')) map[each] = &rule;
    }
    return map;
  }();
  return byName.lookup(name);
}

const Rule* ruleForCall(const CallBase& call) {
  const Function* callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclarationForLinker() || call.arg_empty() ||
      callee->hasFnAttribute("revenant-has-body") ||
      none_of(call.args(), [](const Use& use) { return use->getType()->isFloatingPointTy(); }) ||
      any_of(call.args(), [](const Use& use) { return use->getType()->isPointerTy(); })) {
    return nullptr;
  }
  if (const Intrinsic::ID id = callee->getIntrinsicID()) {
    return ruleNamed(Intrinsic::getBaseName(id).drop_front(std::strlen("llvm.")));
  }
  StringRef name = callee->getName();
  // A user's own function may share its name with an instruction, but not with one of libm's.
  if (is_contained({"fadd", "fsub", "fmul", "fdiv", "fneg", "frem", "powi", "minimum", "maximum",
                    "minnum", "maxnum", "canonicalize"},
                   name)) {
    return nullptr;
  }
  const Type* type =
      call.getType()->isFloatingPointTy() ? call.getType() : call.getArgOperand(0)->getType();
  return name.consume_back(libmSuffix(*type)) ? ruleNamed(name) : nullptr;
}

}  // namespace

StringRef libmSuffix(const Type& number) {
  return number.isDoubleTy() ? "" : (number.isFloatTy() ? "f" : "l");
}

const Rule* ruleFor(const Instruction& instruction) {
  if (instruction.getType()->isVectorTy()) return nullptr;
  if (const auto* call = dyn_cast<CallBase>(&instruction)) return ruleForCall(*call);
  return instruction.getType()->isFloatingPointTy() ? ruleNamed(instruction.getOpcodeName())
                                                    : nullptr;
}

bool differentiates(const Rule& rule, unsigned operand) {
  return operand < rule.partials.size() && rule.partials[operand] != nullptr;
}

Partial emitPartial(const Rule& rule, Instruction& instruction, unsigned operand,
                    IRBuilderBase& builder) {
  const auto at = [&](unsigned k) {
    return Real{&builder, k < instruction.getNumOperands() ? instruction.getOperand(k) : nullptr};
  };
  return rule.partials[operand]({at(0), at(1), at(2), at(3), {&builder, &instruction}});
}

Value* callMath(IRBuilderBase& builder, StringRef name, ArrayRef<Value*> arguments) {
  Type* type = arguments.back()->getType();
  Module& module = *builder.GetInsertBlock()->getModule();
  StringRef suffix = libmSuffix(*type);
  if (const GlobalValue* own = module.getNamedValue((name + suffix).str());
      own != nullptr && !own->isDeclarationForLinker()) {
    // The program has taken the name, and glibc has another (ISO/IEC TS 18661-3).
    suffix = type->isDoubleTy() ? "f64" : (type->isFloatTy() ? "f32" : "f64x");
  } else if (const Intrinsic::ID id = Function::lookupIntrinsicID(("llvm." + name).str())) {
    return builder.CreateIntrinsic(type, id, arguments);
  }
  const auto types = map_to_vector(arguments, [](Value* value) { return value->getType(); });
  CallInst* call = builder.CreateCall(
      module.getOrInsertFunction((name + suffix).str(), FunctionType::get(type, types, false)),
      arguments);
  call->setDoesNotAccessMemory();
  call->setDoesNotThrow();
  call->addFnAttr(Attribute::WillReturn);
  return call;
}

std::optional<double> fixedExponent(const Instruction& step) {
  if (isLibm(&step, "sqrt")) return 0.5;
  if (isLibm(&step, "cbrt")) return 1.0 / 3;
  if (!isLibm(&step, "pow") && !isLibm(&step, "powi")) return std::nullopt;
  if (const auto* whole = dyn_cast<ConstantInt>(step.getOperand(1))) return whole->getSExtValue();
  const auto* real = dyn_cast<ConstantFP>(step.getOperand(1));
  if (real == nullptr || step.getType()->isX86_FP80Ty()) return std::nullopt;
  return real->getValue().convertToDouble();
}

}  // namespace revenant::transform
