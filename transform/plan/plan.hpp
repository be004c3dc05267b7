// The third stage. A plan is plain data about one twin: what each instruction does to derivatives,
// where pointers are looked up, how control is retraced, and what is pushed so that it can be.
#pragma once

#include <deque>
#include <memory>
#include <variant>

#include "diagnostics/diagnostics.hpp"
#include "plan/twin.hpp"
#include "prepare/prepare.hpp"
#include "rules/derivatives.hpp"

namespace revenant::transform {

// One lane of one value: what has an adjoint or a tangent.
struct Variable {
  Value* value;
  Lane lane;
};

// One lookup, shared by the accesses that are derived from one base pointer.
//
// It is made through the first address that is really accessed, never the bare base, which may lie
// in a neighbour. So it starts empty, and each fill is skipped if another has run.
struct Anchor {
  struct Fill {
    Instruction* before;
    Value* accessed;
  };

  Value* base;
  Plane plane;
  // A quiet loop. A filled anchor's chunk is then alive all through it, and is rebased only once.
  const Loop* scope;
  // Stands where the anchor is emptied, and for its contents in the records.
  Instruction* token;
  SmallVector<Fill> fills;
  // It runs often enough to be worth the code that its fast paths take.
  bool isInlined = true;
  // Its token comes straight after the definition of its base.
  bool followsBase = false;
};

// Memory that a step touches: whole cells through anchors, or else any bytes through the runtime.
struct Place {
  Value* pointer = nullptr;
  std::array<const Anchor*, 2> anchors{};
  Value* pseudoAddress = nullptr;
  // With a pseudo-address: the site of the numbers that the step leaves torn.
  Constant* tears = nullptr;
  // Which other places of the same loop nest are known to be disjoint from this one.
  AAMDNodes scopes = AAMDNodes();
};

struct LinearStep {
  struct Term {
    Lane result;
    Variable operand;
    Partial partial;
    // The result is one of the operand's halves.
    bool parts;
    // Of analyse/infinities.hpp. A term that may be steep has a site.
    bool mayBeFlat = false, isDamped = false, isCubed = false;
    Constant* steep = nullptr;
  };
  // The halves that `operand` has in the result's lane, which must match.
  struct Join {
    Lane result;
    Value* operand;
    Constant* tears;
  };
  SmallVector<Term, 2> terms;
  SmallVector<Join, 0> joins;
  // The partials stand before this.
  Instruction* next;
};

struct LoadStep {
  Place from;
  Lanes lanes;
  // Set if it might carry a misaligned number in no lane.
  Constant* inPieces = nullptr;
};

// Also a memset, and a library's write: those have no value.
struct StoreStep {
  Place to;
  Value* value = nullptr;
  Lanes carried;
  Lanes cells;  // Through anchors.
  PlaneSet planes = 0;
  Value* bytes = nullptr;
  Constant* inPieces = nullptr;
};

struct CopyStep {
  Place to, from;
  Lanes cells;  // Through anchors.
  PlaneSet planes = 0;
  Value* bytes = nullptr;
};

struct CallStep {
  const Instance* callee;  // Null if the call pushes its own reverse.
  Interface interface;
};

// Whatever code without twins is given gets the site's poison.
struct UnknownStep {
  Constant* site;
  SmallVector<Variable> arguments;
  SmallVector<Value*> exposures;
  PlaneSet planes = 0;
};

// One end of a code: bits that go in, or an integer that comes out.
struct CodeStep {
  Value* value;
  Lanes lanes;
  bool decodes;
  Constant* site;
  // The value is known before this.
  Instruction* next;
};

// Where it is taken, the number's slope must be negligible beside those of others at this test.
struct ShortcutStep {
  Variable number;
  Value* isTaken;
  Constant* site;
  Constant* tolerance;
  Value* allowance;
};

// A number whose adjoint some sweeps change.
struct TrialStep {
  Variable number;
  // For the root of an error that scales an adaptive step, its value. For a side of a quotient that
  // cancels, its relative rounding. For a gap, whether it may be from a point to itself.
  Value* given;
  Constant* site;
  // Which of those it is, as the names of the runtime's functions end.
  StringRef kind;
};

// One test of a loop that may be idle (prepare/idle_loops.hpp).
struct IdleStep {
  Constant* site;
  Value *hasVanished, *moves;
};

struct EndStep {
  bool isInputs;
};

using Step = std::variant<LinearStep, LoadStep, StoreStep, CopyStep, CallStep, UnknownStep,
                          CodeStep, ShortcutStep, TrialStep, IdleStep, EndStep>;

// How the reverse sweep learns where a block was entered from.
struct Route {
  enum Kind : std::uint8_t {
    Start,      // The function's entry.
    Direct,     // From the one predecessor.
    Skip,       // Nothing has happened since the dominator, which is the one target.
    Iteration,  // From the preheader in the first iteration, else from the latch.
    Condition,  // From the first target if `value` held, else from the second.
    Selector,   // From the target that `value` numbers.
  };

