#include "emit/calls.hpp"

#include "bitcode/embedded.hpp"
#include "emit/lifetimes.hpp"
#include "prepare/calls.hpp"
#include "prepare/drives.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

void callTwin(CallBase& call, Value* callee, const Twin& twin, Value* buffer) {
  SmallVector<Value*> arguments(call.args());
  arguments.push_back(twin.task);
  if (buffer != nullptr) arguments.push_back(buffer);
  const auto types = map_to_vector(arguments, [](Value* value) { return value->getType(); });
  CallBase* replacement =
      callLike(call, {FunctionType::get(call.getType(), types, false), callee}, arguments);
  replacement->setAttributes(
      twinAttributes(call.getAttributes(), call.arg_size(), call.getContext()));
  if (call.isNoInline()) replacement->setIsNoInline();
  replaceAndErase(call, replacement);
}

// The runtime has a function like this for each kind of twin.
std::string nameFor(TwinKind kind, StringRef what) {
  static constexpr std::array kKinds{"forward", "tangent", "advance"};
  return ("revenant_" + Twine(kKinds[static_cast<unsigned>(kind)]) + "_" + what).str();
}

// Those in which it, or anything that it calls, has derivatives of memory.
PlaneSet planesUnder(const Instance& root) {
  PlaneSet planes = 0;
  SetVector<const Instance*> instances;
  instances.insert(&root);
  for (const Instance* instance : growing(instances)) {
    for (const auto& [value, fact] : instance->facts) {
      planes |= fact.planes | (isa<LoadInst>(value) ? fact.active.planes() : 0);
      if (fact.callee != nullptr) instances.insert(fact.callee);
    }
  }
  return planes;
}

void callDriver(CallBase& call, const Drive& drive, const Twin& twin, TwinTable& table,
                Diagnostics& diagnostics) {
  const Instance& step = *twin.fact(&call).callee;
  Module& program = *call.getModule();
  IRBuilder<> builder(&call);
  Constant* null = Constant::getNullValue(builder.getPtrTy());
  const bool advances =
      twin.kind == TwinKind::Advance || (twin.kind == TwinKind::Forward && !drive.isParallel);
  const Refusal dependence{"a parallel loop whose calls depend on each other",
                           "one of them writes a number that another reads or writes",
                           "add up by revenant::parallel_reduce, give each call its own work "
                           "space, or use a plain loop"};
  Constant* twins = ConstantStruct::getAnon(
      {twin.kind != TwinKind::Advance ? &table.twinOf(step, twin.kind) : null,
       twin.kind == TwinKind::Forward ? &table.reverseOf(step) : null,
       advances ? &table.twinOf(step, TwinKind::Advance) : null,
       builder.getInt8(drive.mayThrow ? 1 : 0), builder.getInt8(drive.allowsThreads ? 1 : 0),
       builder.getInt32(planesUnder(step)),
       drive.allowsThreads ? diagnostics.site(call, *twin.instance->function, dependence) : null});
  callLike(call, program.getFunction(nameFor(twin.kind, "drive")),
           {twin.task, drive.driver, drive.arguments,
            new GlobalVariable(program, twins->getType(), true, GlobalValue::InternalLinkage, twins,
                               "revenant.step"),
            drive.closure});
  call.eraseFromParent();
}

Value* foreignTwin(CallBase& call, TwinKind kind) {
  IRBuilder<> builder(&call);
  const std::size_t offset =
      offsetof(detail::ExportedFunction, forward) + static_cast<unsigned>(kind) * sizeof(void*);
  return builder.CreateLoad(
      builder.getPtrTy(), builder.CreatePtrAdd(call.getCalledOperand(), builder.getInt64(offset)));
}

void removeMark(CallBase& call) {
  const StringRef name = call.getCalledOperand()->getName();
  if (is_contained({"revenant_mark_linear", "revenant_mark_constant"}, name)) {
    replaceAndErase(call, call.getArgOperand(0));
  } else if (name == "revenant_mark_read") {
    replaceAndErase(call, ConstantInt::getFalse(call.getContext()));
  } else if (name == "revenant_mark_block_size") {
    call.setCalledFunction(
        call.getModule()->getOrInsertFunction("malloc_usable_size", call.getFunctionType()));
  } else if (name.starts_with("revenant_mark_")) {
    call.eraseFromParent();
  }
}

}  // namespace

void redirectCalls(Twin& twin, const CallBuffers& buffers, TwinTable& table,
                   Diagnostics& diagnostics) {
  for (CallBase* call : all<CallBase>(*twin.function)) {
    // Those in doomed blocks, and those that earlier steps added, have no facts.
    if (twin.facts.count(call) == 0 || !twin.live.contains(call->getParent())) continue;
    IRBuilder<> builder(call);
    const auto replace = [&](StringRef name, ArrayRef<Value*> arguments) {
      replaceAndErase(*call, callSupport(builder, name, arguments));
    };
    const auto argument = [&](unsigned k) { return call->getArgOperand(k); };
    switch (const Effect effect = effectOf(*call); effect.kind) {
      case Effect::Body:
        if (const std::optional<Drive> drive = driveOf(*call)) {
          callDriver(*call, *drive, twin, table, diagnostics);
        } else if (const Instance* callee = twin.fact(call).callee;
                   callee->needsTwin || twin.kind == TwinKind::Advance) {
          callTwin(*call, &table.twinOf(*callee, twin.kind), twin, buffers.lookup(call));
        }
        break;
      case Effect::Foreign:
        callTwin(*call, foreignTwin(*call, twin.kind), twin, buffers.lookup(call));
        break;
      case Effect::Operates:
        replace(nameFor(twin.kind, "operation"), {twin.task, argument(0), argument(1)});
        break;
      case Effect::Active:
        replaceAndErase(*call, builder.getInt1(twin.fact(call).planes != 0));
        break;
      case Effect::Allocates:
      case Effect::Frees:
      case Effect::Unmaps:
        reportHeapEvent(*call, effect, twin);
        break;
      case Effect::Collects:
        // Or an access could move before a later allocation, and its object die before its time.
        call->removeRetAttr(Attribute::NoAlias);
        break;
      case Effect::Inputs:
        replace("revenant_forward_inputs", {twin.task, argument(0)});
        break;
      case Effect::Outputs:
        replace("revenant_forward_outputs", {twin.task, argument(0), argument(1), argument(2)});
        break;
      case Effect::BlockSize:
        replace("revenant_block_size", {twin.task, argument(0)});
        break;
      case Effect::Refused:
        replace("revenant_refuse_if",
                {twin.task, argument(0),
                 diagnostics.site(*call, *twin.instance->function, refusalOf(*call))});
        break;
      default:
        break;
    }
  }
}

void removeMarks(Function& function) {
  for (CallBase* call : all<CallBase>(function)) {
    if (shortcutOf(*call)) {
      call->eraseFromParent();
      continue;
    }
    if (driveOf(*call)) {
      restoreDrive(*call);
      continue;
    }
    if (!call->hasFnAttr(kForeignAttribute)) {
      removeMark(*call);
      continue;
    }
    // Without a task there are no twins to find, so the plain call beside this one is taken.
    if (auto* twins = dyn_cast<Instruction>(call->getCalledOperand())) {
      twins->replaceAllUsesWith(Constant::getNullValue(twins->getType()));
    }
  }
}

}  // namespace revenant::transform
