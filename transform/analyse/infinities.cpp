#include "analyse/infinities.hpp"

#include <cmath>

#include "prepare/measures.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/derivatives.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;
using Node = NumberGraph::Node;

constexpr double kOne = 1.001;
constexpr double kUnknownOrder = 0.01;

// A number that may come from a steep step.
struct Trace {
  // The least power of that step's operand by which it changes.
  double order;
  // It has not passed through memory, where it may lie among other numbers.
  bool isSure = true;
};

using Traces = DenseMap<Node, Trace>;

// What a step does to the numbers that it is given.
struct Passage {
  std::optional<Trace> result;
  SmallVector<unsigned, 2> flat, damped;

  void pass(Trace trace) {
    if (!result) result = trace;
    result->order = std::min(result->order, trace.order);
    result->isSure |= trace.isSure;
  }
};

struct Source {
  double order;
  SmallVector<unsigned, 2> operands;
};

bool isAny(const Value& step, std::initializer_list<StringRef> names) {
  return any_of(names, [&](StringRef name) { return isLibm(&step, name); });
}

bool isProduct(const Instruction& step) {
  return step.getOpcode() == Instruction::FMul || isMultiplyAdd(step);
}

bool isDivisor(const Instruction& step, unsigned operand) {
  return step.getOpcode() == Instruction::FDiv && operand == 1;
}

// Or is so in pieces, if the other operands are fixed.
bool isLinearIn(const Instruction& step, unsigned operand) {
  if (!isa<CallBase>(step) || isProduct(step)) return !isDivisor(step, operand);
  return isAny(step, {"fdim", "fmin", "fmax", "minnum", "maxnum", "ldexp", "fmod"}) ||
         (isLibm(&step, "revenant_mark_linear") && operand == 0);
}

const Trace* traceOf(const Instruction& step, unsigned operand, const Traces& traces) {
  const auto found = traces.find(step.getOperand(operand));
  const bool counts = found != traces.end() && differentiates(*ruleFor(step), operand);
  return counts ? &found->second : nullptr;
}

// The root that it is a multiple or a whole power of. Null for any other number, which need not
// vanish with its root.
const Value* baseOf(const Value* number, const Traces& traces, unsigned depth = 8) {
  const auto* step = dyn_cast<Instruction>(number);
  if (step == nullptr || ruleFor(*step) == nullptr) return nullptr;
  if (isa<CallBase>(step)) return fixedExponent(*step).value_or(1) < 1 ? number : nullptr;
  if (depth == 0 ||
      is_contained<unsigned>({Instruction::FAdd, Instruction::FSub}, step->getOpcode()))
    return nullptr;
  SmallVector<const Value*, 2> bases;
  for (const Use& operand : step->operands()) {
    if (!traces.contains(operand)) continue;
    if (isDivisor(*step, operand.getOperandNo())) return nullptr;
    bases.push_back(baseOf(operand, traces, depth - 1));
  }
  if (bases.empty() || is_contained(bases, nullptr)) return nullptr;
  return all_equal(bases) ? bases.front() : nullptr;
}

// It has no slope at zero, as a particle's distance from itself has not.
bool isSquaredLength(Value& number) {
  const std::optional<Measure> measure = Measure::of(number, nullptr);
  return measure && measure->degree() == 2;
}

// Roots, logarithms, inverse cosines and the like. Any step that is not linear may be flat.
struct Roots {
  static std::optional<Source> source(Instruction& step) {
    // A complex function, or a rule.
    if (isLibm(&step, "revenant_mark_linear")) return Source{0.5, {2, 4}};
    if (isAny(step, {"log", "log2", "log10", "log1p", "acos", "asin", "acosh", "atanh"}))
      return Source{0.5, {0}};
    if (!isAny(step, {"sqrt", "cbrt", "pow"})) return std::nullopt;
    double order = fixedExponent(step).value_or(kUnknownOrder);
    if (order >= 1 || (order == 0.5 && isSquaredLength(*step.getOperand(0)))) return std::nullopt;
    if (const auto* inner = dyn_cast<Instruction>(step.getOperand(0)))
      order *= std::min(fixedExponent(*inner).value_or(1), 1.0);
    return Source{std::min(std::abs(order), 0.5), {0}};
  }

