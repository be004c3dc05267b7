#include "emit/reverse.hpp"

#include <llvm/IR/MDBuilder.h>

#include "bitcode/embedded.hpp"
#include "emit/derivative_code.hpp"
#include "emit/partial_sums.hpp"
#include "emit/records.hpp"
#include "emit/steep_steps.hpp"
#include "emit/windows.hpp"
#include "explain/checks.hpp"
#include "plan/recompute.hpp"

namespace revenant::transform {

namespace {

// Popped values, adjoints, counters and storage live in slots, which the optimiser makes registers.
class ReverseEmitter {
 public:
  ReverseEmitter(const Twin& twin, const Plan& plan, TwinTable& table)
      : twin_(twin),
        plan_(plan),
        table_(table),
        function_(table.reverseOf(*twin.instance)),
        task_(function_.getArg(0)),
        builder_(function_.getContext(), newAliasScope(function_.getContext())),
        entry_(newBlock("entry")),
        cursor_(function_, task_),
        interface_(interfaceOf(*twin.instance)) {}

  void run() {
    const SmallVector<BasicBlock*> order = twin_.liveInOrder();
    for (const BasicBlock* block : reverse(order)) reverseOf_[block] = newBlock(block->getName());
    emitEntry();
    for (const Window& window : plan_.windows) windows_.try_emplace(&window, window, function_);
    for (BasicBlock* block : order) emitBlock(*block);
    steepSteps_.report("revenant_reverse_steep");
    addPartialSums(function_, adjointSlots_);
  }

  void operator()(const LinearStep& step) {
    DenseMap<unsigned, Value*> results;
    for (const Lane lane : twin_.fact(at_).active.list()) results[lane.key()] = take({at_, lane});
    for (const LinearStep::Term& term : step.terms) {
      Value* adjoint = results[term.result.key()];
      Value* scale = valueOf(term.partial.scale);
      if (scale != nullptr && at_->getType()->isIntOrIntVectorTy())
        scale = builder_.unlessPoisoned(adjoint, scale);
      Value* gate = valueOf(term.partial.gate);
      if (term.mayBeFlat && gate != nullptr) gate = steepSteps_.openIfTilted(gate);
      Value* amount =
          builder_.times(adjoint, term.mayBeFlat ? steepSteps_.tilted(scale) : scale, gate);
      checkAdjoint(builder_, twin_, *at_, adjoint, amount);
      if (term.steep != nullptr) amount = steepSteps_.undo(*at_, term, scale, adjoint, amount);
      add(term.operand, amount, term.parts ? term.result.part : Part::Whole);
    }
    for (const LinearStep::Join& join : step.joins) {
      Value* adjoint = results[join.result.key()];
      Value* witness = callSupport(builder_, "revenant_adjoints_witness",
                                   {task_, builder_.inPlane(adjoint, Plane::Doubles)});
      for (const Lane half : Lanes(join.result).parted().list())
        add({join.operand, half}, half.part == Part::Last ? adjoint : witness);
    }
  }

  void operator()(const LoadStep& step) {
    if (const auto [window, delay] = plan_.delays.lookup(at_); window != nullptr) {
      const Lane lane = step.lanes.list().front();
      WindowSums& sums = windows_.find(window)->second;
      if (at_ == window->leader) sums.aim(builder_, addressOf(step.from, lane.plane));
      return sums.add(builder_, delay, take({at_, lane}));
    }
    const auto lanes = step.lanes.list();
    const auto adjoints = map_to_vector(lanes, [&](Lane lane) { return take({at_, lane}); });
    if (step.from.pseudoAddress == nullptr) return undoLoad(step, adjoints);
    Value* isNeeded = callSupport(builder_, "revenant_is_between_lanes", {task_});
    for (Value* adjoint : adjoints) {
      isNeeded = builder_.CreateOr(
          isNeeded, builder_.CreateFCmpUNE(adjoint, Constant::getNullValue(adjoint->getType())));
    }
    onlyIf(isNeeded, [&] { undoLoad(step, adjoints); });
  }

