#include "analyse/number_graph.hpp"

#include "rules/derivatives.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

NumberGraph::NumberGraph(const Prepared& prepared, const Activity& activity,
                         const PointsTo& pointsTo)
    : pointsTo_(pointsTo) {
  SetVector<const Function*> functions;
  for (const Activity::Context* context : activity.contexts()) {
    functions.insert(context->function);
    for (const Value* each : make_first_range(context->varied)) varied_.insert(each);
  }
  for (const Function* function : functions) {
    for (Instruction* instruction : activity.liveCode(*function)) visit(*instruction);
  }
  // MPI's other operators are linear, or are so in pieces.
  if (functions.front()->getParent()->getNamedGlobal("ompi_mpi_op_prod") != nullptr)
    operatedOn_.push_back(kElsewhere);
  for (const Export& exported : prepared.exports) {
    link(exported.wrapper, kElsewhere);
    for (const Argument& parameter : exported.wrapper->args()) {
      if (isVaried(&parameter)) link(kElsewhere, &parameter);
    }
  }
}

ArrayRef<NumberGraph::Node> NumberGraph::listed(const Edges& edges, Node node) {
  const auto found = edges.find(node);
  return found != edges.end() ? ArrayRef<Node>(found->second) : ArrayRef<Node>();
}

void NumberGraph::link(Node from, Node to) {
  after_[from].push_back(to);
  before_[to].push_back(from);
}

// A pointer may carry a number's bits, but as a node it is the object that it makes.
void NumberGraph::linkIfVaried(const Value* from, Node to) {
  if (isVaried(from) && !from->getType()->isPointerTy()) link(from, to);
}

SmallSetVector<NumberGraph::Node, 4> NumberGraph::objectsOf(const Value* pointer) const {
  SmallSetVector<Node, 4> objects;
  for (const Object object : pointsTo_.of(pointer)) {
    if (object != kConstants) objects.insert(pointsTo_.site(pointsTo_.representative(object)));
  }
  return objects;
}

void NumberGraph::visit(Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  if (const auto* store = dyn_cast<StoreInst>(&instruction)) {
    if (!isVaried(store->getValueOperand())) return;
    for (const Node object : objectsOf(store->getPointerOperand()))
      linkIfVaried(store->getValueOperand(), object);
  } else if (const auto* exit = dyn_cast<ReturnInst>(&instruction)) {
    linkIfVaried(exit->getReturnValue(), exit->getFunction());
  } else if (const auto* copy = dyn_cast<MemTransferInst>(&instruction)) {
    for (const Node object : objectsOf(copy->getRawSource())) link(object, copy);
    for (const Node object : objectsOf(copy->getRawDest())) link(copy, object);
  } else if (call != nullptr && effectOf(*call).kind != Effect::Computes) {
    visitCall(*call);
  } else if (isVaried(&instruction) && !instruction.getType()->isPointerTy()) {
    if (const auto* load = dyn_cast<LoadInst>(&instruction)) {
      for (const Node object : objectsOf(load->getPointerOperand())) link(object, load);
    }
    // An integer's value carries no slope, whatever its bits may.
    if (isa<SIToFPInst, UIToFPInst>(instruction)) return;
    if (ruleFor(instruction) != nullptr) arithmetic_.push_back(&instruction);
    for (const Value* operand : instruction.operand_values()) linkIfVaried(operand, &instruction);
  }
}

void NumberGraph::visitCall(const CallBase& call) {
  const Effect::Kind kind = effectOf(call).kind;
  const bool givesNumber = isVaried(&call) && !call.getType()->isPointerTy();
  if (kind == Effect::Body) {
    for (const auto [parameter, argument] : zip(call.getCalledFunction()->args(), call.args()))
      linkIfVaried(argument, &parameter);
    if (givesNumber) link(call.getCalledFunction(), &call);
  } else if (kind == Effect::Foreign) {
    for (const Value* argument : call.args()) linkIfVaried(argument, kElsewhere);
    if (givesNumber) link(kElsewhere, &call);
  } else if (kind == Effect::Active) {
    for (const Node object : objectsOf(call.getArgOperand(0))) {
      link(object, kElsewhere);
      link(kElsewhere, object);
      if (isNamed(call.getCalledFunction(), "revenant_mark_read")) operatedOn_.push_back(object);
    }
  }
}

}  // namespace revenant::transform
