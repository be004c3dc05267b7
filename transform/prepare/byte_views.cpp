#include "prepare/byte_views.hpp"

#include "lanes.hpp"
#include "prepare/forms.hpp"
#include "prepare/integer_uses.hpp"
#include "prepare/pointee_types.hpp"

namespace revenant::transform {

namespace {

constexpr StringLiteral kStaysInteger = "revenant.integer";
constexpr StringLiteral kOfFloats = "revenant-floats";

bool isNeverAddress(Type* type) {
  return type->isFloatingPointTy() || (type->isIntegerTy() && !type->isIntegerTy(64));
}

// Of pointers, and for each those that bytes are copied from or to.
using Classes = SetVector<PointeeTypes::Id>;
using Copies = DenseMap<PointeeTypes::Id, SmallVector<PointeeTypes::Id>>;

Classes reachedFrom(Classes classes, const Copies& copies) {
  for (std::size_t k = 0; k < classes.size(); ++k) classes.set_union(copies.lookup(classes[k]));
  return classes;
}

class Finder {
 public:
  explicit Finder(PointeeTypes& types) : types_(types) {}

  void visit(Instruction& instruction) {
    if (isa<LoadInst, StoreInst>(instruction)) visitAccess(instruction);
    const std::optional<ByteCopy> copy = byteCopyOf(instruction);
    if (!copy && isa<CallBase>(instruction)) visitCall(cast<CallBase>(instruction));
    if (!copy || copy->from == nullptr) return;
    addSource(copy->to, copy->from);
    if (keepsType(instruction, *copy)) return;
    views.hidesAddresses |=
        any_of(types_.of(copy->from), [](Type* each) { return each->isPointerTy(); }) &&
        any_of(types_.of(copy->to), isNeverAddress);
    if (planesAt(copy->from) != 0) showing_.insert(types_.classOf(copy->to));
    views.changesTypes |= note(copy->from, true);
    views.changesTypes |= note(copy->to, false);
  }

  void label(ArrayRef<Function*> copies) {
    for (Function* copy : copies) {
      for (const Instruction& instruction : instructions(*copy)) addMoves(instruction);
    }
    const Classes feeding = reachedFrom(feeding_, sources_);
    showing_ = reachedFrom(showing_, targets_);
    for (Function* copy : copies) {
      for (Instruction& access : instructions(*copy)) {
        const Classes& classes = isa<LoadInst>(access) ? showing_ : feeding;
        const auto meetsNumber = [&](const Value* place) {
          return place->getType()->isPointerTy() && classes.contains(types_.classOf(place));
        };
        if (isa<LoadInst, StoreInst, CallBase>(access) &&
            none_of(access.operand_values(), meetsNumber))
          access.setMetadata(kStaysInteger, MDNode::get(access.getContext(), {}));
      }
    }
  }

  // Of two integers that are equal, simplifying uses either, as it would of two numbers.
  void hideEqualBits(ArrayRef<Function*> copies) {
    Integers bits;
    for (Function* copy : copies) {
      for (LoadInst* load : all<LoadInst>(*copy)) {
        if (load->getType()->isIntegerTy() && !load->getType()->isIntegerTy(8) &&
            showing_.contains(types_.classOf(load->getPointerOperand())))
          bits.insert(load);
      }
    }
    SetVector<ICmpInst*> tests;
    followIntegers(bits, [&](const Use& use) {
      if (auto* test = dyn_cast<ICmpInst>(use.getUser()); test && test->isEquality())
        tests.insert(test);
      return !isa<BinaryOperator>(use.getUser());
    });
    for (ICmpInst* test : tests) hideEquality(*test);
  }

  ByteViews views;

 private:
  PlaneSet planesAt(const Value* place) {
    PlaneSet planes = 0;
    for (Type* type : types_.of(place)) planes |= planesIn(type);
    return planes;
  }

  // True if there are numbers.
  bool note(const Value* place, bool isRead) {
    const PlaneSet planes = planesAt(place);
    (isRead ? views.read : views.written) |= planes;
    if (!isRead && planes != 0) feeding_.insert(types_.classOf(place));
    return planes != 0;
  }

  void addSource(const Value* to, const Value* from) {
    sources_[types_.classOf(to)].push_back(types_.classOf(from));
    targets_[types_.classOf(from)].push_back(types_.classOf(to));
  }

