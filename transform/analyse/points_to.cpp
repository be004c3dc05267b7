#include "analyse/points_to.hpp"

#include <llvm/Analysis/MemoryBuiltins.h>
#include <llvm/IR/DebugInfoMetadata.h>

#include "analyse/access_kinds.hpp"
#include "analyse/address_leaks.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// Bounds the analysis on large programs, at the price of more active memory.
constexpr unsigned kMostObjectsInSet = 96;
// A larger set keeps no fields, so a pointer that walks through a record soon settles.
constexpr unsigned kMostFieldsInSet = 24;
constexpr std::int64_t kWordBytes = sizeof(void*);

bool makesRecord(const Instruction& site) {
  if (const auto* slot = dyn_cast<AllocaInst>(&site))
    return slot->getAllocatedType()->isStructTy() && !slot->isArrayAllocation();
  return getAllocSize(cast<CallBase>(&site), nullptr).has_value();
}

// Eigen keeps a block's own address just before its aligned start, and reads it only as a pointer.
// Among the contents, it would make addresses of all the indices that are read in packets.
bool storesOwnAddress(const Instruction& store) {
  const DILocation* line = store.getDebugLoc();
  return line != nullptr && store.getOperand(0)->getType()->isPointerTy() &&
         line->getScope()->getSubprogram()->getName().starts_with("handmade_aligned_");
}

void addGlobals(const Constant& constant, Objects& objects) {
  if (const auto* variable = dyn_cast<GlobalVariable>(&constant)) {
    objects.set(variable->isConstant() ? kConstants : kOutside);
  } else if (!isa<Function, BlockAddress>(constant)) {
    for (const Value* operand : constant.operand_values())
      addGlobals(*cast<Constant>(operand), objects);
  }
}

// How many leading operands may lend the result an address. Integers carry tagged and relative
// ones.
unsigned addressOperands(const Instruction& instruction) {
  switch (instruction.getOpcode()) {
    case Instruction::GetElementPtr:
      return cast<GetElementPtrInst>(instruction).getSourceElementType()->isIntegerTy(8) ? 2 : 1;
    case Instruction::LShr:
    case Instruction::AShr:
    case Instruction::UDiv:
    case Instruction::SDiv:
      return instruction.isExact() ? 0 : 1;  // An exact one turns a distance into a count.
    case Instruction::Shl:
    case Instruction::BitCast:
    case Instruction::PtrToInt:
    case Instruction::IntToPtr:
    case Instruction::AddrSpaceCast:
    case Instruction::Trunc:
    case Instruction::ZExt:
    case Instruction::SExt:
    case Instruction::Freeze:
    case Instruction::ExtractValue:
    case Instruction::ExtractElement:
      return 1;
    case Instruction::Add:
    case Instruction::Sub:
    case Instruction::Mul:
    case Instruction::And:
    case Instruction::Or:
    case Instruction::Xor:
    case Instruction::InsertValue:
    case Instruction::InsertElement:
    case Instruction::ShuffleVector:
      return 2;
    case Instruction::PHI:
    case Instruction::Select:
      return instruction.getNumOperands();
    default:
      return 0;
  }
}

}  // namespace

PointsTo::PointsTo(const Prepared& prepared) : prepared_(prepared) {
  onlyOutside_.set(kOutside);
  addObject(nullptr);
  addObject(nullptr);
  objects_[kOutside].escaped = true;
  for (const ObjectInfo& object : objects_) nodes_[object.contents].objects = onlyOutside_;

  const auto addRoot = [&](const Function& root) {
    for (const Argument& argument : root.args()) fromOutside(&argument);
    escape(resultOf(root));
  };
  for (const Entry& entry : prepared.entries) fromOutside(entry.body->getArg(0));
  for (const Export& exported : prepared.exports) addRoot(*exported.wrapper);
  for (const Function* copy : prepared.copies) {
    for (const Instruction& instruction : instructions(*copy)) visit(instruction);
  }
  do {
    solve();
  } while (addLeaks());
}

PointsTo::NodeId PointsTo::newNode() {
  nodes_.emplace_back();
  return nodes_.size() - 1;
}

