#include "analyse/analyse.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include "analyse/activity.hpp"
#include "analyse/certainty.hpp"
#include "analyse/infinities.hpp"
#include "prepare/drives.hpp"
#include "revenant/detail/replay_abi.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using Context = Activity::Context;

// Turns the lattices of one context into the facts of its instance.
class Summariser {
 public:
  Summariser(const Activity& activity, const PointsTo& pointsTo, Analysis& analysis)
      : activity_(activity), memory_(activity.memory()), pointsTo_(pointsTo), analysis_(analysis) {}

  Fact factOf(const Context& context, const Instruction& instruction) {
    Fact fact;
    fact.active = context.active(&instruction);
    fact.isVaried = context.varied.contains(&instruction);
    fact.isGivenVaried = any_of(instruction.operand_values(),
                                [&](const Value* each) { return context.varied.contains(each); });
    fact.encodes = activity_.encodes(context, instruction);
    fact.decodes = activity_.decodes(context, instruction);
    if (const auto* load = dyn_cast<LoadInst>(&instruction)) {
      fact.isNumber = activity_.kind(*load).isNumber;
      noteAccess(load->getPointerOperand(), fact.active, load->getAlign());
    } else if (const auto* store = dyn_cast<StoreInst>(&instruction)) {
      const AccessKind kind = activity_.kind(*store);
      const Value* pointer = store->getPointerOperand();
      fact.isNumber = kind.isNumber;
      fact.overwritten = activity_.storedLanes(context, *store)
                             .only(memory_.variedFor(pointer, kind) & memory_.at(pointer).useful);
      fact.planes = fact.overwritten.planes();
      // Writing a constant puts no number anywhere.
      const Lanes carried = context.active(store->getValueOperand());
      noteAccess(pointer, fact.overwritten, carried ? store->getAlign() : MaybeAlign());
    } else if (const auto* call = dyn_cast<CallBase>(&instruction)) {
      describeCall(*call, fact);
    }
    return fact;
  }

  // Only once every fact has been made.
  [[nodiscard]] DenseSet<const Instruction*> chunkSites() const {
    DenseSet<const Instruction*> sites;
    for (Object object = 0; object < pointsTo_.objectCount(); ++object) {
      if (accessed_.test(object) || (accessed_.test(kOutside) && pointsTo_.escaped(object) &&
                                     memory_.of(object).varied != 0)) {
        sites.insert(pointsTo_.site(object));
      }
    }
    return sites;
  }

 private:
  void noteAccess(const Value* pointer, Lanes lanes, MaybeAlign alignment) {
    if (!lanes) return;
    accessed_ |= pointsTo_.of(pointer);
    analysis_.mayMisalign |= alignment && !fillCells(lanes, *alignment);
  }

  // A function does, and so may a constant that is not text.
  bool mayLeadToVariable(const Value* value) const {
    StringRef text;
    if (value->getType()->isPointerTy())
      return !isa<ConstantData>(value) && !getConstantStringInfo(value, text);
    const Objects& objects = pointsTo_.mayHold(value);
    return value->getType()->isIntegerTy(64) &&
           objects.count() > (objects.test(kConstants) ? 1U : 0U);
  }

  PlaneSet activePlanes(const Value* pointer) const {
    const MemoryActivity::State state = memory_.at(pointer);
    return state.varied & state.useful;
  }

  void describeCall(const CallBase& call, Fact& fact) {
    const Lanes cells = cellsIn(cellBytes(Plane::Doubles));
    const Effect::Kind kind = effectOf(call).kind;
    if (isa<MemIntrinsic>(call) || is_contained({Effect::Overwritten, Effect::Consumed,
                                                 Effect::Inputs, Effect::Outputs, Effect::Active},
                                                kind)) {
      fact.planes = activePlanes(call.getArgOperand(0));
      const bool isEnd = kind == Effect::Inputs || kind == Effect::Outputs;
      noteAccess(call.getArgOperand(0), isEnd ? cells : cells.only(fact.planes), {});
    }
    if (call.getCalledOperand()->getName() == "revenant_call_writes" &&
        PatternMatch::match(call.getArgOperand(1),
                            PatternMatch::m_SpecificInt(detail::kUnknownBytes))) {
      accessed_ |= pointsTo_.of(call.getArgOperand(0));
    }
    if (const auto* copy = dyn_cast<MemTransferInst>(&call)) {
      fact.copied = fact.planes & memory_.at(copy->getRawSource()).varied;
      noteAccess(copy->getRawSource(), cells.only(fact.copied), leastAlignment(*copy));
    } else if (kind == Effect::Unknown || kind == Effect::Foreign) {
      fact.planes = memory_.outside().varied;
      if (fact.planes != 0) accessed_.set(kOutside);
      for (const Value* argument : call.args())
        fact.exposedArguments.push_back(fact.planes != 0 && mayLeadToVariable(argument));
    }
  }

  const Activity& activity_;
  const MemoryActivity& memory_;
  const PointsTo& pointsTo_;
  Analysis& analysis_;
  Objects accessed_;
};

