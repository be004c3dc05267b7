#include "emit/touches.hpp"

#include <llvm/Analysis/MemoryLocation.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "bitcode/embedded.hpp"
#include "prepare/threads.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using namespace PatternMatch;

// With wider gaps, most of a range would be memory that the loop never touches.
constexpr std::int64_t kWidestStride = 64;

struct Touch {
  Instruction* before;
  Value* first;
  Value* bytes;
  bool writes;
  bool isExact;
  // With no width if blocks may share it.
  detail::Spacing spacing;
};

// Simplifying may have moved a load to where the program makes none.
bool isCertainlyNumber(Instruction& access) {
  return isa<LoadInst, StoreInst>(access) && !access.isAtomic() &&
         getLoadStoreType(&access)->isFloatingPointTy() && !isSafeToSpeculativelyExecute(&access);
}

// Any block may count, as copying a shared_ptr does: with no atomic, in a process of one thread.
bool mayCount(const Instruction& access) {
  const auto* store = dyn_cast<StoreInst>(&access);
  return access.isAtomic() || countsOwners(access) ||
         (store != nullptr &&
          match(store->getValueOperand(),
                m_c_Add(m_Load(m_Specific(store->getPointerOperand())), m_Value())));
}

SmallVector<Touch> touchesOf(const Twin& twin) {
  Function& function = *twin.function;
  SmallVector<Touch> touches;
  IRBuilder<> builder(function.getContext());
  for (Instruction& instruction : instructions(function)) {
    const Fact fact = twin.fact(&instruction);
    if (twin.kind != TwinKind::Advance && !fact.active && fact.planes == 0) continue;
    const auto add = [&](Value* pointer, Value* bytes, bool writes) {
      const Value* object = getUnderlyingObject(pointer);
      const auto* global = dyn_cast<GlobalVariable>(object);
      if (isa<AllocaInst>(object) || (global != nullptr && global->isConstant())) return;
      touches.push_back({&instruction, pointer, bytes, writes, isCertainlyNumber(instruction),
                         mayCount(instruction) ? detail::Spacing{} : detail::kSolid});
    };
    if (const auto* fill = dyn_cast<MemIntrinsic>(&instruction)) {
      if (const auto* copy = dyn_cast<MemTransferInst>(fill)) {
        add(copy->getRawSource(), copy->getLength(), false);
      }
      add(fill->getRawDest(), fill->getLength(), true);
    } else if (auto* call = dyn_cast<CallBase>(&instruction)) {
      const Effect::Kind kind = effectOf(*call).kind;
      if (kind == Effect::BlockSize) add(call->getArgOperand(0), builder.getInt64(1), false);
      // Replays learn of the library's write from the call itself.
      if (kind == Effect::Overwritten && twin.kind != TwinKind::Advance) {
        add(call->getArgOperand(0), call->getArgOperand(1), true);
      }
    } else if (const auto location = MemoryLocation::getOrNone(&instruction);
               location && location->Size.hasValue()) {
      add(const_cast<Value*>(location->Ptr), builder.getInt64(location->Size.getValue()),
          !isa<LoadInst>(instruction));
    }
  }
  return touches;
}

// Moves a touch out of the loops in which it is certain, and is always the same or makes a range.
class Hoister {
 public:
  explicit Hoister(Function& function)
      : analyses_(function),
        evolution_(analyses_.evolution),
        expander_(evolution_, function.getDataLayout(), "touched") {}

  // False if an earlier touch has become the same.
  bool hoist(Touch& touch) {
    const SCEV* first = evolution_.getSCEV(touch.first);
    const SCEV* bytes = evolution_.getNoopOrZeroExtend(
        evolution_.getSCEV(touch.bytes), Type::getInt64Ty(touch.before->getContext()));
    Instruction* place = touch.before;
    while (leaveLoop(place, first, bytes, touch)) {
    }
    if (place == touch.before) return true;
    const auto [width, stride] = touch.spacing;
    if (!hoisted_.insert({place, first, bytes, touch.writes, width, stride}).second) return false;
    touch = {place,
             expander_.expandCodeFor(first, touch.first->getType(), place),
             expander_.expandCodeFor(bytes, bytes->getType(), place),
             touch.writes,
             touch.isExact,
             touch.spacing};
    return true;
  }