PointsTo::NodeId PointsTo::node(const Value* value) {
  const auto [entry, isNew] = nodeOf_.try_emplace(value, nodes_.size());
  if (isNew) {
    newNode();
    if (const auto* constant = dyn_cast<Constant>(value))
      addGlobals(*constant, nodes_.back().objects);
  }
  return entry->second;
}

PointsTo::NodeId PointsTo::resultOf(const Function& function) {
  const auto [entry, isNew] = resultOf_.try_emplace(&function, nodes_.size());
  if (isNew) newNode();
  return entry->second;
}

void PointsTo::addObject(const Instruction* site) {
  const Object object = objects_.size();
  const NodeId contents = newNode();
  const bool isRecord = site != nullptr && makesRecord(*site);
  objects_.push_back({site, contents, isRecord ? newNode() : contents, object});
  if (isRecord) constraints_.push_back({Constraint::Copy, contents, objects_.back().looseContents});
  if (site != nullptr) nodes_[node(site)].objects.set(isRecord ? fieldOf(object, 0) : object);
}

Object PointsTo::fieldOf(Object record, std::int64_t offset) {
  if (offset % kWordBytes != 0) return record;
  const auto [entry, isNew] = fieldAt_.try_emplace({record, offset}, objects_.size());
  if (isNew) {
    fields_.set(entry->second);
    objects_.push_back({nullptr, newNode(), objects_[record].looseContents, record, offset});
    constraints_.push_back({Constraint::Copy, objects_[record].contents, objects_.back().contents});
  }
  return entry->second;
}

PointsTo::NodeId PointsTo::anywhereIn(const Value* pointer) {
  const NodeId blurred = newNode();
  nodes_[blurred].blurred = true;
  constraints_.push_back({Constraint::Copy, blurred, node(pointer)});
  return blurred;
}

Objects PointsTo::wholesOf(const Objects& objects) const {
  Objects wholes;
  for (const Object object : objects) wholes.set(objects_[object].whole);
  return wholes;
}

void PointsTo::copy(const Value* to, const Value* from) {
  if (!isa<ConstantData>(from)) constraints_.push_back({Constraint::Copy, node(to), node(from)});
}

void PointsTo::fromOutside(const Value* value) {
  Type* type = value->getType();
  if (type->isPointerTy() || type->isIntegerTy(64) || type->isAggregateType()) {
    nodes_[node(value)].objects.set(kOutside);
  }
}

void PointsTo::visit(const Instruction& instruction) {
  const auto placeOf = [&](const Value* pointer, const Value* moved) {
    const bool isWord = bytesOf(moved->getType(), instruction.getDataLayout()) <= kWordBytes;
    return isWord ? node(pointer) : anywhereIn(pointer);
  };
  const auto load = [&](const Value* pointer) {
    constraints_.push_back({Constraint::Load, node(&instruction), placeOf(pointer, &instruction)});
  };
  const auto store = [&](const Value* pointer, const Value* value) {
    if (!isa<ConstantData>(value))
      constraints_.push_back({Constraint::Store, placeOf(pointer, value), node(value)});
  };
  if (isa<AllocaInst>(instruction)) {
    addObject(&instruction);
  } else if (isa<LoadInst>(instruction)) {
    if (prepared_.byteViews.hidesAddresses || kindOf(instruction, false, false).mayBePointer)
      load(instruction.getOperand(0));
    if (instruction.getType()->isPointerTy())
      constraints_.push_back(
          {Constraint::LoadOwn, node(&instruction), node(instruction.getOperand(0))});
  } else if (isa<StoreInst>(instruction) && storesOwnAddress(instruction)) {
    const NodeId block = node(instruction.getOperand(0));
    constraints_.push_back({Constraint::StoreOwn, block, block});
  } else if (isa<StoreInst>(instruction)) {
    store(instruction.getOperand(1), instruction.getOperand(0));
  } else if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction)) {
    // It may do arithmetic on a pointer, where that lies.
    nodes_[node(&instruction)].blurred = true;
    load(instruction.getOperand(0));
    store(instruction.getOperand(0), &instruction);
    copy(&instruction, instruction.getOperand(instruction.getNumOperands() - 1));
  } else if (const auto* exit = dyn_cast<ReturnInst>(&instruction)) {
    if (const Value* result = exit->getReturnValue()) {
      constraints_.push_back({Constraint::Copy, resultOf(*exit->getFunction()), node(result)});
    }
  } else if (const auto* call = dyn_cast<CallBase>(&instruction)) {
    visitCall(*call);
  } else if (isa<LandingPadInst>(instruction)) {
    fromOutside(&instruction);
  } else {
    visitComputed(instruction);
  }
}