  void operator()(const StoreStep& step) {
    if (step.to.pseudoAddress == nullptr || !step.carried) return undoStore(step);
    onlyIf(callSupport(
               builder_, "revenant_may_hold",
               {task_, valueOf(step.to.pseudoAddress), step.bytes, builder_.getInt32(step.planes)}),
           [&] { undoStore(step); });
  }

  void operator()(const CopyStep& step) {
    if (!step.cells) {
      callSupport(builder_, "revenant_copy_adjoints",
                  {task_, valueOf(step.to.pseudoAddress), valueOf(step.from.pseudoAddress),
                   valueOf(step.bytes), builder_.getInt32(step.planes), step.to.tears});
      return;
    }
    // All are taken before any is added, since the two may overlap.
    const auto lanes = step.cells.list();
    const auto adjoints = map_to_vector(lanes, [&](Lane lane) { return takeFrom(step.to, lane); });
    for (const auto [lane, adjoint] : zip(lanes, adjoints)) addTo(step.from, lane, adjoint);
  }

  void operator()(const CallStep& step) {
    auto& call = cast<CallBase>(*at_);
    SmallVector<Value*> arguments{task_};
    if (Value* buffer = builder_.newBuffer(step)) arguments.push_back(buffer);
    for (const auto [k, slot] : enumerate(step.interface.slots)) {
      if (slot.position == Interface::kResult)
        builder_.storeSlot(take({&call, slot.lane}), arguments[1], k);
    }
    // Another module's forward twin, or an operation, pushes its own reverse last.
    Value* callee = step.callee != nullptr ? &table_.reverseOf(*step.callee)
                                           : cursor_.pop(builder_, builder_.getPtrTy())[0];
    cursor_.storeToTask(builder_);
    const SmallVector<Type*> parameters(arguments.size(), builder_.getPtrTy());
    builder_.CreateCall(FunctionType::get(builder_.getVoidTy(), parameters, false), callee,
                        arguments);
    cursor_.loadFromTask(builder_);
    for (const auto [k, slot] : enumerate(step.interface.slots)) {
      if (slot.position == Interface::kResult) continue;
      add({call.getArgOperand(slot.position), slot.lane},
          builder_.loadSlot(arguments[1], k, slot.lane.carrier()));
    }
  }

  void operator()(const UnknownStep& step) {
    for (const Variable& argument : step.arguments) {
      add(argument, Diagnostics::loadPoison(builder_, step.site));
    }
    for (Value* exposure : step.exposures) {
      callSupport(builder_, "revenant_poison_exposed",
                  {task_, valueOf(exposure), builder_.getInt32(step.planes), step.site});
    }
  }

  void operator()(const CodeStep& step) {
    for (const Lane lane : step.lanes.list()) {
      AllocaInst* slot = slotFor({step.value, lane}, Part::Whole);
      if (step.decodes) {
        builder_.enterCode(task_, load(slot));
        if (plan_.parted.contains({step.value, lane.key()}))
          builder_.enterCode(task_, load(slotFor({step.value, lane}, Part::Last)));
      } else {
        builder_.CreateStore(builder_.leaveCode(task_, load(slot), step.site), slot);
      }
    }
  }

  void operator()(const TrialStep& step) {
    add(step.number, callSupport(builder_, ("revenant_reverse_" + step.kind).str(),
                                 {task_, step.site, valueOf(step.given),
                                  builder_.inPlane(take(step.number), Plane::Doubles)}));
  }

  void operator()(const IdleStep& step) {
    callSupport(builder_, "revenant_test_idle_loop",
                {task_, step.site, valueOf(step.hasVanished), valueOf(step.moves)});
  }

  void operator()(const ShortcutStep& step) {
    add(step.number, callSupport(builder_, "revenant_reverse_shortcut",
                                 {task_, step.site, valueOf(step.isTaken), step.tolerance,
                                  valueOf(step.allowance)}));
  }

  void operator()(const EndStep& step) {
    callSupport(builder_, step.isInputs ? "revenant_reverse_inputs" : "revenant_reverse_outputs",
                {task_});
  }

