#include "prepare/function_fields.hpp"

#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace revenant::transform {

namespace {

using Field = PointeeTypes::Field;

// A struct with no name is the calling convention's view of another, or a constant's.
bool isOwnStruct(Type* type) {
  return type->isStructTy() && !cast<StructType>(type)->isLiteral() && !isUnion(type) &&
         type->getStructNumElements() != 0;
}

// The field that holds a pointer, if the address names one. A global's first has no step of its
// own.
std::optional<Field> namedField(const Value* place) {
  std::optional<Field> field;
  Type* type = nullptr;
  if (const auto* global = dyn_cast<GlobalVariable>(place)) type = global->getValueType();
  if (const auto* step = dyn_cast<GEPOperator>(place)) {
    type = step->getResultElementType();
    for (auto index = gep_type_begin(step); index != gep_type_end(step); ++index) {
      field.reset();
      if (index.isStruct() && isOwnStruct(index.getStructType()))
        field = {index.getStructType(), cast<ConstantInt>(index.getOperand())->getZExtValue()};
    }
  }
  for (; type != nullptr && isa<Constant>(place) && isOwnStruct(type);
       type = type->getContainedType(0))
    field = {cast<StructType>(type), 0};
  return type != nullptr && type->isPointerTy() ? field : std::nullopt;
}

std::uint64_t offsetOf(Field field, const DataLayout& layout) {
  return layout.getStructLayout(field.first)->getElementOffset(field.second);
}

bool isAccessed(const Use& place) {
  return isa<LoadInst>(place.getUser()) ||
         (isa<StoreInst>(place.getUser()) && place.getOperandNo() == 1);
}

}  // namespace

class FunctionFields::Follower {
 public:
  explicit Follower(const FunctionFields& fields) : fields_(fields) {}

  std::optional<SmallDenseSet<std::uint64_t>> offsetsOf(const Function& function) {
    holders_.insert(&function);
    for (const Value* holder : growing(holders_)) {
      if (!all_of(holder->uses(), [&](const Use& use) { return follow(use); })) return std::nullopt;
    }
    SmallDenseSet<std::uint64_t> offsets;
    for (const Field& field : reached_) offsets.insert(offsetOf(field, function.getDataLayout()));
    return offsets;
  }

 private:
  // Each is false if the address is lost from sight.
  bool follow(const Use& use) {
    const User* user = use.getUser();
    if (const auto* call = dyn_cast<CallBase>(user))
      return call->isCallee(&use) || pass(*call, use);
    if (isAccessed(use) || isa<ICmpInst, GetElementPtrInst>(user)) return true;
    if (const auto* store = dyn_cast<StoreInst>(user)) return put(store->getPointerOperand());
    if (const auto* exit = dyn_cast<ReturnInst>(user)) return giveBack(*exit->getFunction());
    if (isa<ConstantStruct>(user) && isOwnStruct(user->getType())) {
      const Field field{cast<StructType>(user->getType()), use.getOperandNo()};
      return !fields_.passedOn_.contains(field) && enter(field);
    }
    holders_.insert(user);
    return isa<PHINode, SelectInst>(user);
  }

  bool pass(const CallBase& call, const Use& argument) {
    const auto enters = [&](const Function* callee) {
      if (callee == nullptr || callee->isDeclaration() ||
          argument.getOperandNo() >= callee->arg_size())
        return false;
      holders_.insert(callee->getArg(argument.getOperandNo()));
      return true;
    };
    if (!call.isIndirectCall()) return enters(call.getCalledFunction());
    return all_of(fields_.taken_.lookup(call.getFunctionType()), [&](const Function* each) {
      return !fields_.mayBeCalledBy(*each, call) || enters(each);
    });
  }

  bool put(const Value* place) {
    if (const auto* slot = dyn_cast<AllocaInst>(place); slot && isAllocaPromotable(slot)) {
      for (const User* each : slot->users()) {
        if (isa<LoadInst>(each)) holders_.insert(each);
      }
      return true;
    }
    const std::optional<Field> field = fields_.fieldAt(place);
    return field && enter(*field);
  }

  bool giveBack(const Function& from) {
    holders_.insert(from.user_begin(), from.user_end());
    return from.hasLocalLinkage() && !from.hasAddressTaken();
  }

  bool enter(Field field) {
    if (!reached_.insert(field).second) return true;
    for (const LoadInst* load : fields_.loads_.lookup(field)) holders_.insert(load);
    return true;
  }

  const FunctionFields& fields_;
  SetVector<const Value*> holders_;
  DenseSet<Field> reached_;
};

FunctionFields::FunctionFields(Module& program) {
  for (Function& function : program) {
    if (function.hasAddressTaken()) taken_[function.getFunctionType()].push_back(&function);
    for (const Instruction& step : instructions(function)) {
      for (const Use& operand : step.operands()) {
        const std::optional<Field> field = namedField(operand);
        if (field && isa<LoadInst>(step)) loads_[*field].push_back(cast<LoadInst>(&step));
        if (field && !isAccessed(operand) && !isa<GlobalVariable>(operand))
          passedOn_.insert(*field);
      }
    }
  }
  // A function may be given to an operation, whose targets are then better known.
  for (unsigned round = 0; round < 3; ++round) {
    for (const Function& function : program) {
      if (function.hasAddressTaken()) offsets_[&function] = Follower(*this).offsetsOf(function);
    }
  }
}

std::optional<Field> FunctionFields::fieldAt(const Value* place) const {
  const std::optional<Field> field = namedField(place);
  return field && !passedOn_.contains(*field) ? field : std::nullopt;
}

bool FunctionFields::mayBeCalledBy(const Function& function, const CallBase& call) const {
  const auto* load = dyn_cast<LoadInst>(call.getCalledOperand());
  const auto field = load != nullptr ? fieldAt(load->getPointerOperand()) : std::nullopt;
  const auto offsets = offsets_.lookup(&function);
  return !field || !offsets || offsets->contains(offsetOf(*field, call.getDataLayout()));
}

}  // namespace revenant::transform
