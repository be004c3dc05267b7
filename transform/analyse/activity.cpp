#include "analyse/activity.hpp"

#include "analyse/flows.hpp"
#include "analyse/instance.hpp"
#include "prepare/convergence.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

constexpr unsigned kMostSpecialisations = 6;
constexpr std::size_t kMostInstructionsForWords = 100;

bool add(DenseMap<const Value*, Lanes>& map, const Value* value, Lanes lanes) {
  return lanes && !isa<Constant>(value) && map[value].add(lanes);
}

// The plane that a mark of inputs or outputs names in its last argument.
PlaneSet markedPlanes(const CallBase& mark) {
  const auto* plane = dyn_cast<ConstantInt>(mark.getArgOperand(mark.arg_size() - 1));
  return plane != nullptr ? setOf(static_cast<Plane>(plane->getZExtValue())) : kAllPlanes;
}

PlaneSet operatedPlanes(const CallBase& mark) {
  const auto* planes = dyn_cast<ConstantInt>(mark.getArgOperand(1));
  return planes != nullptr ? planes->getZExtValue() & kAllPlanes : kAllPlanes;
}

bool marksBytes(const CallBase& mark) {
  const auto* planes = dyn_cast<ConstantInt>(mark.getArgOperand(1));
  return planes != nullptr && (planes->getZExtValue() & detail::kMayHoldAddresses) != 0;
}

// Written by the user with a fixed size, a copy may be a change of type; a struct's own is not.
bool mayRetype(const MemTransferInst& copy) {
  return isa<ConstantInt>(copy.getLength()) && !copy.hasMetadata(LLVMContext::MD_tbaa_struct) &&
         !copy.hasMetadata(LLVMContext::MD_tbaa);
}

}  // namespace

Activity::Activity(const Prepared& prepared, const PointsTo& pointsTo, bool specialise)
    : prepared_(prepared),
      memory_(pointsTo, prepared.open || prepared.byteViews.read != 0),
      integers_(*prepared.copies.front()->getParent(), prepared.open),
      caught_(findCaughtFunctions(prepared)),
      changesTypes_(prepared.open || prepared.byteViews.changesTypes),
      codes_(prepared),
      encodes_(prepared.open),
      decodes_(prepared.open || codes_.hasUnseenDecoders()) {
  for (Function* copy : prepared.copies) {
    const Blocks live = liveBlocks(*copy, mayBeCaught(*copy));
    std::vector<Instruction*>& code = liveCode_[copy];
    for (BasicBlock* block : ReversePostOrderTraversal<Function*>(copy)) {
      if (live.contains(block)) append_range(code, make_pointer_range(*block));
    }
    floatsUsed_ |= any_of(code, [](const Instruction* each) {
      return each->getType()->isFPOrFPVectorTy() && each->getType()->getScalarSizeInBits() <= 32;
    });
  }
  if (prepared.open ||
      any_of(prepared.entries, [](const Entry& entry) { return entry.mode == Mode::Record; })) {
    memory_.addToOutside({.varied = kAllPlanes, .useful = kAllPlanes});
  }
  // Another module may have copied a number's bytes into a pointer or an integer.
  if (prepared.open)
    memory_.addToOutside({.variedAsBits = kAllPlanes, .variedAsWords = kAllPlanes});
  misplaces_ = prepared.open;
  // Memory's facts settle first, so that no context is made for arguments that are only half known.
  findVaried(0);
  if (specialise) findVaried(kMostSpecialisations);
  findUseful();
}

AccessKind Activity::kind(const Instruction& access) const {
  AccessKind kind =
      kindOf(access, floatsUsed_, floatsUsed_ && prepared_.byteViews.mayCrossPlanes());
  if (changesTypes_ || kind.wordPlanes == 0) return kind;
  return {kind.lanes.only(kAllPlanes & ~kind.wordPlanes), true};
}

Activity::Context& Activity::contextFor(Function& function, SmallVector<Lanes> arguments) {
  // Pointers and integers nearly always only seem to be varied, and are not worth a large twin.
  if (liveCode(function).size() > kMostInstructionsForWords) {
    for (const auto [parameter, lanes] : zip(function.args(), arguments)) {
      if (parameter.getType()->isIntOrPtrTy()) lanes = {};
    }
  }
  Contexts& known = contexts_[&function];
  const bool isExact = known.exact.contains(arguments) || known.exact.size() < mostContexts_;
  Context*& context = isExact ? known.exact[arguments] : known.general;
  if (context == nullptr) {
    context = &storage_.emplace_back();
    context->function = &function;
  }
  return *context;
}