// What lanes and steps cannot describe.
void refuseUnrepresentable(const Context& context, const Instruction& instruction,
                           Diagnostics& diagnostics) {
  const bool hasVariedOperand = any_of(instruction.operand_values(), [&](const Value* each) {
    return context.varied.contains(each);
  });
  if (bytesOf(instruction.getType(), instruction.getDataLayout()) > kMostLaneBytes &&
      (hasVariedOperand || context.varied.contains(&instruction))) {
    diagnostics.failBuild(instruction, *context.function,
                          {"a vector of more than 64 bytes", "it is passed or converted as a whole",
                           "use narrower vectors, or pass it by reference"});
  }
}

void noteInfinities(const Infinities& infinities, const Instruction& instruction, Fact& fact) {
  for (const Use& operand : instruction.operands()) {
    const auto note = [&](const DenseSet<const Use*>& found, std::uint8_t& operands) {
      if (found.contains(&operand)) operands |= 1U << operand.getOperandNo();
    };
    note(infinities.steep, fact.steep);
    note(infinities.flat, fact.flat);
    note(infinities.damped, fact.damped);
    note(infinities.cubed, fact.cubed);
  }
}

void decideTwins(Analysis& analysis) {
  for (Instance& instance : analysis.instances) {
    instance.hasDerivatives |= static_cast<bool>(instance.activeResult);
    for (const auto& [value, fact] : instance.facts) {
      const auto* call = dyn_cast<CallBase>(value);
      const Effect::Kind kind = call != nullptr ? effectOf(*call).kind : Effect::Computes;
      instance.hasDerivatives |=
          fact.active || fact.planes != 0 ||
          is_contained({Effect::Foreign, Effect::Operates, Effect::Inputs, Effect::Outputs}, kind);
      instance.needsTwin |=
          fact.isChunk || is_contained({Effect::Allocates, Effect::Frees, Effect::Unmaps,
                                        Effect::Collects, Effect::Refused, Effect::BlockSize},
                                       kind);
    }
    instance.needsTwin |= instance.hasDerivatives;
  }
  for (bool changed = true; changed;) {
    changed = false;
    for (Instance& instance : reverse(analysis.instances)) {
      for (const auto& [value, fact] : instance.facts) {
        if (fact.callee == nullptr) continue;
        changed |= fact.callee->needsTwin && !std::exchange(instance.needsTwin, true);
        changed |= fact.callee->hasDerivatives && !std::exchange(instance.hasDerivatives, true);
      }
    }
  }
}

}  // namespace

Analysis analyse(const Prepared& prepared, bool specialise, Diagnostics& diagnostics) {
  const PointsTo pointsTo(prepared);
  const Activity activity(prepared, pointsTo, specialise);
  refuseCertainCalls(activity, pointsTo, diagnostics);

  Analysis analysis;
  analysis.usesFloats = activity.usesFloats();
  analysis.indexesLeaveBlocks = pointsTo.indexesLeaveBlocks();
  DenseMap<const Context*, Instance*> instanceOf;
  for (const Context* context : activity.contexts()) {
    instanceOf[context] = &analysis.instances.emplace_back();
  }
  const Infinities infinities =
      findInfinities(NumberGraph(prepared, activity, pointsTo), prepared.open);
  Summariser summariser(activity, pointsTo, analysis);
  for (const Context* context : activity.contexts()) {
    Instance& instance = *instanceOf[context];
    instance.function = context->function;
    instance.mayBeCaught = activity.mayBeCaught(*context->function);
    instance.isStepCode = prepared.stepCode.contains(context->function);
    instance.isBlockCode = prepared.blockCode.contains(context->function);
    instance.activeResult = context->variedResult & context->usefulResult;
    for (const Argument& argument : context->function->args()) {
      instance.facts[&argument].active = context->active(&argument);
      instance.facts[&argument].isVaried = context->varied.contains(&argument);
    }
    for (const Instruction* instruction : activity.liveCode(*context->function)) {
      refuseUnrepresentable(*context, *instruction, diagnostics);
      Fact& fact = instance.facts[instruction] = summariser.factOf(*context, *instruction);
      if (fact.active) noteInfinities(infinities, *instruction, fact);
      if (const auto* call = dyn_cast<CallBase>(instruction)) {
        Instance* callee = instanceOf.lookup(context->callees.lookup(call));
        if (driveOf(*call)) callee->hasDerivatives = true;
        fact.callee = callee;
      }
    }
  }
  const DenseSet<const Instruction*> chunkSites = summariser.chunkSites();
  for (Instance& instance : analysis.instances) {
    for (auto& [value, fact] : instance.facts) {
      if (!isa<AllocaInst>(value)) continue;
      fact.startsWithZeros = prepared.stepsCallPassive && instance.isStepCode &&
                             pointsTo.escaped(pointsTo.of(value).find_first());
      fact.isChunk = fact.startsWithZeros || chunkSites.contains(cast<Instruction>(value));
    }
  }

  const auto addRoot = [&](const Function& function, bool exported) {
    Instance& root = *instanceOf[&activity.root(function)];
    root.exported = exported;
    root.hasDerivatives = true;
    analysis.roots[&function] = &root;
  };
  for (const Entry& entry : prepared.entries) addRoot(*entry.body, false);
  for (const Export& exported : prepared.exports) addRoot(*exported.wrapper, true);
  decideTwins(analysis);
  return analysis;
}

}  // namespace revenant::transform