  // An integer counts as a place too. Sums and products are left out: they make new bits.
  void addMoves(const Instruction& instruction) {
    const auto move = [&](const Value* to, const Value* from) {
      if (from->getType()->isIntegerTy() && !isa<Constant>(from)) addSource(to, from);
    };
    const auto* call = dyn_cast<CallBase>(&instruction);
    const Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
    if (const auto* store = dyn_cast<StoreInst>(&instruction)) {
      move(store->getPointerOperand(), store->getValueOperand());
    } else if (isa<ReturnInst>(instruction) && instruction.getNumOperands() != 0) {
      move(instruction.getFunction(), instruction.getOperand(0));
    } else if (callee != nullptr && !callee->isDeclaration() &&
               !callee->hasFnAttribute("revenant-support")) {
      for (const auto [parameter, argument] : zip(callee->args(), call->args())) {
        move(&parameter, argument);
        // One that is only passed on to a library has a class of its own.
        if (parameter.getType()->isPointerTy()) addSource(argument, &parameter);
      }
      if (call->getType()->isIntegerTy()) addSource(call, callee);
    } else if (isa<LoadInst>(instruction)) {
      if (instruction.getType()->isIntegerTy()) addSource(&instruction, instruction.getOperand(0));
    } else if (instruction.getType()->isIntegerTy() && !isa<CmpInst>(instruction) &&
               (!isa<BinaryOperator>(instruction) || instruction.isShift() ||
                instruction.isBitwiseLogicOp())) {
      for (const Value* operand : instruction.operand_values()) move(&instruction, operand);
    }
  }

  void visitCall(CallBase& call) {
    const StringRef name = call.getCalledOperand()->getName();
    if (is_contained({"memcmp", "bcmp"}, name)) {
      const PlaneSet planes = planesAt(call.getArgOperand(0)) | planesAt(call.getArgOperand(1));
      // A short one would become a comparison of integers.
      if (planes != 0) call.addFnAttr(Attribute::NoBuiltin);
      if (planes == setOf(Plane::Floats))
        call.addFnAttr(Attribute::get(call.getContext(), kOfFloats));
    }
    // A library may write single bytes of a number.
    for (const Value* argument : call.args()) {
      const auto* step = dyn_cast<GEPOperator>(argument);
      if (step != nullptr && step->getSourceElementType()->isIntegerTy(8) &&
          isViewed(step, nullptr))
        note(step, false);
    }
  }

  // A struct does not count: one that is read as a number or an integer is passed in a register.
  bool isViewed(const Value* place, Type* as) {
    return any_of(types_.of(place), [&](Type* each) {
      return isUnion(each) || (each != as && (each->isFloatingPointTy() || each->isIntegerTy()));
    });
  }

  bool keepsType(const Instruction& instruction, const ByteCopy& copy) {
    const auto* block = dyn_cast<MemTransferInst>(&instruction);
    if (block == nullptr || !isTyped(*block)) return false;
    const PointeeTypes::Types targets = types_.of(copy.to);
    const PointeeTypes::Types sources = types_.of(copy.from);
    return targets.empty() || sources.empty() || any_of(sources, [&](Type* source) {
             return any_of(targets, [&](Type* target) { return areRelated(source, target); });
           });
  }

  // A union's member, std::bit_cast, or a cast pointer.
  void visitAccess(Instruction& access) {
    Type* type = getLoadStoreType(&access);
    const Value* place = getLoadStorePointerOperand(&access);
    const StringRef tag = sourceTypeOf(access).name;
    if (!tag.empty() && tag != "omnipotent char") return;
    const bool isNumber = type->isFloatingPointTy();
    if ((!isNumber && !type->isIntegerTy()) || !isViewed(place, type)) return;
    views.changesTypes |= note(place, isa<LoadInst>(access) != isNumber);
    if (planesAt(place) != 0) showing_.insert(types_.classOf(place));
  }

  PointeeTypes& types_;
  Copies sources_, targets_;
  // Those whose bytes become numbers, and those that numbers' bytes are read from.
  Classes feeding_, showing_;
};

}  // namespace

ByteViews findByteViews(ArrayRef<Function*> copies, PointeeTypes& types) {
  Finder finder(types);
  for (Function* copy : copies) {
    for (Instruction& instruction : instructions(*copy)) finder.visit(instruction);
  }
  if ((finder.views.read | finder.views.written) != 0) {
    finder.label(copies);
    finder.hideEqualBits(copies);
  }
  return finder.views;
}

bool comparesFloats(const CallBase& comparison) { return comparison.hasFnAttr(kOfFloats); }

bool mayMeetNumber(const Instruction& access) {
  return access.getMetadata(kStaysInteger) == nullptr;
}

}  // namespace revenant::transform
