#include "prepare/reduced_measures.hpp"

#include "prepare/measures.hpp"
#include "prepare/stored_measures.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

constexpr StringLiteral kSampleOf = "revenant_sample_of";
constexpr StringLiteral kWithSample = "revenant_with_sample";

SmallVector<CallBase*> samplersBehind(const Value& part) {
  SmallVector<CallBase*> found;
  const auto* call = dyn_cast<CallBase>(&part);
  if (call == nullptr || !isNamed(call->getCalledFunction(), kWithSample)) return found;
  for (User* user : call->getArgOperand(0)->users()) {
    auto* each = dyn_cast<CallBase>(user);
    if (each != nullptr && isNamed(each->getCalledFunction(), kSampleOf) &&
        each->getFunction()->hasFnAttribute("revenant-copy"))
      found.push_back(each);
  }
  return found;
}

// The degree of the block's measure, or 0. A block gets its vectors from a closure, so a square
// cannot be told from another dot product.
unsigned takeSample(CallBase& sampler) {
  Value& part = *sampler.getArgOperand(1);
  std::optional<Measure> measure = Measure::of(part, nullptr);
  if (!measure) measure = Measure::of(part, nullptr, true);
  if (!measure) return 0;
  if (!sampler.use_empty()) {
    const DominatorTree dominators(*sampler.getFunction());
    const LoopInfo loops(dominators);
    IRBuilder<> builder(&sampler);
    sampler.replaceAllUsesWith(measure->emitSample(builder, loops, nullptr));
  }
  return measure->degree();
}

}  // namespace

bool isSampleMark(const CallBase& call) {
  const Function* callee = call.getCalledFunction();
  return isNamed(callee, kSampleOf) || isNamed(callee, kWithSample);
}

SmallVector<Value*> partsBehind(const Value& part) {
  return map_to_vector(samplersBehind(part), [](CallBase* each) { return each->getArgOperand(1); });
}

bool guessPart(CallBase& part) {
  unsigned degree = 0;
  for (CallBase* sampler : samplersBehind(part)) degree = std::max(degree, takeSample(*sampler));
  if (degree == 0) return false;
  IRBuilder<> builder(&part);
  Value* sample = part.getArgOperand(2);
  Value* size = degree == 2 ? builder.CreateFMul(sample, sample)
                            : builder.CreateUnaryIntrinsic(Intrinsic::fabs, sample);
  replaceAndErase(part, emitGuess(builder, part.getArgOperand(1), size));
  return true;
}

void removeSampleMarks(Function& copy) {
  for (CallBase* call : all<CallBase>(copy)) {
    if (!isSampleMark(*call)) continue;
    replaceAndErase(*call, isNamed(call->getCalledFunction(), kWithSample)
                               ? call->getArgOperand(1)
                               : ConstantFP::getZero(call->getType()));
  }
}

}  // namespace revenant::transform