  static Passage through(const Instruction& step, const Traces& traces,
                         const NumberGraph& /*graph*/) {
    Passage passage;
    const Trace* first = traceOf(step, 0, traces);
    const Trace* second = isProduct(step) ? traceOf(step, 1, traces) : nullptr;
    const double exponent = fixedExponent(step).value_or(0);
    // The order of the result, if a root is raised.
    double raised = 0;
    unsigned next = 0;
    if (first != nullptr && second != nullptr) {
      const double order = first->order + second->order;
      const Value* base = baseOf(step.getOperand(0), traces);
      if (base != nullptr && base == baseOf(step.getOperand(1), traces)) {
        raised = order;
        next = 2;
      } else if (order <= kOne) {
        // A tilt shows whether one that is read from memory is a root indeed.
        passage.flat.push_back(first->isSure ? 1 : 0);
      }
    } else if (first != nullptr && exponent > 1 && baseOf(step.getOperand(0), traces) != nullptr) {
      raised = first->order * exponent;
      next = 1;
    }
    if (next != 0 && raised <= kOne) passage.flat.push_back(0);
    if (next != 0 && raised * kOne < 1) passage.pass({raised, first->isSure});
    for (unsigned k = next; k < step.getNumOperands(); ++k) {
      const Trace* trace = traceOf(step, k, traces);
      if (trace == nullptr) continue;
      passage.pass(*trace);
      if (isProduct(step) && k < 2 && traceOf(step, 1 - k, traces) == nullptr)
        passage.damped.push_back(k);
      if (!isLinearIn(step, k) && 2 * trace->order <= kOne) passage.flat.push_back(k);
    }
    return passage;
  }
};

// Quotients, which come back from infinity as divisors. A square comes back with no slope.
struct Poles {
  static std::optional<Source> source(Instruction& step) {
    if (!isDivisor(step, 1)) return std::nullopt;
    const Value* divisor = step.getOperand(1);
    Value* factor = nullptr;
    const APFloat* guard = nullptr;
    const bool isSquare = match(divisor, m_FMul(m_Value(factor), m_Deferred(factor)));
    const bool isGuarded = match(divisor, m_c_FAdd(m_Value(), m_APFloat(guard))) &&
                           ilogb(*guard) < std::ilogb(1e-3) && !guard->isZero();
    return isSquare || isGuarded ? std::nullopt : std::optional(Source{1, {1}});
  }

  static Passage through(const Instruction& step, const Traces& traces,
                         const NumberGraph& /*graph*/) {
    Passage passage;
    const bool isSquare = isProduct(step) && step.getOperand(0) == step.getOperand(1);
    const double exponent = fixedExponent(step).value_or(0);
    for (unsigned k = isSquare ? 2 : 0; k < step.getNumOperands(); ++k) {
      const Trace* trace = traceOf(step, k, traces);
      if (trace == nullptr) continue;
      const bool isPower =
          k == 0 && isAny(step, {"sqrt", "cbrt", "pow", "powi"}) && std::abs(exponent) <= kOne;
      if (isLinearIn(step, k) || isPower) passage.pass(*trace);
      if (isDivisor(step, k) || isAny(step, {"atan", "atan2"}) || (isPower && exponent <= 0))
        passage.flat.push_back(k);
    }
    return passage;
  }
};

// The angle of the origin, which a length of zero may multiply.
struct Angles {
  static std::optional<Source> source(Instruction& step) {
    return isLibm(&step, "atan2") ? std::optional(Source{1, {0, 1}}) : std::nullopt;
  }

  static Passage through(const Instruction& step, const Traces& traces, const NumberGraph& graph) {
    Passage passage;
    for (unsigned k = 0; k < step.getNumOperands(); ++k) {
      const Trace* trace = traceOf(step, k, traces);
      if (trace == nullptr) continue;
      const bool isScaled = isProduct(step) && k < 2 && graph.isVaried(step.getOperand(1 - k));
      if (!isScaled) passage.pass(*trace);
      if (isScaled || !isLinearIn(step, k)) passage.flat.push_back(k);
    }
    return passage;
  }
};

template <class Kind>
class Search {
 public:
  explicit Search(const NumberGraph& graph) : graph_(graph) {}

