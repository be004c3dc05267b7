#include "prepare/byte_views.hpp"

#include "lanes.hpp"
#include "prepare/pointee_types.hpp"

namespace revenant::transform {

namespace {

constexpr StringLiteral kStaysInteger = "revenant.integer";

PlaneSet planesIn(Type* type) {
  if (const std::optional<Lane> lane = naturalLane(type)) return setOf(lane->plane);
  PlaneSet planes = 0;
  for (Type* each : type->subtypes()) planes |= planesIn(each);
  return planes;
}

class Finder {
 public:
  explicit Finder(PointeeTypes& types) : types_(types) {}

  void visit(Instruction& instruction) {
    if (isa<LoadInst, StoreInst>(instruction)) visitAccess(instruction);
    if (const auto* store = dyn_cast<StoreInst>(&instruction)) visitStore(*store);
    const std::optional<ByteCopy> copy = byteCopyOf(instruction);
    if (!copy && isa<CallBase>(instruction)) visitCall(cast<CallBase>(instruction));
    if (!copy || copy->from == nullptr) return;
    addSource(copy->to, copy->from);
    if (keepsType(instruction, *copy)) return;
    note(copy->from, true);
    note(copy->to, false);
  }

  void labelWrites(ArrayRef<Function*> copies) {
    spreadFeeding();
    // A pointer that is kept in memory has several classes, as a vector's data and its iterators
    // do.
    DenseSet<Type*> keptTypes;
    for (const LoadInst* pointer : kept_) {
      if (!feeding_.contains(types_.classOf(pointer))) continue;
      keptTypes.insert(Type::getInt8Ty(pointer->getContext()));
      keptTypes.insert(types_.of(pointer).begin(), types_.of(pointer).end());
    }
    for (const StoreInst* store : stores_) {
      if (keptTypes.contains(store->getValueOperand()->getType()) && !sourceTypeOf(*store).isField)
        feeding_.insert(types_.classOf(store->getPointerOperand()));
    }
    spreadFeeding();
    const auto feeds = [&](const Value* place) {
      return place->getType()->isPointerTy() && feeding_.contains(types_.classOf(place));
    };
    for (Function* copy : copies) {
      for (Instruction& write : instructions(*copy)) {
        if (isa<StoreInst, CallBase>(write) && none_of(write.operand_values(), feeds))
          write.setMetadata(kStaysInteger, MDNode::get(write.getContext(), {}));
      }
    }
  }

  ByteViews views;

 private:
  void note(const Value* place, bool isRead) {
    PlaneSet planes = 0;
    for (Type* type : types_.of(place)) planes |= planesIn(type);
    (isRead ? views.read : views.written) |= planes;
    if (!isRead && planes != 0) feeding_.insert(types_.classOf(place));
  }

  void spreadFeeding() {
    for (std::size_t k = 0; k < feeding_.size(); ++k) {
      for (const PointeeTypes::Id source : sources_[feeding_[k]]) feeding_.insert(source);
    }
  }

  void addSource(const Value* to, const Value* from) {
    sources_[types_.classOf(to)].push_back(types_.classOf(from));
  }

  void visitStore(const StoreInst& store) {
    using namespace PatternMatch;
    if (store.getValueOperand()->getType()->isIntegerTy()) stores_.push_back(&store);
    // A byte may wait in a wider integer.
    const Value* from = nullptr;
    if (match(store.getValueOperand(), m_Trunc(m_Load(m_Value(from)))))
      addSource(store.getPointerOperand(), from);
  }

  void visitCall(const CallBase& call) {
    // A parameter that is only passed on to a library has a class of its own.
    if (const Function* callee = call.getCalledFunction(); callee && !callee->isDeclaration()) {
      for (const auto [parameter, argument] : zip(callee->args(), call.args())) {
        if (parameter.getType()->isPointerTy()) addSource(argument, &parameter);
      }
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
    if (block == nullptr || leastAlignment(*block) == 1) return false;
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
    if (type->isPointerTy() && isa<LoadInst>(access)) kept_.push_back(cast<LoadInst>(&access));
    const StringRef tag = sourceTypeOf(access).name;
    if (!tag.empty() && tag != "omnipotent char") return;
    const bool isNumber = type->isFloatingPointTy();
    if ((isNumber || type->isIntegerTy()) && isViewed(place, type))
      note(place, isa<LoadInst>(access) != isNumber);
  }

  PointeeTypes& types_;
  // The loads of pointers, and the stores of integers.
  SmallVector<const LoadInst*> kept_;
  SmallVector<const StoreInst*> stores_;
  // By class of pointer: what is copied there, and those whose bytes may become numbers.
  DenseMap<PointeeTypes::Id, SmallVector<PointeeTypes::Id>> sources_;
  SetVector<PointeeTypes::Id> feeding_;
};

}  // namespace

ByteViews findByteViews(ArrayRef<Function*> copies, PointeeTypes& types) {
  Finder finder(types);
  for (Function* copy : copies) {
    for (Instruction& instruction : instructions(*copy)) finder.visit(instruction);
  }
  if (finder.views.written != 0) finder.labelWrites(copies);
  return finder.views;
}

bool mayFeedNumber(const Instruction& write) { return write.getMetadata(kStaysInteger) == nullptr; }

}  // namespace revenant::transform
