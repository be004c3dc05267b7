#include "prepare/mpi_calls.hpp"

#include <llvm/Analysis/ValueTracking.h>

#include "bitcode/embedded.hpp"
#include "lanes.hpp"
#include "prepare/mpi_operators.hpp"
#include "revenant/detail/mpi_abi.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using detail::mpi::Call;
using detail::mpi::kSignatures;
using detail::mpi::Role;
using detail::mpi::Signature;
using Functions = SetVector<Function*>;

constexpr StringLiteral kThrowsAttribute = "revenant-mpi-throws";

// Empty if it is not one of MPI's. A function with a body is the program's own profiling wrapper.
StringRef mpiNameOf(const CallBase& call) {
  const auto* callee = dyn_cast<Function>(call.getCalledOperand());
  if (callee == nullptr || !callee->isDeclaration() || callee->hasFnAttribute("revenant-has-body"))
    return {};
  StringRef name = callee->getName();
  return name.consume_front("MPI_") || name.consume_front("PMPI_") ? name : StringRef();
}

const Signature* signatureOf(const CallBase& call) {
  const StringRef name = mpiNameOf(call);
  if (name.empty() || call.hasFnAttr(kPassiveAttribute)) return nullptr;
  const auto* found =
      find_if(kSignatures, [&](const Signature& each) { return name == StringRef(each.name); });
  return found != kSignatures.end() ? found : nullptr;
}

// Open MPI's handles are pointers; most other libraries' are integers.
bool fits(const CallBase& call, const Signature& signature) {
  return call.getType()->isIntegerTy(32) && call.arg_size() == signature.parameters.size() &&
         all_of(zip(call.args(), signature.parameters), [](const auto& pair) {
           const auto& [argument, letter] = pair;
           return letter == '-' || letter == 'n' ? argument->getType()->isIntOrPtrTy()
                                                 : argument->getType()->isPointerTy();
         });
}

bool communicates(const Signature* signature) {
  return signature != nullptr && signature->role != Role::Local;
}

void addCallers(Functions& functions) {
  for (auto* callee : growing(functions)) {
    for (User* user : callee->users()) {
      if (auto* use = dyn_cast<Instruction>(user)) functions.insert(use->getFunction());
    }
  }
}

// What a noexcept function can reach: an exception from there would end the process.
Functions findBehindNoexcept(Module& workspace) {
  Functions behind;
  for (Function& function : workspace) {
    if (function.doesNotThrow() && function.hasPersonalityFn()) behind.insert(&function);
  }
  for (Function* each : growing(behind)) {
    for (CallBase* call : all<CallBase>(*each)) {
      for (Value* operand : call->operand_values()) {
        if (auto* callee = dyn_cast<Function>(operand)) behind.insert(callee);
      }
    }
  }
  return behind;
}

// True for bytes, wide integers, and types that are made at run time.
bool mayHoldAnything(const Value& datatype) {
  StringRef name = isa<GlobalVariable>(datatype) ? datatype.getName() : "";
  return !name.consume_front("ompi_mpi_") ||
         !is_contained(
             {"double", "long_double", "c_double_complex", "cxx_dblcplex", "float",
              "c_float_complex", "cxx_cplex", "int", "unsigned", "int32_t", "uint32_t", "c_bool"},
             name);
}

// Programs send structs as any type of the right size, so MPI_DOUBLE may be two floats.
PlaneSet planesOfMessages(const Prepared& prepared) {
  const bool usesFloats = prepared.open || any_of(prepared.copies, [](Function* copy) {
                            return any_of(instructions(*copy), [](const Instruction& each) {
                              return each.getType()->getScalarType()->isFloatTy();
                            });
                          });
  return usesFloats ? kAllPlanes : setOf(Plane::Doubles);
}

class Lowering {
 public:
  Lowering(Module& program, Prepared& prepared, const CallTargets& targets,
           Diagnostics& diagnostics)
      : program_(program),
        prepared_(prepared),
        planes_(planesOfMessages(prepared)),
        operators_(program, targets),
        diagnostics_(diagnostics),
        builder_(program.getContext()) {}

