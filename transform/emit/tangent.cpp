#include "emit/tangent.hpp"

#include "bitcode/embedded.hpp"
#include "emit/derivative_code.hpp"
#include "emit/steep_steps.hpp"
#include "emit/tangent_sum.hpp"
#include "prepare/drives.hpp"

namespace revenant::transform {

namespace {

class TangentEmitter {
 public:
  TangentEmitter(Twin& twin, const Plan& plan, bool plainest)
      : twin_(twin),
        plan_(plan),
        plainest_(plainest),
        builder_(twin.function->getContext(), newAliasScope(twin.function->getContext())),
        interface_(interfaceOf(*twin.instance)) {
    aliasing_.Scope = builder_.ownMemory();
  }

  CallBuffers run() {
    separateUserMemory(twin_, builder_.ownMemory());
    if (!plainest_) testedLater_ = findTestedLater(twin_, plan_);
    const SmallVector<CallBase*> recursions = findRecursions();
    const Anchor* passedDown = plainest_ ? nullptr : findFixedAnchor(recursions);
    for (const Anchor& anchor : plan_.anchors) emitLookups(anchor, &anchor == passedDown);
    if (passedDown != nullptr) passLookupDown(*passedDown, recursions);
    receiveArguments();
    const SmallVector<PHINode*> phis = all<PHINode>(*twin_.function);
    for (PHINode* phi : phis) {
      builder_.SetInsertPoint(phi);
      for (const Lane lane : twin_.fact(phi).active.list()) {
        define({phi, lane}, builder_.CreatePHI(builder_.zero(lane.carrier())->getType(), 2));
      }
    }
    for (const auto& [instruction, steps] : plan_.steps) {
      for (const Step& step : steps) {
        builder_.SetInsertPoint(at_ = instruction);
        std::visit(*this, step);
      }
    }
    for (PHINode* phi : phis) completePhis(*phi);
    for (BasicBlock* exit : twin_.exits()) returnResult(*exit);
    steepSteps_.report("revenant_tangent_steep");
    // Where an invoke leaves a loop, its result's tangent is loaded after the phi that names it.
    for (InvokeInst* invoke : all<InvokeInst>(*twin_.function)) {
      FoldSingleEntryPHINodes(invoke->getNormalDest());
    }
    return std::move(buffers_);
  }

  void operator()(const LinearStep& step) {
    builder_.SetInsertPoint(step.next);
    for (const LinearStep::Term& term : step.terms) {
      const Variable& operand = term.operand;
      Partial partial = term.partial;
      TangentSum sum = term.parts && term.result.part != Part::Last ? TangentSum(witnessOf(operand))
                                                                    : sumOf(operand);
      if (term.steep != nullptr) sum = TangentSum(steepSteps_.take(*at_, term, tangentOf(operand)));
      if (term.mayBeFlat && partial.gate != nullptr)
        partial.gate = steepSteps_.openIfInfinite(partial.gate, tangentOf(operand));
      if (term.isCubed) partial.scale = steepSteps_.faintAtZero(partial.scale, operand.value);
      if (term.isDamped) sum.damp(builder_, partial.scale);
      if (partial.scale != nullptr && at_->getType()->isIntOrIntVectorTy())
        partial.scale = builder_.unlessPoisoned(tangentOf(operand), partial.scale);
      tangents_[{at_, term.result.key()}].add(builder_, sum, partial, term.result.carrier());
    }
    for (const LinearStep::Join& join : step.joins) {
      const auto carried = [&](Part part) {
        return tangentOf({join.operand, join.result.half(part)});
      };
      tangents_[{at_, join.result.key()}].add(
          builder_, TangentSum(builder_.join(carried, join.tears)), {}, join.result.plane);
    }
    if (testedLater_.contains(at_)) return;
    for (const Lane lane : twin_.fact(at_).active.list())
      define({at_, lane}, tangentOf({at_, lane}));
  }