void PointsTo::visitComputed(const Instruction& instruction) {
  const unsigned operands = addressOperands(instruction);
  if (operands == 0) return;
  const auto* step = dyn_cast<GetElementPtrInst>(&instruction);
  APInt offset(8 * kWordBytes, 0);
  if (step != nullptr && step->getType()->isPointerTy() &&
      step->accumulateConstantOffset(step->getDataLayout(), offset)) {
    return constraints_.push_back(
        {Constraint::Shift, node(step), node(step->getPointerOperand()), offset.getSExtValue()});
  }
  nodes_[node(&instruction)].blurred =
      !isa<PHINode, SelectInst, FreezeInst, ExtractValueInst, InsertValueInst>(instruction);
  for (unsigned k = 0; k < operands; ++k) copy(&instruction, instruction.getOperand(k));
}

void PointsTo::visitCall(const CallBase& call) {
  if (const auto* transfer = dyn_cast<MemTransferInst>(&call)) {
    const NodeId contents = newNode();
    constraints_.push_back({Constraint::Load, contents, anywhereIn(transfer->getRawSource())});
    constraints_.push_back({Constraint::Store, anywhereIn(transfer->getRawDest()), contents});
    return;
  }
  const auto resultAliasesArguments = [&] {
    nodes_[node(&call)].blurred = true;
    for (const Value* argument : call.args()) copy(&call, argument);
  };
  switch (effectOf(call).kind) {
    case Effect::Body:
      for (const auto [parameter, argument] : zip(call.getCalledFunction()->args(), call.args())) {
        copy(&parameter, argument);
      }
      constraints_.push_back({Constraint::Copy, node(&call), resultOf(*call.getCalledFunction())});
      break;
    case Effect::Allocates:
    case Effect::Collects:
      addObject(&call);
      break;
    case Effect::Computes:
      if (!call.getType()->isFPOrFPVectorTy() && !call.getType()->isVoidTy())
        resultAliasesArguments();
      break;
    case Effect::Harmless:
      if (call.getType()->isPointerTy() || call.getType()->isAggregateType()) {
        fromOutside(&call);
        resultAliasesArguments();
      }
      break;
    case Effect::Relinks:
      // The call's own node collects all that the arguments reach, and gives it to each of them.
      resultAliasesArguments();
      constraints_.push_back({Constraint::Load, node(&call), node(&call)});
      if (!call.onlyReadsMemory()) {
        constraints_.push_back({Constraint::Store, node(&call), node(&call)});
      }
      break;
    case Effect::Operates:
      // It may leave pointers of its own among its arguments.
      constraints_.push_back(
          {Constraint::Store, anywhereIn(call.getArgOperand(1)), objects_[kOutside].contents});
      break;
    case Effect::Overwritten:
      overwritten_.push_back(node(call.getArgOperand(0)));
      break;
    case Effect::Active:
      node(call.getArgOperand(0));
      if (const auto* planes = dyn_cast<ConstantInt>(call.getArgOperand(1));
          planes != nullptr && (planes->getZExtValue() & detail::kMayHoldAddresses) != 0) {
        const NodeId outside = objects_[kOutside].contents;
        const NodeId buffer = anywhereIn(call.getArgOperand(0));
        constraints_.push_back({Constraint::Store, buffer, outside});
        constraints_.push_back({Constraint::Load, node(&call), buffer});
        escape(node(&call));
      }
      break;
    case Effect::Retains:
    case Effect::Foreign:
    case Effect::Unknown:
      for (const Value* argument : call.args()) {
        // A library takes an integer for a size or a count, whatever it was computed from.
        if (argument->getType()->isPointerTy() || effectOf(call).kind != Effect::Retains) {
          escape(node(argument));
        }
      }
      fromOutside(&call);
      break;
    default:
      break;
  }
}

void PointsTo::escapeAll(const Objects& objects) {
  for (const Object part : objects) {
    ObjectInfo& object = objects_[objects_[part].whole];
    if (part == kConstants || object.escaped) continue;
    object.escaped = changed_ = true;
    escape(object.contents);
    nodes_[object.looseContents].objects.set(kOutside);
  }
}