  void lower(CallBase& call, const Signature& signature) {
    const bool isFollowed = signature.role != Role::Refused && fits(call, signature);
    Constant* library = isFollowed ? thunkFor(call) : nullptr;
    builder_.SetInsertPoint(&call);
    Value* slot = slotIn(*call.getFunction());
    set(slot, offsetof(Call, site),
        diagnostics_.site(call, *call.getFunction(), mpiRefusal(call, signature)));
    set(slot, offsetof(Call, tears),
        diagnostics_.site(call, *call.getFunction(), partedMessage(call)));
    set(slot, offsetof(Call, mayThrow), builder_.getInt64(call.hasFnAttr(kThrowsAttribute)));
    for (unsigned k = 0; isFollowed && k < call.arg_size(); ++k) {
      set(slot, offsetOfArgument(k), call.getArgOperand(k));
      markBuffer(call, signature, k);
    }
    if (isFollowed && signature.parameters.starts_with('r')) operators_.mark(call);
    operate(slot, signature, library);
    CallBase* result = callLike(call, program_.getFunction("revenant_mpi_result"), {slot});
    result->setAttributes({});
    if (!call.hasFnAttr(kThrowsAttribute)) result->setDoesNotThrow();
    replaceAndErase(call, result);
    if (result->doesNotThrow()) asPlainCall(*result);
  }

  void join(Function& body) {
    Value* slot = slotIn(body);
    builder_.SetInsertPoint(body.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    builder_.SetCurrentDebugLocation({});
    operate(slot, kSignatures.front(), nullptr);
  }

  // The original functions too: communicators are mostly made before any run.
  void reportCommunicators() {
    for (Function& function : program_) {
      if (function.hasFnAttribute("revenant-copy")) continue;
      for (CallBase* call : all<CallBase>(function)) {
        const Signature* signature = signatureOf(*call);
        if (is_contained({"Init", "Init_thread"}, mpiNameOf(*call))) {
          follow(*call, "revenant_mpi_initialised", {call});
        } else if (signature != nullptr && signature->role == Role::Creates &&
                   fits(*call, *signature)) {
          follow(*call, "revenant_mpi_created", {call, call->getArgOperand(call->arg_size() - 1)});
        }
      }
    }
  }

 private:
  static std::size_t offsetOfArgument(unsigned k) {
    return offsetof(Call, arguments) + k * sizeof(std::uint64_t);
  }

  static std::string subjectOf(const CallBase& call) {
    return ("the call to '" + call.getCalledOperand()->getName() + "'").str();
  }

  static Refusal partedMessage(const CallBase& call) {
    return {subjectOf(call),
            "it moves one of the last two bytes of a number that depends on the inputs, without "
            "the other",
            "send and receive whole numbers"};
  }

  static Refusal mpiRefusal(const CallBase& call, const Signature& signature) {
    const std::string subject = subjectOf(call);
    if (signature.role == Role::Refused) {
      return {subject, "it reaches messages or memory that its arguments do not show",
              "use MPI_Isend and MPI_Irecv, or make the call from a function declared with "
              "REVENANT_PASSIVE if no derivative passes through it"};
    }
    if (!fits(call, signature)) {
      return {subject, "its arguments are not those of Open MPI", "build with Open MPI"};
    }
    return {subject, "it has no rule for this reduction, of numbers that depend on the inputs",
            "use MPI_Reduce or MPI_Allreduce with MPI_SUM, MPI_PROD, MPI_MIN or MPI_MAX and a real "
            "type, or gather the numbers and combine them in a loop"};
  }

  Value* slotIn(Function& function) {
    AllocaInst*& slot = slots_[&function];
    if (slot == nullptr) {
      slot = newSlot(function, ArrayType::get(builder_.getInt64Ty(), sizeof(Call) / 8), "mpi");
    }
    return slot;
  }

  void set(Value* slot, std::size_t offset, Value* value) {
    if (value->getType()->isIntegerTy()) value = builder_.CreateSExt(value, builder_.getInt64Ty());
    builder_.CreateStore(value, builder_.CreateInBoundsPtrAdd(slot, builder_.getInt64(offset)));
  }

  void operate(Value* slot, const Signature& signature, Constant* library) {
    set(slot, offsetof(Call, signature), builder_.getInt64(&signature - kSignatures.data()));
    set(slot, offsetof(Call, library),
        library != nullptr ? library : ConstantPointerNull::get(builder_.getPtrTy()));
    callSupport(builder_, "revenant_operate",
                {callSupport(builder_, "revenant_mpi_operation", {}), slot});
  }

  void markBuffer(CallBase& call, const Signature& signature, unsigned k) {
    const char letter = signature.parameters[k];
    Value* buffer = call.getArgOperand(k);
    // MPI_IN_PLACE and null point at nothing.
    if ((letter != 'b' && letter != 'r') ||
        (isa<Constant>(buffer) && !isa<GlobalValue>(getUnderlyingObject(buffer)))) {
      return;
    }
    const std::size_t datatype = signature.parameters.find_first_of("tT", k);
    const Value& type =
        datatype != std::string_view::npos ? *call.getArgOperand(datatype) : *buffer;
    const std::uint32_t contents =
        mayHoldAnything(type) ? kAllPlanes | (letter == 'b' ? detail::kMayHoldAddresses : 0)
                              : planes_;
    callSupport(builder_, "revenant_mark_active", {buffer, builder_.getInt32(contents)});
    // The other end may give the same bytes another type.
    if (prepared_.readsWordsAsNumbers || mayHoldAnything(type))
      prepared_.retyped.emplace_back(buffer);
  }

  Function* thunkFor(CallBase& call) {
    Function*& thunk = thunks_[call.getCalledOperand()];
    if (thunk != nullptr) return thunk;
    thunk = Function::Create(FunctionType::get(call.getType(), {builder_.getPtrTy()}, false),
                             GlobalValue::InternalLinkage, "revenant.mpi", program_);
    IRBuilder<> inside(BasicBlock::Create(program_.getContext(), "", thunk));
    SmallVector<Value*> arguments;
    for (unsigned k = 0; k < call.arg_size(); ++k) {
      arguments.push_back(inside.CreateLoad(
          call.getArgOperand(k)->getType(),
          inside.CreateInBoundsPtrAdd(thunk->getArg(0), inside.getInt64(offsetOfArgument(k)))));
    }
    inside.CreateRet(inside.CreateCall(call.getFunctionType(), call.getCalledOperand(), arguments));
    return thunk;
  }

  void follow(CallBase& call, StringRef name, ArrayRef<Value*> arguments) {
    if (isa<InvokeInst>(call)) splitNormalEdges(*call.getFunction());
    builder_.SetInsertPoint(placeAfter(call));
    callSupport(builder_, name, arguments);
  }

  Module& program_;
  Prepared& prepared_;
  PlaneSet planes_;
  MpiOperators operators_;
  Diagnostics& diagnostics_;
  IRBuilder<> builder_;
  DenseMap<Function*, AllocaInst*> slots_;
  DenseMap<Value*, Function*> thunks_;
};

}  // namespace

