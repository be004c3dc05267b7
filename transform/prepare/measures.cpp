#include "prepare/measures.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>

#include <cmath>

#include "bitcode/embedded.hpp"
#include "prepare/reduced_measures.hpp"
#include "prepare/shortcuts.hpp"
#include "prepare/stored_measures.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

constexpr std::size_t kMostParts = 256;
constexpr StringLiteral kSample = "revenant.sample";

SelectPatternFlavor flavourOf(Value* choice) {
  if (isLibm(choice, "maxnum") || isLibm(choice, "fmax")) return SPF_FMAXNUM;
  Value* a = nullptr;
  Value* b = nullptr;
  if (match(choice,
            m_CombineOr(m_OrdFMax(m_Value(a), m_Value(b)), m_UnordFMax(m_Value(a), m_Value(b)))))
    return SPF_FMAXNUM;
  if (match(choice,
            m_CombineOr(m_OrdFMin(m_Value(a), m_Value(b)), m_UnordFMin(m_Value(a), m_Value(b)))))
    return SPF_FMINNUM;
  const bool isAbsolute = match(choice, m_Select(m_Value(), m_FNeg(m_Value(a)), m_Deferred(a))) ||
                          match(choice, m_Select(m_Value(), m_Value(a), m_FNeg(m_Deferred(a))));
  return isAbsolute ? SPF_ABS : SPF_UNKNOWN;
}

// The first term may be what the sum starts from.
bool isTermOfSum(const Instruction& product) {
  const auto adds = [](const User* each) { return match(each, m_FAdd(m_Value(), m_Value())); };
  return isMultiplyAdd(product) || any_of(product.users(), [&](const User* each) {
           return adds(each) || (isa<PHINode>(each) && any_of(each->users(), adds));
         });
}

}  // namespace

class Measure::Reader {
 public:
  enum class Trust : std::uint8_t { Nothing, Dots, Unknowns };

  Reader(const Loop* iteration, Trust trust) : iteration_(iteration), trust_(trust) {}

  // Nothing if it is no measure. One that is still being read counts as a constant.
  std::optional<unsigned> degreeOf(Value* value) {
    const APFloat* constant = nullptr;
    // A search for the largest may start from the lowest number.
    if (isa<UndefValue>(value) ||
        (match(value, m_APFloat(constant)) &&
         (!constant->isNegative() || constant->isLargest() || constant->isInfinity())))
      return 0;
    auto* step = dyn_cast<Instruction>(value);
    if (step == nullptr || !step->getType()->isFloatingPointTy() || others_.contains(step) ||
        parts.size() > kMostParts)
      return std::nullopt;
    if (!parts.insert({step, {}}).second) return parts[step].degree;
    if (std::optional<Part> part = read(*step)) return (parts[step] = *part).degree;
    parts.erase(step);
    others_.insert(step);
    return std::nullopt;
  }

  MapVector<Value*, Part> parts;

 private:
  std::optional<Part> read(Instruction& step) {
    const auto operand = [&](unsigned k) { return step.getOperand(k); };
    const SelectPatternFlavor flavour = flavourOf(&step);
    if (isLibm(&step, "fabs") &&
        (trust_ == Trust::Dots
             ? degreeOf(operand(0)) == 2U
             : (isLibm(operand(0), "sqrt") || isSum(operand(0))) && degreeOf(operand(0)) == 1U))
      return join({operand(0)});
    if (isLibm(&step, "fabs")) return Part{1, {}, {operand(0)}};
    if (flavour == SPF_ABS) return Part{1, {}, {operand(1)}};
    if (isLibm(&step, "hypot") || (isLibm(&step, "cabs") && operand(0)->getType()->isDoubleTy()))
      return Part{1, {}, {operand(0), operand(1)}};
    if (isLibm(&step, "sqrt")) {
      const std::optional<unsigned> degree = degreeOf(operand(0));
      return degree && degree != 1U ? std::optional(Part{*degree / 2, {operand(0)}}) : std::nullopt;
    }
    // The powers and the root of a p-norm undo each other.
    if (isLibm(&step, "pow") || isLibm(&step, "cbrt")) return join({operand(0)});
    if (Value* guessed = guessedBy(step)) return join({guessed});
    if (isa<LoadInst>(step))
      return trust_ == Trust::Unknowns ? std::optional(Part{}) : std::nullopt;
    if (isa<FPExtInst, FPTruncInst, FreezeInst>(step)) return join({operand(0)});
    if (isa<SelectInst>(step))
      return flavour != SPF_FMINNUM ? join({operand(1), operand(2)}) : std::nullopt;
    if (step.getOpcode() == Instruction::FAdd || flavour == SPF_FMAXNUM)
      return join({operand(0), operand(1)});
    if (auto* phi = dyn_cast<PHINode>(&step)) return readJoin(*phi);
    if (step.getOpcode() == Instruction::FDiv) return scale(operand(0), operand(1));
    if (step.getOpcode() == Instruction::FMul || isMultiplyAdd(step)) return readProduct(step);
    if (auto* member = dyn_cast<ExtractValueInst>(&step)) {
      Value* known = FindInsertedValue(member->getAggregateOperand(), member->getIndices());
      return known != nullptr ? join({known}) : readCall(*operand(0), member->getIndices());
    }
    return readCall(step);
  }

