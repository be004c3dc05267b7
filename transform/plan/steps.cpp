#include "plan/steps.hpp"

#include <llvm/Analysis/MemoryBuiltins.h>
#include <llvm/Analysis/ValueTracking.h>

#include "analyse/access_kinds.hpp"
#include "bitcode/embedded.hpp"
#include "plan/anchors.hpp"
#include "plan/terms.hpp"
#include "prepare/drives.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

class StepPlanner {
 public:
  StepPlanner(Twin& twin, Plan& plan, const Nests& nests, const PlanOptions& options,
              Diagnostics& diagnostics)
      : twin_(twin),
        plan_(plan),
        nests_(nests),
        options_(options),
        diagnostics_(diagnostics),
        anchors_(twin, plan, options.plainest),
        builder_(twin.function->getContext()) {}

  void visit(Instruction& instruction) {
    at_ = &instruction;
    builder_.SetInsertPoint(at_);
    const Fact fact = twin_.fact(at_);
    Instruction* next = fact.decodes ? placeAfter(instruction) : nullptr;
    // In either sweep a code's poison comes last, and leaves any that says more.
    if (fact.encodes) addCode(at_->getOperand(*fact.encodes), false, at_);
    auto* call = dyn_cast<CallBase>(at_);
    if (auto* load = dyn_cast<LoadInst>(at_)) {
      if (fact.active) visitLoad(*load, fact);
    } else if (auto* store = dyn_cast<StoreInst>(at_)) {
      if (fact.overwritten) visitStore(*store, fact);
    } else if (auto* block = dyn_cast<MemIntrinsic>(at_)) {
      visitBlock(*block, fact);
    } else if (const std::optional<Shortcut> shortcut = shortcutOf(instruction)) {
      visitShortcut(*shortcut);
    } else if (call != nullptr && effectOf(*call).kind != Effect::Computes) {
      visitCall(*call, fact);
    } else if (fact.active && !isa<PHINode>(at_)) {
      add(linearise(instruction, twin_, plan_, diagnostics_));
    }
    at_ = &instruction;
    if (fact.decodes) addCode(at_, true, next);
  }

  void finish() { anchors_.limitInlining(); }

 private:
  void add(Step step) { plan_.steps[at_].push_back(std::move(step)); }

  Constant* site(const Refusal& refusal) {
    return diagnostics_.site(*at_, *twin_.instance->function, refusal);
  }

  void visitShortcut(const Shortcut& shortcut) {
    for (const Lane lane : twin_.fact(shortcut.number).active.ofPart(Part::Whole).list()) {
      Constant* named = site(shortcut.refusal());
      if (shortcut.kind >= ShortcutKind::IdleStart)
        return add(IdleStep{named, shortcut.isTaken, shortcut.allowance});
      if (const StringRef trial = shortcut.trial(); !trial.empty()) {
        Value* given =
            shortcut.kind == ShortcutKind::SelfPair ? shortcut.isTaken : shortcut.allowance;
        return add(TrialStep{{shortcut.number, lane}, given, named, trial});
      }
      add(ShortcutStep{{shortcut.number, lane},
                       shortcut.isTaken,
                       named,
                       ConstantFP::get(builder_.getDoubleTy(), shortcut.tolerance()),
                       shortcut.allowance});
    }
  }

  void addCode(Value* value, bool decodes, Instruction* next) {
    add(CodeStep{value, twin_.fact(value).active.withoutWitnesses(), decodes,
                 site(encodedNumber(*at_, *twin_.instance->function, decodes)), next});
  }

  // Null unless the access may copy a part of a number that is in none of its lanes.
  Constant* carriedPieces(Lanes lanes) {
    return lanes.only(options_.hideNumbers) && mayOnlyCopy(*at_) ? site(numberInPieces()) : nullptr;
  }

  [[nodiscard]] bool areCells(Lanes lanes, Align alignment, bool isNumber) const {
    return (isNumber || !options_.mayMisalign) && fillCells(lanes, alignment);
  }

