// Which objects a pointer may point into: Andersen's analysis, with one object for each allocation
// site, and no calling contexts.
//
// While it solves, a pointer may be known to lie at a word of a record, an object of fixed size.
// That keeps apart the arrays that a struct points to. Its answers name only whole objects.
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
    return nodes_[objects_[object].contents].wholes;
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
    // The same, with each field replaced by its record. It is up to date after `solve`.
    Objects wholes{};
    // It keeps no fields.
    bool blurred = false;
    // It grew too large to track: whatever else reaches it escapes instead.
    bool widened = false;
  };
  struct ObjectInfo {
    const Instruction* site;
    // A field's are only what is stored at that very word.
    NodeId contents;
    // What is stored where no field is known.
    NodeId looseContents;
    Object whole;
    std::int64_t offset = 0;
    bool escaped = false;
  };
  struct Constraint {
    enum Kind : std::uint8_t { Copy, Shift, Load, Store, LoadOwn, StoreOwn, Escape } kind;
    NodeId to;
    NodeId from;
    std::int64_t bytes = 0;
  };

  NodeId newNode();
  NodeId node(const Value* value);
  NodeId resultOf(const Function& function);
  void addObject(const Instruction* site);
  Object fieldOf(Object record, std::int64_t offset);
  NodeId anywhereIn(const Value* pointer);
  [[nodiscard]] Objects wholesOf(const Objects& objects) const;
  void copy(const Value* to, const Value* from);
  void escape(NodeId node) { constraints_.push_back({Constraint::Escape, node, node}); }
  void fromOutside(const Value* value);
  void visit(const Instruction& instruction);
  void visitCall(const CallBase& call);
  void visitComputed(const Instruction& instruction);
  void solve();
  void apply(const Constraint& constraint);
  bool addLeaks();
  void include(NodeId to, const Objects& objects);
  void escapeAll(const Objects& objects);

  std::deque<Node> nodes_;
  std::vector<ObjectInfo> objects_;
  std::vector<Constraint> constraints_;
  DenseMap<std::pair<Object, std::int64_t>, Object> fieldAt_;
  Objects fields_;
  // Those in which a pointer to themselves is kept apart from the contents.
  Objects holdOwnAddress_;
  DenseMap<const Value*, NodeId> nodeOf_;
  DenseMap<const Function*, NodeId> resultOf_;
  // Where libraries write.
  std::vector<NodeId> overwritten_;
  const Prepared& prepared_;
  bool indexesLeaveBlocks_ = false;
  Objects onlyOutside_;
  Objects nothing_;
  bool changed_ = false;
};

}  // namespace revenant::transform