  std::optional<Part> readJoin(PHINode& phi) {
    SmallVector<Value*> incoming;
    for (const auto [from, value] : zip(phi.blocks(), phi.incoming_values())) {
      const bool starts = iteration_ != nullptr && phi.getParent() == iteration_->getHeader() &&
                          !iteration_->contains(from);
      if (!starts || degreeOf(value)) incoming.push_back(value);
    }
    return join(incoming);
  }

  std::optional<Part> readProduct(Instruction& step) {
    Value* a = step.getOperand(0);
    Value* b = step.getOperand(1);
    // Eigen's stableNorm is a product of two sizes, which vanish together.
    if (step.getDebugLoc() && step.getDebugLoc()->getFilename().ends_with("/StableNorm.h"))
      return std::nullopt;
    std::optional<Part> part;
    Value* weight = nullptr;
    if (isSpelledAlike(a, b)) {
      part = Part{2, {}, {a}};
    } else if (match(a, m_c_FMul(m_Specific(b), m_Value(weight)))) {
      part = Part{2, {}, {b}, weight};
    } else if (degreeOf(b) == 2U && isa<PHINode>(a) && degreeOf(a)) {
      // A running product, as of MINRES's sines, is small if either factor is.
      part = Part{2, {a, b}, {}, nullptr, true};
    } else {
      part = scale(a, b);
      if (!part) part = scale(b, a);
      if (!part && isTermOfSum(step) && trust_ != Trust::Nothing) part = Part{2, {}, {a}};
    }
    if (!part || !isMultiplyAdd(step)) return part;
    const std::optional<unsigned> added = degreeOf(step.getOperand(2));
    return added == 0U || added == part->degree ? part : std::nullopt;
  }

  std::optional<Part> readCall(Value& step, ArrayRef<unsigned> member = {}) {
    auto* call = dyn_cast<CallBase>(&step);
    if (trust_ != Trust::Unknowns || call == nullptr) return std::nullopt;
    if (isSampleMark(*call)) return join(partsBehind(*call));
    if (effectOf(*call).kind != Effect::Body || call->getCalledFunction() == call->getFunction())
      return std::nullopt;
    SmallVector<Value*> results;
    for (ReturnInst* exit : all<ReturnInst>(*call->getCalledFunction()))
      results.push_back(FindInsertedValue(exit->getReturnValue(), member));
    return is_contained(results, nullptr) ? std::nullopt : join(results);
  }

  std::optional<Part> scale(Value* measure, Value* factor) {
    const unsigned degree = degreeOf(measure).value_or(0);
    return degree != 0 ? std::optional(Part{degree, {measure}, {}, factor}) : std::nullopt;
  }

  std::optional<Part> join(ArrayRef<Value*> measures) {
    Part part{0, SmallVector<Value*, 2>(measures)};
    for (Value* each : measures) {
      const std::optional<unsigned> degree = degreeOf(each);
      if (!degree || (*degree != 0 && part.degree != 0 && *degree != part.degree))
        return std::nullopt;
      part.degree = std::max(part.degree, *degree);
    }
    return part;
  }

  const Loop* iteration_;
  Trust trust_;
  DenseSet<const Value*> others_;
};

// Computes the sample beside the measure, step for step.
class Measure::Sampler {
 public:
  // Instead, it may count the components.
  Sampler(const Measure& measure, const Loop* around, const LoopInfo& loops, bool counts)
      : measure_(measure), around_(around), loops_(loops), counts_(counts) {}

  Value* of(Value* value) {
    Type* real = Type::getDoubleTy(value->getContext());
    const auto* part = measure_.parts_.find(value);
    if (part == measure_.parts_.end()) return ConstantFP::getZero(real);
    if (Value* known = made_.lookup(value)) return known;
    auto* phi = dyn_cast<PHINode>(value);
    if (phi == nullptr) return emit(*cast<Instruction>(value), part->second);
    PHINode* joined = IRBuilder<>(phi).CreatePHI(real, phi->getNumIncomingValues());
    joined->setMetadata(kSample, MDNode::get(value->getContext(), {}));
    made_[value] = joined;
    waiting_.emplace_back(phi, joined);
    return joined;
  }