  Place cellsAt(Value* pointer, PlaneSet planes) {
    Place place{pointer, {}, nullptr, nullptr, nests_.scopesOf(*at_)};
    for (const Plane plane : kPlanes) {
      if ((planes & setOf(plane)) == 0) continue;
      place.anchors[indexOf(plane)] = anchors_.anchorFor(*at_, pointer, plane);
    }
    if (plan_.misaligned == nullptr) plan_.misaligned = site(misalignedAccess());
    return place;
  }

  Place bytesAt(Value* pointer, Value* bytes) {
    return {pointer,
            {},
            callSupport(builder_, "revenant_lookup_bytes", {twin_.task, pointer, bytes}),
            site(tornNumber())};
  }

  // The test is of the object, so that it can leave a loop.
  void refuseIfShared(Value* target) {
    Value* object = getUnderlyingObject(target);
    if (options_.sharedMemory == SharedMemory::None || isa<AllocaInst, GlobalValue>(object)) return;
    Value* isShared = callSupport(
        builder_, "revenant_is_shared",
        {twin_.task, object, builder_.getInt1(options_.sharedMemory == SharedMemory::Any)});
    callSupport(builder_, "revenant_refuse_if", {twin_.task, isShared, site(sharedStore())});
  }

  Value* sizeOf(const Value& value) {
    return builder_.getInt64(bytesOf(value.getType(), at_->getDataLayout()));
  }

  // A floating-point access that has only its own lane cannot hold part of another number.
  static bool isOneNumber(const Value& value, Lanes lanes, const Fact& fact) {
    const std::optional<Lane> natural = naturalLane(value.getType());
    return fact.isNumber || (natural && lanes == Lanes(*natural));
  }

  void visitLoad(LoadInst& load, const Fact& fact) {
    Value* pointer = load.getPointerOperand();
    const bool isNumber = isOneNumber(load, fact.active, fact);
    Constant* carried = carriedPieces(fact.active);
    if (areCells(fact.active, load.getAlign(), isNumber))
      return add(LoadStep{cellsAt(pointer, fact.active.planes()), fact.active, carried});
    add(LoadStep{bytesAt(pointer, sizeOf(load)), fact.active,
                 isNumber ? carried : site(numberInPieces())});
  }

  void visitStore(StoreInst& store, const Fact& fact) {
    Value* value = store.getValueOperand();
    StoreStep step{
        {},          value,         twin_.fact(value).active & fact.overwritten, fact.overwritten,
        fact.planes, sizeOf(*value)};
    if (step.carried) refuseIfShared(store.getPointerOperand());
    const bool isNumber = isOneNumber(*value, fact.overwritten, fact);
    if (areCells(fact.overwritten, store.getAlign(), isNumber)) {
      step.to = cellsAt(store.getPointerOperand(), fact.planes);
      if (!twin_.isTangent) step.inPieces = carriedPieces(step.carried);
    } else {
      step.to = bytesAt(store.getPointerOperand(), step.bytes);
      if (step.carried && !twin_.isTangent)
        step.inPieces = isNumber ? carriedPieces(step.carried) : site(numberInPieces());
    }
    add(step);
  }

  // The cells of a small block, such as a struct, if it can be handled cell by cell.
  Lanes cellsOfBlock(Value* bytes, Align alignment, PlaneSet planes) const {
    const auto* size = dyn_cast<ConstantInt>(bytes);
    if (options_.plainest || size == nullptr || size->getZExtValue() > kMostLaneBytes) return {};
    const Lanes cells = cellsIn(size->getZExtValue()).only(planes);
    return cells.planes() == planes && areCells(cells, alignment, false) ? cells : Lanes();
  }

  void clear(Value* pointer, Value* bytes, Align alignment, PlaneSet planes) {
    if (planes == 0) return;
    const Lanes cells = cellsOfBlock(bytes, alignment, planes);
    add(StoreStep{cells ? cellsAt(pointer, planes) : bytesAt(pointer, bytes),
                  nullptr,
                  {},
                  cells,
                  planes,
                  bytes});
  }