  void operator()(const LoadStep& step) {
    for (const Lane lane : step.lanes.list()) define({at_, lane}, read(step.from, lane));
    if (step.from.pseudoAddress == nullptr) return expectAlone(step);
    std::array inEveryLane{builder_.zero(Plane::Doubles), builder_.zero(Plane::Floats)};
    if (const auto only = naturalLane(at_->getType()); only && step.lanes == Lanes(*only))
      inEveryLane[indexOf(only->plane)] = tangentOf({at_, *only});
    builder_.callBetweenLanes("revenant_expect_none", twin_.task, step.from.pseudoAddress, *at_,
                              step, inEveryLane);
  }

  void operator()(const StoreStep& step) {
    if (step.to.pseudoAddress == nullptr) {
      for (const Lane lane : step.cells.list()) write(step.to, lane, tangentOf({step.value, lane}));
      return;
    }
    callSupport(builder_, "revenant_clear",
                {twin_.task, step.to.pseudoAddress, step.bytes, builder_.getInt32(step.planes),
                 step.to.tears, step.to.pointer});
    for (const Lane lane : step.carried.list()) {
      builder_.addToLane(twin_.task, step.to.pseudoAddress, lane, tangentOf({step.value, lane}),
                         step.to.tears);
    }
  }

  void operator()(const CopyStep& step) {
    if (!step.cells) {
      callSupport(
          builder_, "revenant_copy_tangents",
          {twin_.task, step.to.pseudoAddress, step.from.pseudoAddress, step.bytes,
           builder_.getInt32(step.planes), step.to.tears, step.to.pointer, step.from.pointer});
      return;
    }
    const auto lanes = step.cells.list();
    const auto tangents = map_to_vector(lanes, [&](Lane lane) { return read(step.from, lane); });
    for (const auto [lane, tangent] : zip(lanes, tangents)) write(step.to, lane, tangent);
  }

  void operator()(const CallStep& step) {
    auto& call = cast<CallBase>(*at_);
    Value* buffer = buffers_[&call] = builder_.newBuffer(step);
    for (const auto [k, slot] : enumerate(step.interface.slots)) {
      if (slot.position == Interface::kResult) continue;
      builder_.storeSlot(tangentOf({call.getArgOperand(slot.position), slot.lane}), buffer, k);
    }
    for (const auto [k, slot] : enumerate(step.interface.slots)) {
      if (slot.position != Interface::kResult) continue;
      builder_.SetInsertPoint(placeAfter(call));
      define({&call, slot.lane}, builder_.loadSlot(buffer, k, slot.lane.carrier()));
    }
  }

  void operator()(const UnknownStep& step) {
    for (const Variable& argument : step.arguments) {
      Value* isActive =
          builder_.CreateFCmpUNE(tangentOf(argument), builder_.zero(argument.lane.carrier()));
      callSupport(builder_, "revenant_refuse_if", {twin_.task, isActive, step.site});
    }
    // The runtime drops each exposure once it is checked, newest first.
    for (Value* exposure : reverse(step.exposures)) {
      callSupport(builder_, "revenant_check_exposed",
                  {twin_.task, exposure, builder_.getInt32(step.planes), step.site});
    }
  }

  void operator()(const CodeStep& step) {
    builder_.SetInsertPoint(step.next);
    for (const Lane lane : step.lanes.list()) {
      Value* tangent = tangentOf({step.value, lane});
      if (step.decodes) {
        define({step.value, lane}, builder_.leaveCode(twin_.task, tangent, step.site));
      } else {
        builder_.enterCode(twin_.task, tangent);
      }
    }
  }

  void operator()(const TrialStep& step) {
    // A gap's ends have cancelled before anything huge multiplies it.
    if (step.kind.starts_with("gap")) return;
    callSupport(builder_, ("revenant_tangent_" + step.kind).str(),
                {twin_.task, step.site, step.given,
                 builder_.inPlane(tangentOf(step.number), Plane::Doubles),
                 builder_.CreateFPCast(step.number.value, builder_.getDoubleTy())});
  }

