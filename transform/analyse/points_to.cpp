#include "analyse/points_to.hpp"

#include "analyse/access_kinds.hpp"
#include "analyse/address_leaks.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// Bounds the analysis on large programs, at the price of more active memory.
constexpr unsigned kMostObjectsInSet = 96;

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

PointsTo::PointsTo(const Prepared& prepared) : hidesAddresses_(prepared.byteViews.hidesAddresses) {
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
  } while (addLeaks(prepared));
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
  if (site != nullptr) nodes_[node(site)].objects.set(objects_.size());
  objects_.push_back({site, newNode()});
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
  const auto access = [&](Constraint::Kind kind, const Value* to, const Value* from) {
    constraints_.push_back({kind, node(to), node(from)});
  };
  if (isa<AllocaInst>(instruction)) {
    addObject(&instruction);
  } else if (const auto* load = dyn_cast<LoadInst>(&instruction)) {
    if (hidesAddresses_ || kindOf(*load, false, false).mayBePointer)
      access(Constraint::Load, load, load->getPointerOperand());
  } else if (const auto* store = dyn_cast<StoreInst>(&instruction)) {
    access(Constraint::Store, store->getPointerOperand(), store->getValueOperand());
  } else if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction)) {
    access(Constraint::Load, &instruction, instruction.getOperand(0));
    access(Constraint::Store, instruction.getOperand(0),
           instruction.getOperand(instruction.getNumOperands() - 1));
  } else if (const auto* exit = dyn_cast<ReturnInst>(&instruction)) {
    if (const Value* result = exit->getReturnValue()) {
      constraints_.push_back({Constraint::Copy, resultOf(*exit->getFunction()), node(result)});
    }
  } else if (const auto* call = dyn_cast<CallBase>(&instruction)) {
    visitCall(*call);
  } else if (isa<LandingPadInst>(instruction)) {
    fromOutside(&instruction);
  } else {
    for (unsigned k = 0; k < addressOperands(instruction); ++k) {
      copy(&instruction, instruction.getOperand(k));
    }
  }
}

void PointsTo::visitCall(const CallBase& call) {
  if (const auto* transfer = dyn_cast<MemTransferInst>(&call)) {
    const NodeId contents = newNode();
    constraints_.push_back({Constraint::Load, contents, node(transfer->getRawSource())});
    constraints_.push_back({Constraint::Store, node(transfer->getRawDest()), contents});
    return;
  }
  const auto resultAliasesArguments = [&] {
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
          {Constraint::Store, node(call.getArgOperand(1)), objects_[kOutside].contents});
      break;
    case Effect::Overwritten:
      overwritten_.push_back(node(call.getArgOperand(0)));
      break;
    case Effect::Active:
      node(call.getArgOperand(0));
      if (const auto* planes = dyn_cast<ConstantInt>(call.getArgOperand(1));
          planes != nullptr && (planes->getZExtValue() & detail::kMayHoldAddresses) != 0) {
        const NodeId outside = objects_[kOutside].contents;
        constraints_.push_back({Constraint::Store, node(call.getArgOperand(0)), outside});
        constraints_.push_back({Constraint::Load, node(&call), node(call.getArgOperand(0))});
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
  for (const Object object : objects) {
    if (object == kConstants || objects_[object].escaped) continue;
    objects_[object].escaped = changed_ = true;
    escape(objects_[object].contents);
    nodes_[objects_[object].contents].objects.set(kOutside);
  }
}

void PointsTo::include(NodeId to, const Objects& objects) {
  Node& target = nodes_[to];
  if (target.widened) return escapeAll(objects);
  if (!(target.objects |= objects)) return;
  changed_ = true;
  if (target.objects.count() <= kMostObjectsInSet) return;
  escapeAll(Objects(target.objects));
  target = {onlyOutside_, true};
}

void PointsTo::solve() {
  do {
    changed_ = false;
    // An escape adds a constraint, so the list grows during the sweep.
    for (std::size_t k = 0; k < constraints_.size(); ++k) {  // NOLINT(modernize-loop-convert)
      const auto [kind, to, from] = constraints_[k];
      if (nodes_[from].objects.empty()) continue;
      if (kind == Constraint::Copy) {
        include(to, nodes_[from].objects);
      } else if (kind == Constraint::Escape) {
        escapeAll(nodes_[from].objects);
      } else if (kind == Constraint::Load) {
        for (const Object object : Objects(nodes_[from].objects)) include(to, contentsOf(object));
      } else {
        for (const Object object : Objects(nodes_[to].objects)) {
          if (object == kOutside) {
            escapeAll(nodes_[from].objects);
          } else if (object != kConstants) {
            include(objects_[object].contents, nodes_[from].objects);
          }
        }
      }
    }
  } while (changed_);
}

// True if that added anything.
bool PointsTo::addLeaks(const Prepared& prepared) {
  AddressLeaks leaks = findAddressLeaks(prepared.copies, *this);
  indexesLeaveBlocks_ |= leaks.indexes;
  leaks.lost.reset(kConstants);
  leaks.related.reset(kConstants);
  escapeAll(leaks.related);
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    if (nodes_[id].objects.intersects(leaks.related)) include(id, onlyOutside_);
  }
  if (leaks.lost.empty()) return changed_;
  Objects overwritten;
  for (const NodeId place : overwritten_) overwritten |= nodes_[place].objects;
  const auto mayRecover = [&](const Instruction& each) {
    return isa<IntToPtrInst>(each) || (isa<LoadInst>(each) && each.getType()->isPointerTy() &&
                                       of(each.getOperand(0)).intersects(overwritten));
  };
  for (const Function* copy : prepared.copies) {
    for (const Instruction& instruction : instructions(*copy)) {
      if (!mayRecover(instruction)) continue;
      escapeAll(leaks.lost);
      include(node(&instruction), onlyOutside_);
    }
  }
  return changed_;
}

const Objects& PointsTo::mayHold(const Value* value) const {
  const auto entry = nodeOf_.find(value);
  return entry != nodeOf_.end() ? nodes_[entry->second].objects : nothing_;
}

const Objects& PointsTo::of(const Value* pointer) const {
  const Objects& objects = mayHold(pointer);
  return objects.empty() ? onlyOutside_ : objects;
}

}  // namespace revenant::transform