  void visitBlock(MemIntrinsic& block, const Fact& fact) {
    Value* bytes = block.getLength();
    const Align alignment = block.getDestAlign().valueOrOne();
    clear(block.getRawDest(), bytes, alignment, fact.planes & ~fact.copied);
    if (fact.copied == 0) return;
    auto& copy = cast<MemTransferInst>(block);
    refuseIfShared(copy.getRawDest());
    const Lanes cells = cellsOfBlock(bytes, leastAlignment(copy), fact.copied);
    const auto place = [&](Value* pointer) {
      return cells ? cellsAt(pointer, fact.copied) : bytesAt(pointer, bytes);
    };
    add(CopyStep{place(copy.getRawDest()), place(copy.getRawSource()), cells, fact.copied, bytes});
  }

  void visitCall(CallBase& call, const Fact& fact) {
    switch (const Effect::Kind kind = effectOf(call).kind) {
      case Effect::Body:
        if (driveOf(call)) return add(CallStep{nullptr, {}});
        if (fact.callee != nullptr && fact.callee->hasDerivatives) {
          add(CallStep{fact.callee, interfaceOf(*fact.callee)});
        }
        break;
      case Effect::Foreign:
        return visitForeign(call);
      case Effect::Active:
        if (isNamed(call.getCalledFunction(), "revenant_mark_active"))
          refuseIfShared(call.getArgOperand(0));
        break;
      case Effect::Operates:
        return add(CallStep{nullptr, {}});
      case Effect::Unknown:
        return visitUnknown(call, fact);
      case Effect::Inputs:
      case Effect::Outputs:
        return add(EndStep{kind == Effect::Inputs});
      case Effect::Overwritten:
        return clear(call.getArgOperand(0), call.getArgOperand(1), Align(1), fact.planes);
      case Effect::Consumed:
        if (fact.planes != 0) {
          const StringRef cause = call.getFnAttr(kCauseAttribute).getValueAsString();
          UnknownStep step{site(libraryCopy(cause)), {}, {}, fact.planes};
          expose(step, call.getArgOperand(0), call.getArgOperand(1), false);
          add(step);
        }
        break;
      default:
        break;
    }
  }

  void visitForeign(CallBase& call) {
    UnknownStep lost{};
    for (const auto [k, argument] : enumerate(call.args())) {
      const Lanes carried =
          exportedLanes(call.getFunctionType(), static_cast<int>(k), call.getDataLayout());
      for (const Lane lane : twin_.fact(argument).active.without(carried).list()) {
        lost.arguments.push_back({argument, lane});
      }
    }
    if (!lost.arguments.empty()) {
      lost.site = site({"a call to another shared library",
                        "it passes the bits of a number that depends on the inputs as a pointer",
                        "pass it as a number"});
      add(lost);
    }
    add(CallStep{nullptr, exportedInterface(call.getFunctionType(), call.getDataLayout())});
  }

  void exposeGlobals(UnknownStep& step) {
    SmallVector<Constant*> table;
    for (GlobalVariable* global : options_.exposedGlobals) {
      Constant* bytes = builder_.getInt64(bytesOf(global->getValueType(), at_->getDataLayout()));
      if (global->isThreadLocal()) {
        expose(step, global, bytes, true);
      } else {
        table.append({global, bytes});
      }
    }
    if (table.empty()) return;
    Constant* contents = ConstantStruct::getAnon(table);
    Module& program = *at_->getModule();
    Constant* globals = program.getOrInsertGlobal("revenant.globals", contents->getType(), [&] {
      return new GlobalVariable(program, contents->getType(), true, GlobalValue::InternalLinkage,
                                contents, "revenant.globals");
    });
    step.exposures.push_back(
        callSupport(builder_, "revenant_expose_globals",
                    {twin_.task, globals, builder_.getInt64(table.size() / 2), step.site}));
  }

  void expose(UnknownStep& step, Value* address, Value* bytes, bool followPointers) {
    if (auto* global = dyn_cast<GlobalValue>(address); global && global->isThreadLocal()) {
      address = builder_.CreateThreadLocalAddress(global);
    }
    step.exposures.push_back(
        callSupport(builder_, "revenant_expose",
                    {twin_.task, builder_.CreateBitOrPointerCast(address, builder_.getPtrTy()),
                     bytes, builder_.getInt1(followPointers), step.site}));
  }