void letMpiCallsThrow(Module& workspace) {
  std::optional<Functions> behindNoexcept;
  Functions throwing;
  for (Function& function : workspace) {
    for (CallBase* call : all<CallBase>(function)) {
      if (!communicates(signatureOf(*call))) continue;
      if (!behindNoexcept) behindNoexcept = findBehindNoexcept(workspace);
      if (behindNoexcept->contains(&function)) continue;
      call->addFnAttr(Attribute::get(call->getContext(), kThrowsAttribute));
      call->removeFnAttr(Attribute::NoUnwind);
      throwing.insert(&function);
    }
  }
  addCallers(throwing);
  for (Function* function : throwing) {
    function->removeFnAttr(Attribute::NoUnwind);
    for (User* user : function->users()) {
      auto* call = dyn_cast<CallBase>(user);
      if (call != nullptr) call->removeFnAttr(Attribute::NoUnwind);
    }
  }
}

bool anyCommunicates(ArrayRef<Function*> copies) {
  return any_of(copies, [](Function* copy) {
    return any_of(all<CallBase>(*copy),
                  [](CallBase* call) { return communicates(signatureOf(*call)); });
  });
}

void lowerMpiCalls(Module& program, Prepared& prepared, const CallTargets& targets,
                   Diagnostics& diagnostics) {
  Lowering lowering(program, prepared, targets, diagnostics);
  Functions communicating;
  for (Function* copy : prepared.copies) {
    for (CallBase* call : all<CallBase>(*copy)) {
      const Signature* signature = signatureOf(*call);
      if (signature == nullptr || !call->getType()->isIntegerTy(32)) continue;
      if (communicates(signature)) communicating.insert(copy);
      lowering.lower(*call, *signature);
    }
  }
  if (communicating.empty() && !prepared.open) return;

  lowering.reportCommunicators();
  addCallers(communicating);
  for (const Entry& entry : prepared.entries) {
    if (communicating.remove(entry.body)) lowering.join(*entry.body);
  }
}

}  // namespace revenant::transform