void Activity::listReachable() {
  reachable_.clear();
  for (const auto& [function, context] : roots_) reachable_.insert(context);
  for (std::size_t k = 0; k < reachable_.size(); ++k) {
    const Context& caller = *reachable_[k];
    for (const Instruction* instruction : liveCode(*caller.function)) {
      const auto* call = dyn_cast<CallBase>(instruction);
      if (Context* callee = call ? caller.callees.lookup(call) : nullptr) reachable_.insert(callee);
    }
  }
}

void Activity::findVaried(unsigned mostContexts) {
  mostContexts_ = mostContexts;
  contexts_.clear();
  storage_.clear();
  for (const Entry& entry : prepared_.entries) roots_[entry.body] = &contextFor(*entry.body, {});
  for (const Export& exported : prepared_.exports) {
    Function& wrapper = *exported.wrapper;
    Context& context = *(roots_[&wrapper] = &contextFor(wrapper, {}));
    const auto lanesAt = [&](int position) {
      return exportedLanes(wrapper.getFunctionType(), position, wrapper.getDataLayout());
    };
    for (const Argument& argument : wrapper.args()) {
      add(context.varied, &argument, lanesAt(static_cast<int>(argument.getArgNo())));
    }
    context.usefulResult = lanesAt(Interface::kResult);
  }
  for (bool changed = true; changed;) {
    changed = false;
    // New contexts join the end as they are made.
    for (std::size_t k = 0; k < storage_.size(); ++k) {  // NOLINT(modernize-loop-convert)
      for (const Instruction* instruction : liveCode(*storage_[k].function)) {
        changed |= stepVaried(storage_[k], *instruction);
        changed |= stepVariedCode(storage_[k], *instruction);
        changed |= stepWords(storage_[k], *instruction);
      }
    }
    for (const Value* place : prepared_.retyped) {
      const PlaneSet varied = place != nullptr ? memory_.at(place).varied : 0;
      if (varied == 0) continue;
      changed |= !std::exchange(changesTypes_, true);
      changed |= memory_.add(place, {.variedAsWords = varied});
    }
    changed = changed || (misplaces_ && wanted_.spread(liveCode_));
  }
  listReachable();
}

Lanes Activity::storedLanes(const Context& context, const StoreInst& store) const {
  const AccessKind access = kind(store);
  return access.isNumber ? access.lanes
                         : access.lanes | context.varied.lookup(store.getValueOperand());
}

Lanes Activity::withWantedHalves(const Instruction& value, Lanes usual) const {
  const Lanes inside = Lanes::inFirst(bytesOf(value.getType(), value.getDataLayout()));
  return usual | (wanted_.of(&value) & inside).only(usual.planes()).without(usual.parted());
}

bool Activity::stepVaried(Context& context, const Instruction& instruction) {
  if (const auto* load = dyn_cast<LoadInst>(&instruction)) {
    if (integers_.isPassive(*load)) return false;
    const AccessKind access = kind(*load);
    return add(context.varied, load,
               withWantedHalves(*load, access.lanes)
                   .only(memory_.variedFor(load->getPointerOperand(), access)));
  }
  if (const auto* store = dyn_cast<StoreInst>(&instruction)) {
    const Lanes varied = context.varied.lookup(store->getValueOperand());
    if (!varied) return false;
    if (integers_.noteVaried(*store)) return true;
    const Lanes stored = varied & storedLanes(context, *store);
    const PlaneSet planes = stored.planes();
    const AccessKind access = kind(*store);
    misplaces_ |= !fillCells(stored, store->getAlign());
    // The reverse sweep trusts a lane to lead back to the number, by whichever way that came.
    wanted_.want(store->getValueOperand(), stored.without(access.lanes));
    return memory_.add(store->getPointerOperand(),
                       {planes, access.isNumber ? 0 : planes, planes & access.narrowPlanes});
  }
  if (const auto* exit = dyn_cast<ReturnInst>(&instruction)) {
    return context.variedResult.add(context.varied.lookup(exit->getReturnValue()));
  }
  if (const auto* call = dyn_cast<CallBase>(&instruction)) {
    if (stepVariedCall(context, *call)) return true;
  }
  if (none_of(instruction.operand_values(),
              [&](const Value* operand) { return context.varied.contains(operand); })) {
    return false;
  }
  Lanes lanes;
  for (const Flow& flow : flowsOf(instruction)) {
    const Lanes operand = context.varied.lookup(instruction.getOperand(flow.operand));
    // Mixed bits can become a float only where there are floats.
    const PlaneSet planes = usedPlanes() | operand.planes();
    Lanes carried = carryForward(instruction, flow, operand).only(planes);
    if (carried && shiftsBits(instruction, flow)) {
      misplaces_ = true;
      carried = carried & withWantedHalves(
                              instruction,
                              canonicalLanes(instruction.getType(), instruction.getDataLayout()));
    }
    lanes.add(carried);
  }
  return add(context.varied, &instruction, lanes);
}

