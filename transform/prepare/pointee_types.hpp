// The types that the source gives to what a pointer points at, wherever else that pointer goes:
// Steensgaard's unification, with one class for each field of a struct type.
//
// It reads code that has not been simplified, where every field is still named.
#pragma once

#include <llvm/ADT/IntEqClasses.h>

#include <optional>
#include <vector>

#include "ir.hpp"

namespace revenant::transform {

bool isUnion(Type* type);
// Those of the numbers that it holds.
PlaneSet planesIn(Type* type);
// Through `void*` or `char*`, a copy has no alignment.
inline bool isTyped(const MemTransferInst& copy) { return leastAlignment(copy) > 1; }
// Only first bases count, and a first member does too.
bool isOrDerivesFrom(Type* type, Type* base);
// That, either way round.
bool areRelated(Type* a, Type* b);

// A call or a store that moves bytes whatever their type.
struct ByteCopy {
  Value* to;
  // Null for a byte that is computed.
  Value* from;
};
std::optional<ByteCopy> byteCopyOf(Instruction& instruction);

class PointeeTypes {
 public:
  using Id = unsigned;
  using Field = std::pair<StructType*, std::uint64_t>;
  using Types = SmallSetVector<Type*, 2>;

  // What a field holds when its access has no tag, as an iterator's does on its way to a register.
  enum class Untagged : std::uint8_t {
    // What that field holds in any struct of the same layout. It misses less.
    ByLayout,
    // Only what was stored or copied there. It confuses less.
    ByCopies,
  };

  // Locals must be in registers.
  PointeeTypes(Module& workspace, Untagged untagged);

  // Arrays count as their elements, and bytes as nothing.
  const Types& of(const Value* pointer) { return classAt(idOf(pointer)).types; }
  // True if a ByteCopy writes there.
  bool isFilled(const Value* pointer) { return classAt(idOf(pointer)).isFilled; }
  Id classOf(const Value* pointer) { return leaders_.findLeader(idOf(pointer)); }
  // Clang's type for the accesses to that field of the struct there. Null unless there is just one.
  MDNode* sourceTypeOfField(const Value* pointer, Field field);

 private:
  struct Class {
    Types types;
    SmallSetVector<MDNode*, 1> sourceTypes;
    bool isFilled = false;
    // The classes of its fields' addresses. With no struct, that of the pointers stored there.
    SmallDenseMap<Field, Id, 1> members;
  };

  Class& classAt(Id id) { return classes_[leaders_.findLeader(id)]; }
  Id newClass();
  Id idOf(const Value* pointer);
  Id keyed(const void* owner, std::uint64_t member);
  Id memberOf(Id place, Field field);
  Id heldAt(const Instruction& access, const Value* pointer);
  void note(Id id, Type* type);
  void unify(Id a, Id b);
  void visit(Instruction& instruction);
  void visitCall(const CallBase& call);

  Untagged untagged_;
  std::vector<Class> classes_;
  IntEqClasses leaders_;
  DenseMap<const Value*, Id> ids_;
  DenseMap<std::pair<const void*, std::uint64_t>, Id> keyed_;
};

}  // namespace revenant::transform