  void closeJoins() {
    for (const auto [phi, joined] : growing(waiting_)) {
      for (const auto [from, value] : zip(phi->blocks(), phi->incoming_values()))
        joined->addIncoming(withSkippedZero(of(value), *from, *phi->getParent()), from);
    }
  }

 private:
  // A norm that scales its terms, as BLAS's does, passes over those that are zero.
  Value* withSkippedZero(Value* sample, BasicBlock& from, const BasicBlock& to) {
    auto* branch = dyn_cast<BranchInst>(from.getTerminator());
    auto* test = branch != nullptr && branch->isConditional()
                     ? dyn_cast<FCmpInst>(branch->getCondition())
                     : nullptr;
    if (counts_ || test == nullptr || !test->isEquality() ||
        !match(test->getOperand(1), m_AnyZeroFP()) ||
        branch->getSuccessor(test->getOrderedPredicate() == FCmpInst::FCMP_OEQ ? 0 : 1) != &to)
      return sample;
    Value* zero = test->getOperand(0);
    match(zero, m_FAbs(m_Value(zero)));
    if (!is_contained(measure_.components(), zero)) return sample;
    IRBuilder<> builder(branch);
    return builder.CreateFAdd(sample, emitTerm(builder, zero));
  }

  Value* emitTerm(IRBuilderBase& builder, Value* component) {
    return builder.CreateFMul(builder.CreateFPCast(component, builder.getDoubleTy()),
                              emitSampleWeight(builder, loops_, around_, ++weights_));
  }

  Value* emit(Instruction& step, const Part& part) {
    SmallVector<Value*> terms = map_to_vector(part.measures, [&](Value* each) { return of(each); });
    Value* addend = isMultiplyAdd(step) ? of(step.getOperand(2)) : nullptr;
    IRBuilder<> builder(&step);
    if (isa<SelectInst>(step) && flavourOf(&step) == SPF_UNKNOWN)
      return made_[&step] = builder.CreateSelect(step.getOperand(0), terms[0], terms[1]);
    for (Value* each : part.components) {
      terms.push_back(counts_ ? ConstantFP::get(builder.getDoubleTy(), 1)
                              : emitTerm(builder, each));
    }
    const auto linear = [&](Value* factor) {
      Value* size = builder.CreateUnaryIntrinsic(Intrinsic::fabs, emitConstant(builder, factor));
      return part.degree == 2 ? builder.CreateUnaryIntrinsic(Intrinsic::sqrt, size) : size;
    };
    if (part.multipliesMeasures && !counts_) {
      for (const unsigned k : {0, 1})
        terms[k] = builder.CreateFMul(terms[k], linear(part.measures[1 - k]));
    }
    Value* sum = terms.size() == 1 ? terms[0] : builder.CreateFAdd(terms[0], terms[1]);
    if (part.factor != nullptr && !counts_) {
      Value* factor = linear(part.factor);
      sum = step.getOpcode() == Instruction::FDiv ? builder.CreateFDiv(sum, factor)
                                                  : builder.CreateFMul(sum, factor);
    }
    return made_[&step] = addend != nullptr ? builder.CreateFAdd(addend, sum) : sum;
  }

  const Measure& measure_;
  const Loop* around_;
  const LoopInfo& loops_;
  bool counts_;
  std::uint32_t weights_ = 0;
  DenseMap<Value*, Value*> made_;
  SmallVector<std::pair<PHINode*, PHINode*>> waiting_;
};

std::optional<Measure> Measure::of(Value& size, const Loop* iteration, bool takesDots) {
  Reader reader(iteration, takesDots ? Reader::Trust::Dots : Reader::Trust::Nothing);
  if (reader.degreeOf(&size).value_or(0) == 0) return std::nullopt;
  // The reader has also tried the factors of products.
  Measure measure;
  measure.size_ = &size;
  SetVector<Value*> reached;
  reached.insert(&size);
  for (Value* each : growing(reached)) {
    const auto* part = reader.parts.find(each);
    if (part == reader.parts.end()) continue;
    measure.parts_.insert(*part);
    reached.insert(part->second.measures.begin(), part->second.measures.end());
    if (isMultiplyAdd(*cast<Instruction>(each))) reached.insert(cast<User>(each)->getOperand(2));
  }
  return measure;
}

Measure Measure::opaque(Value& size) {
  Measure measure;
  measure.size_ = &size;
  measure.parts_[&size] = Part{1, {}, {&size}};
  return measure;
}

unsigned Measure::likelyDegree(Value& size) {
  return Reader(nullptr, Reader::Trust::Unknowns).degreeOf(&size).value_or(0);
}

