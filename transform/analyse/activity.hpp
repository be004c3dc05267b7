// Varied and useful analysis. A lane is varied if it may depend on an input, useful if an output
// may depend on it, and active if it is both.
//
// Memory has one set of facts for the whole program. Values have one for each context: a function
// together with the lanes of its arguments that are varied.
#pragma once

#include <deque>
#include <map>

#include "analyse/codes.hpp"
#include "analyse/exits.hpp"
#include "analyse/integer_globals.hpp"
#include "analyse/memory_activity.hpp"
#include "analyse/points_to.hpp"
#include "analyse/wanted_halves.hpp"
#include "prepare/prepare.hpp"
#include "prepare/shortcuts.hpp"

namespace revenant::transform {

class Activity {
 public:
  struct Context {
    Function* function;
    DenseMap<const Value*, Lanes> varied, useful;
    Lanes variedResult, usefulResult;
    DenseMap<const CallBase*, Context*> callees;

    [[nodiscard]] Lanes active(const Value* value) const {
      return varied.lookup(value) & useful.lookup(value);
    }
  };

  // Without `specialise`, each function has one context.
  Activity(const Prepared& prepared, const PointsTo& pointsTo, bool specialise);

  // Those that the roots reach, callers first.
  [[nodiscard]] ArrayRef<Context*> contexts() const { return reachable_.getArrayRef(); }
  [[nodiscard]] const Context& root(const Function& function) const {
    return *roots_.lookup(&function);
  }
  // The instructions that are not doomed, in reverse post-order.
  [[nodiscard]] ArrayRef<Instruction*> liveCode(const Function& function) const {
    return liveCode_.find(&function)->second;
  }
  [[nodiscard]] bool mayBeCaught(const Function& function) const {
    return caught_.contains(&function);
  }
  [[nodiscard]] const MemoryActivity& memory() const { return memory_; }
  [[nodiscard]] bool usesFloats() const { return floatsUsed_; }
  [[nodiscard]] AccessKind kind(const Instruction& access) const;
  // The lanes that a store writes, given those of its value that are varied.
  [[nodiscard]] Lanes storedLanes(const Context& context, const StoreInst& store) const;
  // The operand that it encodes, and whether it decodes, where both ends of a code are active.
  [[nodiscard]] std::optional<unsigned> encodes(const Context& context,
                                                const Instruction& instruction) const;
  [[nodiscard]] bool decodes(const Context& context, const Instruction& instruction) const;

 private:
  struct Contexts {
    std::map<SmallVector<Lanes>, Context*> exact;
    Context* general = nullptr;
  };

  [[nodiscard]] PlaneSet usedPlanes() const {
    return floatsUsed_ ? kAllPlanes : setOf(Plane::Doubles);
  }
  [[nodiscard]] Lanes withWantedHalves(const Instruction& value, Lanes usual) const;
  [[nodiscard]] Lanes encodedLanes(const Context& context, const Instruction& instruction) const;
  void findVaried(unsigned mostContexts);
  bool stepVariedBuffer(const CallBase& mark);
  void findUseful();
  void listReachable();
  Context& contextFor(Function& function, SmallVector<Lanes> arguments);
  bool stepVaried(Context& context, const Instruction& instruction);
  bool stepVariedCode(Context& context, const Instruction& instruction);
  bool stepUsefulCode(Context& context, const Instruction& instruction);
  bool stepWords(const Context& context, const Instruction& instruction);
  bool stepVariedCall(Context& context, const CallBase& call);
  [[nodiscard]] PlaneSet planesAtStake(const Context& context, const Shortcut& shortcut) const;
  bool isOfUsefulIteration(const Context& context, const Instruction& mark);
  bool stepUseful(Context& context, const Instruction& instruction);
  bool stepUsefulCall(Context& context, const CallBase& call);

  const Prepared& prepared_;
  MemoryActivity memory_;
  IntegerGlobals integers_;
  MemoryActivity::State inBuffers_{};
  DenseSet<const Function*> caught_;
  WantedHalves::Code liveCode_;
  bool floatsUsed_ = false;
  // Until then, a word that seems to hold bits is a confusion of objects, which would spread to
  // all.
  bool changesTypes_;
  // Until a varied number may be put anywhere but in a cell, no halves are wanted.
  bool misplaces_ = false;
  WantedHalves wanted_;
  // Values, and functions for their results, that may hold words in which there are numbers' bits.
  DenseSet<const Value*> holdWords_;
  // The code that each mark of an iteration is about.
  DenseMap<const Instruction*, SmallVector<Instruction*>> iterations_;
  Codes codes_;
  // Some varied bits are encoded; some decoded ones are useful.
  bool encodes_, decodes_;

  unsigned mostContexts_ = 0;
  std::deque<Context> storage_;
  std::map<const Function*, Contexts> contexts_;
  MapVector<const Function*, Context*> roots_;
  SetVector<Context*> reachable_;
};

}  // namespace revenant::transform