 private:
  // Nearly all bits that go through the runtime were never a number's.
  void onlyIf(Value* condition, function_ref<void()> emit) {
    BasicBlock* rare = newBlock("");
    BasicBlock* after = newBlock("");
    builder_.CreateCondBr(condition, rare, after,
                          MDBuilder(builder_.getContext()).createUnlikelyBranchWeights());
    builder_.SetInsertPoint(rare);
    auto known = recomputed_;
    emit();
    recomputed_ = std::move(known);
    builder_.CreateBr(after);
    builder_.SetInsertPoint(after);
  }

  void undoLoad(const LoadStep& step, ArrayRef<Value*> adjoints) {
    const bool direct = step.from.pseudoAddress == nullptr;
    std::array sums{builder_.zero(Plane::Doubles), builder_.zero(Plane::Floats)};
    for (const auto [lane, adjoint] : zip(step.lanes.list(), adjoints)) {
      addTo(step.from, lane, adjoint);
      if (step.inPieces == nullptr || lane.isWitness()) continue;
      if (direct) {
        callOnCell("revenant_spread_poison", step.from, lane,
                   {builder_.inPlane(adjoint, Plane::Doubles)});
      } else {
        Value*& sum = sums[indexOf(lane.plane)];
        sum = builder_.sum(sum, adjoint);
      }
    }
    if (direct) return;
    builder_.callBetweenLanes("revenant_poison_between_lanes", task_,
                              valueOf(step.from.pseudoAddress), *at_, step, sums);
  }

  void undoStore(const StoreStep& step) {
    const bool direct = step.to.pseudoAddress == nullptr;
    if (direct) expectAlone(step);
    std::array<Value*, kPlanes.size()> inEveryLane{};
    // Halves are read first, since taking a whole lane clears them.
    for (const Lane lane : (direct ? step.cells : step.carried).list()) {
      Value* adjoint = takeFrom(step.to, lane);
      if (step.carried.has(lane)) add({step.value, lane}, adjoint);
      if (direct || step.inPieces == nullptr || lane.isWitness()) continue;
      Value*& poison = inEveryLane[indexOf(lane.plane)];
      poison =
          builder_.gated(poison != nullptr ? poison : builder_.inPlane(adjoint, Plane::Doubles),
                         builder_.CreateFCmpUNO(adjoint, adjoint));
    }
    if (direct) return;
    Value* first = valueOf(step.to.pseudoAddress);
    for (const Plane plane : kPlanes) {
      if (step.inPieces == nullptr || !step.carried.only(setOf(plane))) continue;
      Value* poison = inEveryLane[indexOf(plane)];
      callSupport(builder_, "revenant_expect_none",
                  {task_, first, step.bytes, builder_.planeArgument(plane),
                   builder_.getInt64(step.cells.lastBytes(plane)), step.inPieces,
                   poison != nullptr ? poison : builder_.zero(Plane::Doubles)});
    }
    callSupport(builder_, "revenant_clear",
                {task_, first, valueOf(step.bytes), builder_.getInt32(step.planes), step.to.tears,
                 noData()});
  }

  Value* noData() { return ConstantPointerNull::get(builder_.getPtrTy()); }

  void callOnCell(StringRef name, const Place& place, Lane lane, ArrayRef<Value*> more) {
    const Anchor& anchor = *place.anchors[indexOf(lane.plane)];
    Value* offset = builder_.CreatePtrDiff(builder_.getInt8Ty(), addressOf(place, lane.plane),
                                           rebased_[&anchor]);
    SmallVector<Value*> arguments{task_, valueOf(anchor.token),
                                  builder_.CreateAdd(offset, builder_.getInt64(lane.lastByte)),
                                  builder_.planeArgument(lane.plane)};
    append_range(arguments, more);
    callSupport(builder_, name, arguments);
  }

  void expectAlone(const StoreStep& step) {
    for (const Lane lane : (step.inPieces != nullptr ? step.carried : Lanes()).list()) {
      callOnCell("revenant_expect_alone", step.to, lane,
                 {builder_.getInt32(step.carried.planes()), step.inPieces});
    }
  }