bool Activity::stepVariedCall(Context& context, const CallBase& call) {
  if (const auto* copy = dyn_cast<MemTransferInst>(&call)) {
    const MemoryActivity::State source = memory_.at(copy->getRawSource());
    misplaces_ |= !fillCells(cellsIn(sizeof(double)).only(source.varied), leastAlignment(*copy));
    return memory_.add(copy->getRawDest(),
                       {source.varied, mayRetype(*copy) ? source.varied : source.variedAsBits,
                        source.variedAsWords});
  }
  switch (effectOf(call).kind) {
    case Effect::Body: {
      const SmallVector<Lanes> arguments(
          map_range(call.args(), [&](const Use& use) { return context.varied.lookup(use.get()); }));
      Context& callee = contextFor(*call.getCalledFunction(), arguments);
      bool changed = std::exchange(context.callees[&call], &callee) != &callee;
      for (const auto [parameter, lanes] : zip(callee.function->args(), arguments)) {
        changed |= add(callee.varied, &parameter, lanes);
      }
      return add(context.varied, &call, callee.variedResult) || changed;
    }
    case Effect::Foreign:
      return add(context.varied, &call,
                 exportedLanes(call.getFunctionType(), Interface::kResult, call.getDataLayout()));
    case Effect::Inputs:
      return memory_.add(call.getArgOperand(0), {.varied = markedPlanes(call)});
    case Effect::Active:
      return !isNamed(call.getCalledFunction(), "revenant_mark_read") && stepVariedBuffer(call);
    default:
      return false;
  }
}

// Bits that one buffer holds as an integer may arrive in another as one. So may those of another
// program, in a message of bytes.
bool Activity::stepVariedBuffer(const CallBase& mark) {
  misplaces_ |= marksBytes(mark);
  const MemoryActivity::State before = inBuffers_;
  inBuffers_ = inBuffers_ | memory_.at(mark.getArgOperand(0));
  const PlaneSet planes = operatedPlanes(mark);
  const PlaneSet asBits = inBuffers_.variedAsBits | (marksBytes(mark) ? usedPlanes() : 0);
  return memory_.add(mark.getArgOperand(0),
                     {planes, planes & asBits, planes & inBuffers_.variedAsWords}) ||
         before != inBuffers_;
}

void Activity::findUseful() {
  for (bool changed = true; changed;) {
    changed = false;
    for (Context* context : reachable_) {
      for (const Instruction* instruction : reverse(liveCode(*context->function))) {
        changed |= stepUseful(*context, *instruction);
        changed |= stepUsefulCode(*context, *instruction);
      }
    }
  }
}

// The skipped term may load the number again, or use the terms that it is the difference of.
PlaneSet Activity::planesAtStake(const Context& context, const Shortcut& shortcut) const {
  if (shortcut.divisor != nullptr && !context.varied.contains(shortcut.divisor)) return 0;
  if (shortcut.kind >= ShortcutKind::Library) return kAllPlanes;
  const auto* load = dyn_cast<LoadInst>(shortcut.number);
  PlaneSet planes = load != nullptr ? memory_.at(load->getPointerOperand()).useful : 0;
  for (Value* term : termsOf(*shortcut.number)) {
    if (shortcut.kind != ShortcutKind::Term) planes |= context.useful.lookup(term).planes();
  }
  return planes;
}