  // What earlier frames left in it would be taken for pointers.
  void startWithZeros(AllocaInst& slot) {
    if (!slot.isStaticAlloca() || !zeroed_.insert(&slot).second) return;
    Instruction* first = &*slot.getParent()->getFirstNonPHIOrDbgOrAlloca();
    IRBuilder<> entry(slot.comesBefore(first) ? first : placeAfter(slot));
    entry.CreateMemSet(&slot, entry.getInt8(0), *slot.getAllocationSize(slot.getDataLayout()),
                       slot.getAlign());
  }

  void visitUnknown(CallBase& call, const Fact& fact) {
    UnknownStep step{site(unknownCall(call)), {}, {}, fact.planes};
    const DataLayout& layout = call.getDataLayout();
    // An invoke's block pushes nothing, so its step belongs to the block before.
    if (isa<InvokeInst>(call)) at_ = call.getParent()->getSinglePredecessor()->getTerminator();
    builder_.SetInsertPoint(at_);
    if (call.getCalledOperand()->getName() == kHandOverMark) {
      if (fact.planes == 0) return;
      step.exposures.push_back(
          callSupport(builder_, "revenant_expose_to_threads",
                      {twin_.task, call.getArgOperand(0), call.getArgOperand(1), step.site}));
      return add(step);
    }
    for (const auto [k, argument] : enumerate(call.args())) {
      for (const Lane lane : twin_.fact(argument).active.list())
        step.arguments.push_back({argument, lane});
      if (!fact.exposedArguments.test(k)) continue;
      std::uint64_t bytes = call.getParamDereferenceableBytes(k);
      if (call.isByValArgument(k)) bytes = bytesOf(call.getParamByValType(k), layout);
      Value* first = argument;
      // Only a whole variable has bounds that the runtime need not guess.
      Value* object = getUnderlyingObject(argument);
      if (auto* global = dyn_cast<GlobalVariable>(object)) {
        first = global;
        bytes = bytesOf(global->getValueType(), layout);
      } else if (bytes == 0 && isa<AllocaInst>(object) &&
                 getObjectSize(object, bytes, layout, nullptr)) {
        first = object;
      }
      if (auto* slot = dyn_cast<AllocaInst>(object)) startWithZeros(*slot);
      expose(step, first, builder_.getInt64(bytes), true);
    }
    if (fact.planes != 0 && !call.isInlineAsm() && !isa<IntrinsicInst>(call) &&
        !call.onlyAccessesArgMemory()) {
      exposeGlobals(step);
      const auto* callee = dyn_cast<Function>(call.getCalledOperand());
      if (callee == nullptr || !callee->isDeclaration() || isUnknownLibraryFunction(*callee)) {
        step.exposures.push_back(callSupport(builder_, "revenant_expose_library",
                                             {twin_.task, call.getCalledOperand(), step.site}));
      }
    }
    if (!step.arguments.empty() || !step.exposures.empty()) add(step);
  }

  Twin& twin_;
  Plan& plan_;
  const Nests& nests_;
  const PlanOptions& options_;
  Diagnostics& diagnostics_;
  AnchorPlanner anchors_;
  IRBuilder<> builder_;
  Instruction* at_ = nullptr;
  DenseSet<const AllocaInst*> zeroed_;
};

}  // namespace

void planSteps(Twin& twin, Plan& plan, const Nests& nests, const PlanOptions& options,
               Diagnostics& diagnostics) {
  std::vector<Instruction*> code;
  for (BasicBlock* block : twin.liveInOrder()) {
    for (Instruction& instruction : *block) {
      if (twin.facts.count(&instruction) != 0) code.push_back(&instruction);
    }
  }
  StepPlanner planner(twin, plan, nests, options, diagnostics);
  for (Instruction* instruction : code) planner.visit(*instruction);
  planner.finish();
}

}  // namespace revenant::transform