  Kind kind = Start;
  SmallVector<BasicBlock*, 2> targets;
  Value* value = nullptr;
};

struct BlockPlan {
  // The instructions whose steps are undone here, in that order.
  SmallVector<Instruction*> undone;
  Route route;
  // Some route steps over it, so it may push nothing.
  bool isSkipped = false;
  // For each loop that ends here: its counter, and the number of its last iteration.
  SmallVector<std::pair<PHINode*, Value*>, 1> loopsLeft;
  // The anchors of those loops.
  SmallVector<const Anchor*> rebased;
  // Pushed at the block's end.
  SmallVector<Value*> record;
};

// A load that the reverse sweep repeats on a saved range.
struct Reread {
  Value* base;
  Value* savedBase;  // Where the base would lie, as an offset among the saved ranges.
};

// Loads that read the same numbers, some iterations apart (windows.hpp).
struct Window {
  const Loop* loop;
  // It reads each number first, and so is the last to be undone.
  Instruction* leader;
  std::int64_t stride;  // In bytes.
  unsigned longestDelay;
};

// By how many iterations a load trails its window's leader.
struct Delay {
  const Window* window = nullptr;
  unsigned iterations = 0;
};

struct Plan {
  std::unique_ptr<LoopAnalyses> analyses;
  MapVector<Instruction*, SmallVector<Step, 1>> steps;
  std::deque<Anchor> anchors;
  Constant* misaligned = nullptr;
  // The variables that are parted, by value and key, each with the site of halves that differ.
  DenseMap<std::pair<const Value*, unsigned>, Constant*> parted;

  DenseMap<const Loop*, PHINode*> counters;
  // Induction variables, as functions of their loops' counters.
  DenseMap<const Value*, Value*> formulas;
  // For innermost loops, where it is known beforehand: a bound on the last iteration's number.
  MapVector<Loop*, Value*> iterationBounds;
  DenseMap<const Value*, Reread> rereads;
  std::deque<Window> windows;
  DenseMap<const Instruction*, Delay> delays;
  // Instructions that only the derivatives need.
  DenseSet<const Value*> partials;

  DenseMap<const BasicBlock*, BlockPlan> blocks;
  // What the reverse sweep pops. It recomputes or re-reads everything else that it needs.
  DenseSet<const Value*> stored;
};

struct PlanOptions {
  // Push every value and look up every access.
  bool plainest = false;
  bool mayMisalign = false;
  // The planes whose arrays may carry the bytes of a number that is in none of their cells.
  PlaneSet hideNumbers = 0;
  ArrayRef<GlobalVariable*> exposedGlobals;
  SharedMemory sharedMemory = SharedMemory::None;
};

// Adds to the twin the instructions that the plan refers to.
Plan makePlan(Twin& twin, const PlanOptions& options, Diagnostics& diagnostics);

// The next pointer on the way from an accessed address to its anchor's base; null at the base.
Value* parentPointer(Value* pointer, Plane plane, const Plan& plan);

}  // namespace revenant::transform