// One whose result goes through stop_gradient is left alone.
bool Activity::isOfUsefulIteration(const Context& context, const Instruction& mark) {
  const auto [known, isNew] = iterations_.try_emplace(&mark);
  if (isNew) known->second = iterationOf(mark);
  SetVector<const Context*> callees;
  const auto counts = [&](const Context& in, ArrayRef<Instruction*> code) {
    return any_of(code, [&](const Instruction* step) {
      const auto* call = dyn_cast<CallBase>(step);
      if (const Context* callee = in.callees.lookup(call)) callees.insert(callee);
      return in.useful.contains(step) ||
             (call != nullptr &&
              is_contained({Effect::Operates, Effect::Foreign}, effectOf(*call).kind));
    });
  };
  return known->second.empty() || counts(context, known->second) ||
         std::ranges::any_of(growing(callees), [&](const Context* each) {
           return counts(*each, liveCode(*each->function));
         });
}

bool Activity::stepUseful(Context& context, const Instruction& instruction) {
  const auto use = [&](const Value* value, Lanes lanes) {
    return add(context.useful, value, lanes & context.varied.lookup(value));
  };
  if (const auto* store = dyn_cast<StoreInst>(&instruction)) {
    return context.varied.contains(store->getValueOperand()) &&
           use(store->getValueOperand(),
               storedLanes(context, *store).only(memory_.at(store->getPointerOperand()).useful));
  }
  if (const auto* exit = dyn_cast<ReturnInst>(&instruction)) {
    return exit->getReturnValue() != nullptr && use(exit->getReturnValue(), context.usefulResult);
  }
  if (const std::optional<Shortcut> shortcut = shortcutOf(instruction)) {
    const PlaneSet planes = shortcut->isTiedToIteration()
                                ? (isOfUsefulIteration(context, instruction) ? kAllPlanes : 0)
                                : planesAtStake(context, *shortcut);
    return use(shortcut->number, Lanes::every().ofPart(Part::Whole).only(planes));
  }
  const auto* call = dyn_cast<CallBase>(&instruction);
  bool changed = call != nullptr && stepUsefulCall(context, *call);
  const Lanes useful = context.useful.lookup(&instruction);
  if (!useful) return changed;
  if (const auto* load = dyn_cast<LoadInst>(&instruction)) {
    return memory_.add(load->getPointerOperand(), {.useful = useful.planes()});
  }
  for (const Flow& flow : flowsOf(instruction)) {
    changed |= use(instruction.getOperand(flow.operand), carryBackward(instruction, flow, useful));
  }
  return changed;
}

bool Activity::stepUsefulCall(Context& context, const CallBase& call) {
  if (const auto* copy = dyn_cast<MemTransferInst>(&call)) {
    return memory_.add(copy->getRawSource(), {.useful = memory_.at(copy->getRawDest()).useful});
  }
  bool changed = false;
  switch (effectOf(call).kind) {
    case Effect::Body: {
      Context& callee = *context.callees.lookup(&call);
      changed = callee.usefulResult.add(context.useful.lookup(&call));
      for (const auto [parameter, argument] : zip(callee.function->args(), call.args())) {
        changed |= add(context.useful, argument,
                       callee.useful.lookup(&parameter) & context.varied.lookup(argument));
      }
      return changed;
    }
    case Effect::Foreign:
    case Effect::Unknown:
      // It may use all that it is given, and all that has escaped.
      for (const Value* argument : call.args()) {
        changed |= add(context.useful, argument, context.varied.lookup(argument));
      }
      return memory_.addToOutside({.useful = kAllPlanes}) || changed;
    case Effect::Outputs:
      return memory_.add(call.getArgOperand(0), {.useful = markedPlanes(call)});
    case Effect::Active:
      return memory_.add(call.getArgOperand(0), {.useful = operatedPlanes(call)});
    case Effect::Consumed:
      return memory_.add(call.getArgOperand(0), {.useful = kAllPlanes});
    default:
      return false;
  }
}

}  // namespace revenant::transform