  void operator()(const IdleStep& step) {
    callSupport(builder_, "revenant_test_idle_loop",
                {twin_.task, step.site, step.hasVanished, step.moves});
  }

  void operator()(const ShortcutStep& step) {
    Value* slope = builder_.CreateFPCast(tangentOf(step.number), builder_.getDoubleTy());
    callSupport(builder_, "revenant_tangent_shortcut",
                {twin_.task, step.site, step.isTaken, step.tolerance, step.allowance, slope});
  }

  // The runtime sets and reads these tangents when it sets and reads the values.
  void operator()(const EndStep& /*step*/) {}

 private:
  void define(const Variable& variable, Value* tangent) {
    tangents_[{variable.value, variable.lane.key()}] = TangentSum(tangent);
  }

  void expectAlone(const LoadStep& step) {
    for (const Lane lane : (step.inPieces != nullptr ? step.lanes : Lanes()).list()) {
      callSupport(builder_, "revenant_expect_alone_at",
                  {twin_.task, step.from.pointer, builder_.getInt64(lane.lastByte),
                   builder_.planeArgument(lane.plane), builder_.getInt32(step.lanes.planes()),
                   step.inPieces});
    }
  }

  TangentSum sumOf(const Variable& variable) {
    return tangents_.lookup({variable.value, variable.lane.key()});
  }

  Value* tangentOf(const Variable& variable) {
    Value* tangent = sumOf(variable).test(builder_);
    return tangent != nullptr ? tangent : builder_.zero(variable.lane.carrier());
  }

  Value* witnessOf(const Variable& whole) {
    Value* lastTwoBytes = builder_.getInt64(0);
    if (Type* type = whole.value->getType(); !type->isAggregateType()) {
      Value* bits = builder_.CreateBitOrPointerCast(
          whole.value, builder_.getIntNTy(at_->getDataLayout().getTypeSizeInBits(type)));
      bits = builder_.CreateLShr(bits, 8UL * (whole.lane.lastByte - 1));
      lastTwoBytes = builder_.CreateZExt(builder_.CreateZExtOrTrunc(bits, builder_.getInt16Ty()),
                                         builder_.getInt64Ty());
    }
    return callSupport(builder_, "revenant_tangents_witness",
                       {builder_.inPlane(tangentOf(whole), Plane::Doubles), lastTwoBytes});
  }

  void emitLookups(const Anchor& anchor, bool isPassedDown) {
    AllocaInst* slot = storage_[&anchor] = newSlot(*twin_.function, builder_.getPtrTy());
    builder_.SetInsertPoint(anchor.token);
    builder_.CreateStore(Constant::getNullValue(builder_.getPtrTy()), slot);
    for (const auto [before, accessed] : anchor.fills) {
      builder_.SetInsertPoint(before);
      Value* known = builder_.CreateLoad(builder_.getPtrTy(), slot);
      builder_.CreateStore(builder_.callForAnchor(
                               anchor, isPassedDown ? "revenant_locate_rarely" : "revenant_locate",
                               {twin_.task, known, anchor.base, accessed,
                                builder_.getInt64(cellBytes(anchor.plane) - 1), plan_.misaligned,
                                builder_.planeArgument(anchor.plane)}),
                           slot);
    }
  }

  SmallVector<CallBase*> findRecursions() {
    SmallVector<CallBase*> calls = all<CallBase>(*twin_.function);
    erase_if(calls, [&](CallBase* call) {
      return twin_.fact(call).callee != twin_.instance || driveOf(*call) ||
             !twin_.live.contains(call->getParent());
    });
    return calls;
  }