 private:
  bool leaveLoop(Instruction*& place, const SCEV*& first, const SCEV*& bytes, Touch& touch) {
    const Loop* loop = analyses_.loops.getLoopFor(place->getParent());
    if (loop == nullptr || !loop->isLoopSimplifyForm() || !quiet(*loop) ||
        !runsEveryIteration(*place->getParent(), *loop, analyses_.dominators) ||
        !evolution_.isLoopInvariant(bytes, loop)) {
      return false;
    }
    const SCEV* start = first;
    const SCEV* length = bytes;
    std::optional<detail::Spacing> gaps;
    if (!evolution_.isLoopInvariant(first, loop)) {
      const auto* walk = dyn_cast<SCEVAddRecExpr>(first);
      if (walk == nullptr || walk->getLoop() != loop || !isa<SCEVConstant>(bytes)) return false;
      const auto* stride = dyn_cast<SCEVConstant>(walk->getStepRecurrence(evolution_));
      const SCEV* last = evolution_.getBackedgeTakenCount(loop);
      if (stride == nullptr || stride->getAPInt().abs().ugt(kWidestStride) ||
          isa<SCEVCouldNotCompute>(last)) {
        return false;
      }
      const SCEV* span =
          evolution_.getMulExpr(evolution_.getTruncateOrZeroExtend(last, bytes->getType()),
                                evolution_.getConstant(stride->getAPInt().abs()));
      start = walk->getStart();
      if (stride->getAPInt().isNegative()) start = evolution_.getMinusSCEV(start, span);
      length = evolution_.getAddExpr(span, bytes);
      const std::uint64_t width = cast<SCEVConstant>(bytes)->getAPInt().getZExtValue();
      const auto step = static_cast<std::uint8_t>(stride->getAPInt().abs().getZExtValue());
      // One spacing cannot describe gaps of two kinds.
      if (touch.spacing.width != touch.spacing.stride) return false;
      if (width < step) gaps = {static_cast<std::uint8_t>(width), step};
    }
    Instruction* outside = loop->getLoopPreheader()->getTerminator();
    // A division in these is safe there: the access is certain, so the program makes it too.
    if (!evolution_.dominates(start, outside->getParent()) ||
        !evolution_.dominates(length, outside->getParent())) {
      return false;
    }
    place = outside;
    first = start;
    bytes = length;
    touch.isExact &= !gaps;
    if (gaps && touch.spacing.width != 0) touch.spacing = *gaps;
    return true;
  }

  bool quiet(const Loop& loop) {
    const auto [entry, isNew] = quiet_.try_emplace(&loop);
    if (isNew) entry->second = isQuiet(loop);
    return entry->second;
  }

  LoopAnalyses analyses_;
  ScalarEvolution& evolution_;
  SCEVExpander expander_;
  DenseMap<const Loop*, bool> quiet_;
  DenseSet<std::tuple<Instruction*, const SCEV*, const SCEV*, unsigned, unsigned, unsigned>>
      hoisted_;
};

}  // namespace

void reportTouches(Twin& twin) {
  SmallVector<Touch> touches;
  {
    Hoister hoister(*twin.function);
    for (Touch touch : touchesOf(twin)) {
      if (hoister.hoist(touch)) touches.push_back(touch);
    }
  }
  if (touches.empty()) return;
  IRBuilder<> builder(&*twin.function->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Value* reports = builder.CreateIsNotNull(builder.CreateLoad(
      builder.getInt8Ty(),
      builder.CreatePtrAdd(twin.task,
                           builder.getInt64(offsetof(detail::TaskState, reportsTouches)))));
  for (const auto& [before, first, bytes, writes, isExact, spacing] : touches) {
    builder.SetInsertPoint(before);
    callSupport(
        builder, "revenant_touch_if",
        {reports, twin.task, first, bytes, builder.getInt1(writes), builder.getInt1(isExact),
         builder.getInt8(spacing.width), builder.getInt8(spacing.stride)});
  }
}

}  // namespace revenant::transform
