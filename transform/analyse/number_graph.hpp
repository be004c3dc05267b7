// Where each varied number may go next: into an instruction, a parameter, a function's result or an
// object. The function stands for its result, and an object's site for the object.
#pragma once

#include "analyse/activity.hpp"

namespace revenant::transform {

class NumberGraph {
 public:
  using Node = const Value*;
  // The caller's memory, and all that other modules, ranks and rules hold.
  static constexpr Node kElsewhere = nullptr;

  NumberGraph(const Prepared& prepared, const Activity& activity, const PointsTo& pointsTo);

  [[nodiscard]] bool isVaried(const Value* value) const { return varied_.contains(value); }
  [[nodiscard]] ArrayRef<Instruction*> arithmetic() const { return arithmetic_; }
  // The objects on which a rule or a reduction may do arithmetic out of sight.
  [[nodiscard]] ArrayRef<Node> operatedOn() const { return operatedOn_; }
  [[nodiscard]] ArrayRef<Node> after(Node node) const { return listed(after_, node); }
  [[nodiscard]] ArrayRef<Node> before(Node node) const { return listed(before_, node); }

 private:
  using Edges = DenseMap<Node, SmallVector<Node, 2>>;

  static ArrayRef<Node> listed(const Edges& edges, Node node);
  void link(Node from, Node to);
  void linkIfVaried(const Value* from, Node to);
  [[nodiscard]] SmallSetVector<Node, 4> objectsOf(const Value* pointer) const;
  void visit(Instruction& instruction);
  void visitCall(const CallBase& call);

  const PointsTo& pointsTo_;
  DenseSet<const Value*> varied_;
  std::vector<Instruction*> arithmetic_;
  std::vector<Node> operatedOn_;
  Edges after_, before_;
};

}  // namespace revenant::transform