  // That of an argument which every one of the calls passes on.
  const Anchor* findFixedAnchor(ArrayRef<CallBase*> calls) {
    const auto anchor = find_if(plan_.anchors, [&](const Anchor& each) {
      const auto* argument = dyn_cast<Argument>(each.base);
      return argument != nullptr && each.followsBase && all_of(calls, [&](CallBase* call) {
               return call->getArgOperand(argument->getArgNo()) == argument;
             });
    });
    return calls.empty() || anchor == plan_.anchors.end() ? nullptr : &*anchor;
  }

  // A recursive walk then looks up its fixed argument once, not at every node.
  void passLookupDown(const Anchor& anchor, ArrayRef<CallBase*> calls) {
    Type* pointer = builder_.getPtrTy();
    builder_.SetInsertPoint(anchor.token);
    Value* passed = builder_.CreatePtrAdd(
        twin_.task, builder_.getInt64(offsetof(detail::TaskState, passedDown)));
    builder_.CreateStore(builder_.CreateLoad(pointer, passed), storage_[&anchor]);
    builder_.CreateStore(Constant::getNullValue(pointer), passed);
    for (CallBase* call : calls) {
      builder_.SetInsertPoint(call);
      builder_.CreateStore(builder_.CreateLoad(pointer, storage_[&anchor]), passed);
    }
  }

  Value* addressOf(const Place& place, Plane plane) {
    const Anchor* anchor = place.anchors[indexOf(plane)];
    return builder_.relocate(place.pointer, anchor->base,
                             builder_.CreateLoad(builder_.getPtrTy(), storage_[anchor]), plane,
                             plan_, [](Value* index) { return index; });
  }

  Value* read(const Place& place, Lane lane) {
    return place.pseudoAddress != nullptr
               ? builder_.readLane("revenant_read", twin_.task, place.pseudoAddress, lane,
                                   place.pointer)
               : builder_.loadCell(addressOf(place, lane.plane), lane, aliasing_);
  }

  void write(const Place& place, Lane lane, Value* tangent) {
    builder_.storeCell(tangent, addressOf(place, lane.plane), lane, aliasing_);
  }

  void receiveArguments() {
    builder_.SetInsertPoint(&twin_.function->getEntryBlock().front());
    for (const auto [k, slot] : enumerate(interface_.slots)) {
      if (slot.position == Interface::kResult) continue;
      define({twin_.function->getArg(slot.position), slot.lane},
             builder_.loadSlot(twin_.buffer, k, slot.lane.carrier()));
    }
  }

  void completePhis(PHINode& phi) {
    for (const Lane lane : twin_.fact(&phi).active.list()) {
      auto* tangent = cast<PHINode>(tangentOf({&phi, lane}));
      for (const auto [value, from] : zip(phi.incoming_values(), phi.blocks())) {
        tangent->addIncoming(tangentOf({value, lane}), from);
      }
    }
  }

  void returnResult(BasicBlock& block) {
    auto* exit = dyn_cast<ReturnInst>(block.getTerminator());
    if (exit == nullptr) return;
    builder_.SetInsertPoint(exit);
    for (const auto [k, slot] : enumerate(interface_.slots)) {
      if (slot.position != Interface::kResult) continue;
      builder_.storeSlot(tangentOf({exit->getReturnValue(), slot.lane}), twin_.buffer, k);
    }
  }

  Twin& twin_;
  const Plan& plan_;
  bool plainest_;
  DerivativeBuilder builder_;
  SteepSteps steepSteps_{builder_, *twin_.function, twin_.task, plan_.analyses->loops};
  Interface interface_;
  AAMDNodes aliasing_;
  DenseMap<std::pair<const Value*, unsigned>, TangentSum> tangents_;
  DenseSet<const Instruction*> testedLater_;
  DenseMap<const Anchor*, AllocaInst*> storage_;
  CallBuffers buffers_;
  Instruction* at_ = nullptr;
};

}  // namespace

CallBuffers emitTangent(Twin& twin, const Plan& plan, bool plainest) {
  return TangentEmitter(twin, plan, plainest).run();
}

}  // namespace revenant::transform