  BasicBlock* newBlock(const Twine& name) {
    return BasicBlock::Create(function_.getContext(), name, &function_);
  }

  AllocaInst* slotFor(const Value* value) {
    AllocaInst*& slot = values_[value];
    return slot != nullptr ? slot : slot = newSlot(function_, value->getType());
  }

  AllocaInst* slotFor(const Anchor& anchor) {
    AllocaInst*& slot = storage_[&anchor];
    return slot != nullptr ? slot : slot = newSlot(function_, builder_.getPtrTy());
  }

  // A variable that is parted has one more for each part.
  AllocaInst* slotFor(const Variable& variable, Part part) {
    AllocaInst*& slot = adjoints_[{variable.value, variable.lane.key(), part}];
    if (slot == nullptr) {
      Value* zero =
          builder_.zero((part == Part::Whole ? variable.lane : variable.lane.half(part)).carrier());
      slot = newSlot(function_, zero->getType());
      IRBuilder<>(slot->getNextNode()).CreateStore(zero, slot);
      adjointSlots_.push_back(slot);
    }
    return slot;
  }

  Value* load(AllocaInst* slot) { return builder_.CreateLoad(slot->getAllocatedType(), slot); }
  [[nodiscard]] bool isActive(const Variable& variable) const {
    return twin_.fact(variable.value).active.has(variable.lane);
  }

  // An adjoint is complete at its value's definition, and starts from zero for the one before.
  Value* take(const Variable& variable) {
    if (!isActive(variable)) return builder_.zero(variable.lane.carrier());
    const auto takePart = [&](Part part) {
      Value* adjoint = load(slotFor(variable, part));
      builder_.CreateStore(Constant::getNullValue(adjoint->getType()), slotFor(variable, part));
      return adjoint;
    };
    Value* whole = takePart(Part::Whole);
    Constant* tears = plan_.parted.lookup({variable.value, variable.lane.key()});
    return tears != nullptr ? builder_.sum(whole, builder_.join(takePart, tears)) : whole;
  }

  void add(const Variable& variable, Value* amount, Part part = Part::Whole) {
    if (!isActive(variable)) return;
    AllocaInst* slot = slotFor(variable, part);
    builder_.CreateStore(
        builder_.sum(load(slot), builder_.CreateFPCast(amount, slot->getAllocatedType())), slot);
  }

  // The value that the forward sweep had, in the iteration now being undone.
  Value* valueOf(Value* value) {
    if (value == nullptr || !isa<Instruction, Argument>(value)) return value;
    if (Value* known = recomputed_.lookup(value)) return known;
    Value* result = recompute(value);
    return recomputed_[value] = result;
  }

  Value* recompute(Value* value) {
    if (plan_.stored.contains(value) || isFree(value, plan_)) return load(slotFor(value));
    if (Value* formula = plan_.formulas.lookup(value)) return valueOf(formula);
    if (plan_.rereads.contains(value)) return reread(cast<LoadInst>(*value));
    Instruction* clone = cast<Instruction>(value)->clone();
    for (Use& operand : clone->operands()) operand.set(valueOf(operand));
    clone->setDebugLoc({});
    clone->setAAMetadata(AAMDNodes());
    return builder_.Insert(clone);
  }

  Value* reread(LoadInst& original) {
    const Reread from = plan_.rereads.lookup(&original);
    Value* saved = builder_.CreatePtrAdd(savedRanges_, valueOf(from.savedBase));
    Value* address =
        builder_.relocate(original.getPointerOperand(), from.base, saved, Plane::Floats, plan_,
                          [&](Value* index) { return valueOf(index); });
    LoadInst* again = builder_.CreateAlignedLoad(original.getType(), address, Align(1));
    again->setMetadata(LLVMContext::MD_alias_scope, builder_.ownMemory());
    return again;
  }

  Value* rebase(const Anchor& anchor) {
    return builder_.callForAnchor(
        anchor, "revenant_rebase",
        {task_, valueOf(anchor.token), builder_.planeArgument(anchor.plane)});
  }