void PointsTo::include(NodeId to, const Objects& objects) {
  Node& target = nodes_[to];
  if (target.widened) return escapeAll(objects);
  if (target.blurred && objects.intersects(fields_)) return include(to, wholesOf(objects));
  if (!(target.objects |= objects)) return;
  changed_ = true;
  if (target.objects.count() > kMostFieldsInSet && !std::exchange(target.blurred, true))
    target.objects = wholesOf(target.objects);
  if (target.objects.count() <= kMostObjectsInSet) return;
  escapeAll(Objects(target.objects));
  target = {.objects = onlyOutside_, .widened = true};
}

void PointsTo::solve() {
  do {
    changed_ = false;
    // Escapes and fields add constraints, so the list grows during the sweep.
    for (std::size_t k = 0; k < constraints_.size(); ++k) {  // NOLINT(modernize-loop-convert)
      if (!nodes_[constraints_[k].from].objects.empty()) apply(Constraint(constraints_[k]));
    }
  } while (changed_);
  for (Node& each : nodes_) each.wholes = wholesOf(each.objects);
}

void PointsTo::apply(const Constraint& constraint) {
  const auto [kind, to, from, bytes] = constraint;
  const Objects& given = nodes_[from].objects;
  if (kind == Constraint::Escape) return escapeAll(given);
  if (kind == Constraint::StoreOwn) {
    changed_ |= (holdOwnAddress_ |= wholesOf(given));
    return;
  }
  if (kind == Constraint::LoadOwn) {
    if (!holdOwnAddress_.empty()) include(to, wholesOf(given) & holdOwnAddress_);
    return;
  }
  if (kind == Constraint::Copy || (kind == Constraint::Shift && !given.intersects(fields_)))
    return include(to, given);
  Objects shifted;
  for (const Object object : Objects(nodes_[kind == Constraint::Store ? to : from].objects)) {
    const ObjectInfo part = objects_[object];
    const bool isField = part.whole != object;
    if (kind == Constraint::Shift) {
      shifted.set(isField ? fieldOf(part.whole, part.offset + bytes) : object);
    } else if (kind == Constraint::Load) {
      include(to, nodes_[part.contents].objects);
      if (isField) include(to, nodes_[part.looseContents].objects);
    } else if (object == kOutside) {
      escapeAll(given);
    } else if (object != kConstants) {
      include(isField ? part.contents : part.looseContents, given);
    }
  }
  if (kind == Constraint::Shift) include(to, shifted);
}

// True if that added anything.
bool PointsTo::addLeaks() {
  AddressLeaks leaks = findAddressLeaks(prepared_.copies, *this);
  indexesLeaveBlocks_ |= leaks.indexes;
  leaks.lost.reset(kConstants);
  leaks.related.reset(kConstants);
  escapeAll(leaks.related);
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    if (nodes_[id].wholes.intersects(leaks.related)) include(id, onlyOutside_);
  }
  if (leaks.lost.empty()) return changed_;
  Objects overwritten;
  for (const NodeId place : overwritten_) overwritten |= nodes_[place].wholes;
  const auto mayRecover = [&](const Instruction& each) {
    return isa<IntToPtrInst>(each) || (isa<LoadInst>(each) && each.getType()->isPointerTy() &&
                                       of(each.getOperand(0)).intersects(overwritten));
  };
  bool anyMayRecover = false;
  for (const Function* copy : prepared_.copies) {
    for (const Instruction& instruction : instructions(*copy)) {
      if (!mayRecover(instruction)) continue;
      anyMayRecover = true;
      include(node(&instruction), onlyOutside_);
    }
  }
  if (anyMayRecover) escapeAll(leaks.lost);
  return changed_;
}

const Objects& PointsTo::mayHold(const Value* value) const {
  const auto entry = nodeOf_.find(value);
  return entry != nodeOf_.end() ? nodes_[entry->second].wholes : nothing_;
}

const Objects& PointsTo::of(const Value* pointer) const {
  const Objects& objects = mayHold(pointer);
  return objects.empty() ? onlyOutside_ : objects;
}

}  // namespace revenant::transform