SmallVector<Instruction*> Measure::unknownsOf(Value& size, const Loop* iteration) {
  Reader reader(iteration, Reader::Trust::Unknowns);
  reader.degreeOf(&size);
  const auto mayHide = [](const CallBase& call, unsigned degree) {
    if (effectOf(call).kind != Effect::Body) return isSampleMark(call);
    // One that only reads may gather measures that were stored.
    return degree != 0 || call.onlyReadsMemory() ||
           !callsNaming(*call.getCalledFunction(), "MPI_Allreduce").empty();
  };
  SmallVector<Instruction*> found;
  for (const auto& [value, part] : reader.parts) {
    auto* step = cast<Instruction>(value);
    if (isa<ExtractValueInst>(step) && isa<CallBase>(step->getOperand(0)))
      step = cast<Instruction>(step->getOperand(0));
    const auto* call = dyn_cast<CallBase>(step);
    if (step->getFunction() == cast<Instruction>(size).getFunction() &&
        (isa<LoadInst>(step) || (call != nullptr && mayHide(*call, part.degree))))
      found.push_back(step);
  }
  return found;
}

SmallVector<Value*> Measure::components() const {
  SmallVector<Value*> found;
  for (const Part& part : make_second_range(parts_)) append_range(found, part.components);
  return found;
}

SmallVector<Instruction*> Measure::steps() const {
  return map_to_vector(make_first_range(parts_),
                       [](Value* each) { return cast<Instruction>(each); });
}

Value* Measure::emitSample(IRBuilderBase& place, const LoopInfo& loops, const Loop* around) const {
  if (isOpaque()) return size_;
  const auto mirror = [&](bool counts) {
    Sampler sampler(*this, around, loops, counts);
    Value* result = sampler.of(size_);
    sampler.closeJoins();
    return result;
  };
  Value* sample = mirror(false);
  if (none_of(steps(), [](Instruction* each) { return flavourOf(each) == SPF_FMAXNUM; }))
    return sample;
  // The sum of many is larger than the largest.
  Value* count = place.CreateMaxNum(mirror(true), ConstantFP::get(sample->getType(), 1));
  return place.CreateFDiv(sample, place.CreateUnaryIntrinsic(Intrinsic::sqrt, count));
}

Value* Measure::emitLinear(IRBuilderBase& builder, Value* size) const {
  Value* fixed = emitConstant(builder, size);
  return degree() == 2 ? builder.CreateUnaryIntrinsic(Intrinsic::sqrt, fixed) : fixed;
}

bool isSum(const Value* number) {
  const auto adds = [](const Value* each) { return match(each, m_FAdd(m_Value(), m_Value())); };
  return adds(number) ||
         (isa<PHINode>(number) && any_of(cast<User>(number)->operand_values(), adds));
}

bool isOfSample(const PHINode& join) { return join.hasMetadata(kSample); }

Value* emitPassOf(const Loop& loop) {
  IRBuilder<> builder(loop.getHeader(), loop.getHeader()->begin());
  PHINode* count = builder.CreatePHI(builder.getInt32Ty(), 2);
  builder.SetInsertPoint(loop.getHeader()->getFirstInsertionPt());
  Value* next = builder.CreateAdd(count, builder.getInt32(1));
  for (BasicBlock* from : predecessors(loop.getHeader()))
    count->addIncoming(loop.contains(from) ? next : builder.getInt32(0), from);
  return count;
}

// From the loops' counts alone, so that the reverse needs no tape for it. A weight that was linear
// in those would miss a stencil's residuals, which sum to zero against any such.
Value* emitSampleWeight(IRBuilderBase& builder, const LoopInfo& loops, const Loop* around,
                        std::uint32_t ordinal) {
  constexpr std::uint32_t kGolden = 0x9e3779b9;
  const Loop* loop = loops.getLoopFor(builder.GetInsertBlock());
  if (loop == nullptr || loop->contains(around))
    return ConstantFP::get(builder.getDoubleTy(), 1 + std::ldexp((ordinal - 1) * kGolden, -32));
  Value* index = builder.getInt32(ordinal * kGolden);
  for (; loop != nullptr && !loop->contains(around); loop = loop->getParentLoop())
    index =
        builder.CreateAdd(builder.CreateMul(index, builder.getInt32(kGolden)), emitPassOf(*loop));
  Value* hash = builder.CreateMul(builder.CreateMul(index, index), builder.getInt32(kGolden));
  return builder.CreateFMul(builder.CreateSIToFP(hash, builder.getDoubleTy()),
                            ConstantFP::get(builder.getDoubleTy(), 0x1p-30));
}

Value* emitConstant(IRBuilderBase& builder, Value* number) {
  Value* wide = builder.CreateFPCast(number, builder.getDoubleTy());
  return isa<Constant>(wide) ? wide : callSupport(builder, "revenant_mark_constant", {wide});
}

}  // namespace revenant::transform