  Value* addressOf(const Place& place, Plane plane) {
    const Anchor& anchor = *place.anchors[indexOf(plane)];
    Value*& storage = rebased_[&anchor];
    if (storage == nullptr)
      storage = anchor.scope != nullptr ? load(slotFor(anchor)) : rebase(anchor);
    return builder_.relocate(place.pointer, anchor.base, storage, plane, plan_,
                             [&](Value* index) { return valueOf(index); });
  }

  AAMDNodes aliasingOf(const Place& place) {
    AAMDNodes nodes = place.scopes;
    nodes.NoAlias = MDNode::concatenate(nodes.NoAlias, builder_.ownMemory());
    return nodes;
  }

  Value* takeFrom(const Place& place, Lane lane) {
    if (place.pseudoAddress != nullptr) {
      return builder_.readLane("revenant_take", task_, valueOf(place.pseudoAddress), lane,
                               noData());
    }
    Value* address = addressOf(place, lane.plane);
    Value* adjoint = builder_.loadCell(address, lane, aliasingOf(place));
    builder_.storeCell(builder_.zero(lane.plane), address, lane, aliasingOf(place));
    return adjoint;
  }

  void addTo(const Place& place, Lane lane, Value* amount) {
    if (place.pseudoAddress != nullptr) {
      builder_.addToLane(task_, valueOf(place.pseudoAddress), lane, amount, place.tears);
      return;
    }
    Value* address = addressOf(place, lane.plane);
    Value* before = builder_.loadCell(address, lane, aliasingOf(place));
    builder_.storeCell(builder_.sum(before, amount), address, lane, aliasingOf(place));
  }

  void forWindowsAt(const BasicBlock& header, decltype(&WindowSums::advance) action) {
    for (auto& [window, sums] : windows_) {
      if (window->loop->getHeader() != &header) continue;
      const auto& step = std::get<LoadStep>(plan_.steps.find(window->leader)->second.front());
      (sums.*action)(builder_, aliasingOf(step.from));
    }
  }

  void emitEntry() {
    builder_.SetInsertPoint(entry_);
    cursor_.loadFromTask(builder_);
    savedRanges_ = builder_.CreateLoad(
        builder_.getPtrTy(),
        builder_.CreateConstInBoundsGEP1_64(
            builder_.getInt8Ty(), task_,
            offsetof(detail::TaskState, savedRanges) + offsetof(detail::StackState, start)));
    const auto exits =
        map_to_vector(twin_.exits(), [&](BasicBlock* exit) { return reverseOf_[exit]; });
    if (exits.empty()) {
      builder_.CreateUnreachable();
    } else if (exits.size() == 1) {
      builder_.CreateBr(exits[0]);
    } else {
      choose(cursor_.pop(builder_, exitNumberType(exits.size(), builder_.getContext()))[0], exits);
    }
  }

  void choose(Value* number, ArrayRef<BasicBlock*> targets) {
    SwitchInst* choice = builder_.CreateSwitch(number, targets[0]);
    for (const auto [k, target] : drop_begin(enumerate(targets))) {
      choice->addCase(ConstantInt::get(cast<IntegerType>(number->getType()), k), target);
    }
  }

  void emitBlock(BasicBlock& block) {
    const BlockPlan& here = plan_.blocks.find(&block)->second;
    builder_.SetInsertPoint(reverseOf_[&block]);
    recomputed_.clear();
    rebased_.clear();
    if (!here.record.empty()) {
      const auto types =
          map_to_vector(here.record, [](const Value* each) { return each->getType(); });
      for (const auto [value, popped] : zip(here.record, cursor_.pop(builder_, types))) {
        builder_.CreateStore(popped, slotFor(value));
      }
    }
    if (auto* exit = dyn_cast<ReturnInst>(block.getTerminator())) {
      for (const auto [k, slot] : enumerate(interface_.slots)) {
        if (slot.position != Interface::kResult) continue;
        add({exit->getReturnValue(), slot.lane},
            builder_.loadSlot(function_.getArg(1), k, slot.lane.carrier()));
      }
    }
    for (Instruction* instruction : here.undone) {
      at_ = instruction;
      for (const Step& step : reverse(plan_.steps.find(at_)->second)) std::visit(*this, step);
    }
    forWindowsAt(block, &WindowSums::advance);
    for (const Anchor* anchor : here.rebased)
      builder_.CreateStore(rebase(*anchor), slotFor(*anchor));
    Value* routeValue = valueOf(here.route.value);
    const auto lasts =
        map_to_vector(here.loopsLeft, [&](const auto& left) { return valueOf(left.second); });
    for (const auto [left, last] : zip(here.loopsLeft, lasts))
      builder_.CreateStore(last, slotFor(left.first));
    follow(block, here.route, routeValue);
  }