  void run(bool hasOtherModules, Infinities& found) {
    SmallVector<std::pair<Instruction*, Source>> sources;
    for (Instruction* step : graph_.arithmetic()) {
      std::optional<Source> source = Kind::source(*step);
      if (!source) continue;
      erase_if(source->operands, [&](unsigned k) { return !graph_.isVaried(step->getOperand(k)); });
      if (source->operands.empty()) continue;
      sources.emplace_back(step, *source);
      reach(step, {source->order});
    }
    SetVector<Node> hidden(graph_.operatedOn().begin(), graph_.operatedOn().end());
    if (hasOtherModules) {
      reach(NumberGraph::kElsewhere, {0.5});
      hidden.insert(NumberGraph::kElsewhere);
    }
    spread();
    for (const Instruction* step : graph_.arithmetic()) {
      const Passage passage = Kind::through(*step, traces_, graph_);
      for (const unsigned k : passage.damped) found.damped.insert(&step->getOperandUse(k));
      for (const unsigned k : passage.flat) {
        found.flat.insert(&step->getOperandUse(k));
        hidden.insert(step->getOperand(k));
      }
    }
    for (const Node node : growing(hidden)) {
      for (const Node earlier : graph_.before(node)) {
        if (traces_.contains(earlier) && carried(earlier, node)) hidden.insert(earlier);
      }
    }
    for (const auto& [step, source] : sources) {
      if (!hidden.contains(step)) continue;
      for (const unsigned k : source.operands) found.steep.insert(&step->getOperandUse(k));
    }
  }

 private:
  [[nodiscard]] std::optional<Trace> carried(Node from, Node to) const {
    const auto* step = dyn_cast_or_null<Instruction>(to);
    Trace trace = traces_.lookup(from);
    if (step == nullptr) return trace;
    if (ruleFor(*step) != nullptr) return Kind::through(*step, traces_, graph_).result;
    trace.isSure &= !isa<LoadInst>(step);
    return trace;
  }

  void reach(Node node, Trace trace) {
    const auto [entry, isNew] = traces_.try_emplace(node, trace);
    Trace& known = entry->second;
    if (!isNew && known.order <= trace.order && (known.isSure || !trace.isSure)) return;
    known = {std::min(known.order, trace.order), known.isSure || trace.isSure};
    changed_.push_back(node);
  }

  void spread() {
    for (const Node node : growing(changed_)) {
      for (const Node next : graph_.after(node)) {
        if (const std::optional<Trace> trace = carried(node, next)) reach(next, *trace);
      }
    }
  }

  const NumberGraph& graph_;
  Traces traces_;
  std::vector<Node> changed_;
};

int powerIn(Value* product, const Value* factor, unsigned depth = 4) {
  Value* a = nullptr;
  Value* b = nullptr;
  if (isSpelledAlike(product, factor)) return 1;
  if (depth == 0 || !match(product, m_FMul(m_Value(a), m_Value(b)))) return 0;
  return powerIn(a, factor, depth - 1) + powerIn(b, factor, depth - 1);
}

// The operand that the step makes a cube of, perhaps with other factors.
std::optional<unsigned> cubedBy(Instruction& step) {
  if (fixedExponent(step) == 3) return 0;
  for (const unsigned k : {0, 1}) {
    if (isProduct(step) && powerIn(step.getOperand(1 - k), step.getOperand(k)) == 2) return k;
  }
  return std::nullopt;
}

void findCubes(const NumberGraph& graph, Infinities& found) {
  SetVector<Node> rooted;
  for (const Instruction* step : graph.arithmetic()) {
    if (isLibm(step, "cbrt") || std::abs(3 * fixedExponent(*step).value_or(0) - 1) < kOne - 1)
      rooted.insert(step->getOperand(0));
  }
  for (const Node node : growing(rooted))
    rooted.insert(graph.before(node).begin(), graph.before(node).end());
  for (Instruction* step : graph.arithmetic()) {
    if (const auto k = rooted.contains(step) ? cubedBy(*step) : std::nullopt)
      found.cubed.insert(&step->getOperandUse(*k));
  }
}

}  // namespace

Infinities findInfinities(const NumberGraph& graph, bool hasOtherModules) {
  Infinities found;
  Search<Roots>(graph).run(hasOtherModules, found);
  Search<Poles>(graph).run(hasOtherModules, found);
  Search<Angles>(graph).run(hasOtherModules, found);
  findCubes(graph, found);
  return found;
}

}  // namespace revenant::transform
