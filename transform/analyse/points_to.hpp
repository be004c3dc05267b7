// Which objects a pointer may point into: Andersen's analysis, with one object for each allocation
// site, and no fields or calling contexts.
//
// Outside stands for the caller's memory, the globals, and every object that has escaped to them.
#pragma once

#include <llvm/ADT/SparseBitVector.h>

#include <deque>
#include <vector>

#include "ir.hpp"
#include "prepare/prepare.hpp"

namespace revenant::transform {

using Object = unsigned;
using Objects = SparseBitVector<>;

inline constexpr Object kOutside = 0;
inline constexpr Object kConstants = 1;

class PointsTo {
 public:
  explicit PointsTo(const Prepared& prepared);

  // Empty for a value that holds no address.
  [[nodiscard]] const Objects& mayHold(const Value* value) const;
  // For a pointer that is dereferenced; never empty.
  [[nodiscard]] const Objects& of(const Value* pointer) const;
  [[nodiscard]] const Objects& contentsOf(Object object) const {
    return nodes_[objects_[object].contents].objects;
  }

  [[nodiscard]] std::size_t objectCount() const { return objects_.size(); }
  [[nodiscard]] bool escaped(Object object) const { return objects_[object].escaped; }
  // The object whose facts this one shares.
  [[nodiscard]] Object representative(Object object) const {
    return escaped(object) ? kOutside : object;
  }
  // The alloca or call that makes it; null for Outside and the constants.
  [[nodiscard]] const Instruction* site(Object object) const { return objects_[object].site; }
  // The program reaches one block by an index into another.
  [[nodiscard]] bool indexesLeaveBlocks() const { return indexesLeaveBlocks_; }

 private:
  using NodeId = unsigned;
  struct Node {
    Objects objects;
    // It grew too large to track: whatever else reaches it escapes instead.
    bool widened = false;
  };
  struct ObjectInfo {
    const Instruction* site;
    NodeId contents;
    bool escaped = false;
  };
  struct Constraint {
    enum Kind : std::uint8_t { Copy, Load, Store, Escape } kind;
    NodeId to;
    NodeId from;
  };

  NodeId newNode();
  NodeId node(const Value* value);
  NodeId resultOf(const Function& function);
  void addObject(const Instruction* site);
  void copy(const Value* to, const Value* from);
  void escape(NodeId node) { constraints_.push_back({Constraint::Escape, node, node}); }
  void fromOutside(const Value* value);
  void visit(const Instruction& instruction);
  void visitCall(const CallBase& call);
  void solve();
  bool addLeaks(const Prepared& prepared);
  void include(NodeId to, const Objects& objects);
  void escapeAll(const Objects& objects);

  std::deque<Node> nodes_;
  std::vector<ObjectInfo> objects_;
  std::vector<Constraint> constraints_;
  DenseMap<const Value*, NodeId> nodeOf_;
  DenseMap<const Function*, NodeId> resultOf_;
  // Where libraries write.
  std::vector<NodeId> overwritten_;
  bool hidesAddresses_;
  bool indexesLeaveBlocks_ = false;
  Objects onlyOutside_;
  Objects nothing_;
  bool changed_ = false;
};

}  // namespace revenant::transform