  void follow(BasicBlock& block, const Route& route, Value* value) {
    if (route.kind == Route::Start) return emitReturn();
    const auto edges = map_to_vector(route.targets, [&](BasicBlock* from) {
      return route.kind == Route::Skip ? reverseOf_[from] : undoEdge(*from, block);
    });
    if (route.kind == Route::Selector) {
      choose(value, edges);
    } else if (route.kind == Route::Condition) {
      builder_.CreateCondBr(value, edges[0], edges[1]);
    } else if (route.kind == Route::Iteration) {
      builder_.CreateStore(builder_.CreateNSWSub(value, builder_.getInt64(1)),
                           slotFor(route.value));
      builder_.CreateCondBr(builder_.CreateIsNull(value), edges[0], edges[1]);
    } else {
      builder_.CreateBr(edges[0]);
    }
  }

  // Phis act all at once, so all are taken before any is added.
  BasicBlock* undoEdge(BasicBlock& from, BasicBlock& to) {
    const IRBuilderBase::InsertPointGuard guard(builder_);
    BasicBlock* edge = newBlock("");
    builder_.SetInsertPoint(edge);
    if (!plan_.analyses->dominators.dominates(&to, &from)) forWindowsAt(to, &WindowSums::drain);
    SmallVector<std::pair<Variable, Value*>> passed;
    for (PHINode& phi : to.phis()) {
      for (const Lane lane : twin_.fact(&phi).active.list()) {
        passed.push_back({{phi.getIncomingValueForBlock(&from), lane}, take({&phi, lane})});
      }
    }
    for (const auto& [incoming, adjoint] : passed) add(incoming, adjoint);
    builder_.CreateBr(reverseOf_[&from]);
    return edge;
  }

  void emitReturn() {
    for (const auto [k, slot] : enumerate(interface_.slots)) {
      if (slot.position == Interface::kResult) continue;
      builder_.storeSlot(take({twin_.function->getArg(slot.position), slot.lane}),
                         function_.getArg(1), k);
    }
    cursor_.storeToTask(builder_);
    builder_.CreateRetVoid();
  }

  const Twin& twin_;
  const Plan& plan_;
  TwinTable& table_;
  Function& function_;
  Value* task_;
  DerivativeBuilder builder_;
  BasicBlock* entry_;
  Cursor cursor_;
  Interface interface_;
  SteepSteps steepSteps_{builder_, function_, task_, plan_.analyses->loops};
  Value* savedRanges_ = nullptr;
  DenseMap<const BasicBlock*, BasicBlock*> reverseOf_;
  DenseMap<const Value*, AllocaInst*> values_;
  DenseMap<const Anchor*, AllocaInst*> storage_;
  DenseMap<std::tuple<const Value*, unsigned, Part>, AllocaInst*> adjoints_;
  SmallVector<AllocaInst*> adjointSlots_;
  MapVector<const Window*, WindowSums> windows_;
  // Within the current block.
  DenseMap<const Value*, Value*> recomputed_;
  DenseMap<const Anchor*, Value*> rebased_;
  Instruction* at_ = nullptr;
};

}  // namespace

void emitReverse(const Twin& twin, const Plan& plan, TwinTable& table) {
  ReverseEmitter(twin, plan, table).run();
}

}  // namespace revenant::transform
