#include "plan/nests.hpp"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/BasicAliasAnalysis.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TypeBasedAliasAnalysis.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include "bitcode/embedded.hpp"
#include "plan/anchors.hpp"
#include "plan/arrays.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// In a shorter nest the check and the saving cost more than they spare.
constexpr unsigned kFewestRuns = 96;

bool usesCollector(const Module& program) {
  return any_of(program, [](const Function& function) {
    return function.getName().starts_with("GC_") && any_of(function.users(), [](const User* user) {
             const auto* call = dyn_cast<CallBase>(user);
             return call != nullptr && call->getFunction()->hasFnAttribute("revenant-copy") &&
                    effectOf(*call).kind == Effect::Collects;
           });
  });
}

}  // namespace

class Nests::Versioner {
 public:
  Versioner(Nests& nests, Twin& twin, Diagnostics& diagnostics)
      : nests_(nests),
        twin_(twin),
        diagnostics_(diagnostics),
        analyses_(*twin.function),
        basic_(twin.function->getDataLayout(), *twin.function, analyses_.library,
               analyses_.assumptions, &analyses_.dominators),
        aliases_(analyses_.library),
        builder_(twin.function->getContext()) {
    aliases_.addAAResult(basic_);
    aliases_.addAAResult(types_);
  }

  void run() {
    for (Loop* loop : analyses_.loops) consider(*loop);
    // Only now, since this leaves the scalar evolution out of date.
    for (Chosen& nest : chosen_) version(nest);
    twin_.refresh();
  }

 private:
  struct Range {
    Value* firstOffset;
    Value* first;
    Value* bytes;
    Value* isKnown;     // It covers every access.
    Value* isReadable;  // And all of it may be read.
    bool isAssumed = false;
  };
  struct Chosen {
    Loop* loop;
    SmallVector<Array> arrays;
    Value* condition;
    std::vector<Saved> saved;
    SmallVector<Range> ranges = {};
  };

  void consider(Loop& loop) {
    if (!twin_.live.contains(loop.getHeader())) return;
    std::optional<SmallVector<Array>> arrays = arraysOf(loop, twin_, analyses_);
    if (arrays) {
      // Those that neither have adjoints nor are saved may overlap what they like.
      erase_if(*arrays,
               [](const Array& a) { return !a.isWritten && !a.isActive && !a.isWorthRereading; });
      if (any_of(*arrays, [](const Array& a) { return a.isWorthRereading || a.isStencil; }) &&
          !rereadsMoreInside(loop, *arrays) && choose(loop, *arrays)) {
        return;
      }
    }
    for (Loop* inner : loop) consider(*inner);
  }

  // As in an iteration of matrix products: the vector changes between them, but not within one.
  bool rereadsMoreInside(Loop& loop, ArrayRef<Array> arrays) {
    const auto isWrittenOutside = [&](const Array& inside) {
      return inside.isWorthRereading &&
             any_of(arrays, [&](const Array& a) { return a.base == inside.base && a.isWritten; });
    };
    const auto loops = loop.getLoopsInPreorder();
    return any_of(drop_begin(loops), [&](const Loop* inner) {
      return !inner->isInnermost() &&
             any_of(arraysOf(*inner, twin_, analyses_).value_or(SmallVector<Array>()),
                    isWrittenOutside);
    });
  }

  bool mayOverlap(const Array& a, const Array& b) {
    return any_of(a.accesses, [&](const Instruction* first) {
      return any_of(b.accesses, [&](const Instruction* second) {
        const auto anywhereIn = [](const Array& array, const Instruction* access) {
          AAMDNodes type;
          type.TBAA = access->getMetadata(LLVMContext::MD_tbaa);
          return MemoryLocation::getBeforeOrAfter(array.base, type);
        };
        return !aliases_.isNoAlias(anywhereIn(a, first), anywhereIn(b, second));
      });
    });
  }

  bool isExpandable(const SCEV* expression, const Loop& nest, const SCEVExpander& expander) {
    return expander.isSafeToExpandAt(expression, &*builder_.GetInsertPoint()) &&
           !SCEVExprContains(expression, [&](const SCEV* part) {
             const auto* recurrence = dyn_cast<SCEVAddRecExpr>(part);
             return recurrence != nullptr && !recurrence->getLoop()->contains(&nest);
           });
  }

  Value* roomInChunk(Value* address, bool mustBeStart) {
    CallInst* room = callSupport(builder_, "revenant_room_in_chunk",
                                 {twin_.task, address, builder_.getInt1(mustBeStart)});
    room->setOnlyReadsMemory();  // So that it goes if it is not used.
    room->addFnAttr(Attribute::WillReturn);
    return room;
  }

  Range rangeOf(const Array& array, const Loop& nest, SCEVExpander& expander) {
    const std::optional<Span> span = spanOf(array, nest, analyses_);
    if (!span || !isExpandable(span->first, nest, expander) ||
        !isExpandable(span->end, nest, expander)) {
      // Indices that come from data stay inside the chunk that the base starts.
      Value* bytes = roomInChunk(array.base, true);
      Value* found = builder_.CreateIsNotNull(bytes);
      return {builder_.getInt64(0), array.base, bytes, found, found, true};
    }
    // Under a guard that fails, a count may be meaningless; it must still be some number.
    const auto expand = [&](const SCEV* expression) {
      return builder_.CreateFreeze(
          expander.expandCodeFor(expression, builder_.getInt64Ty(), builder_.GetInsertPoint()));
    };
    Value* offset = expand(span->first);
    Value* first = builder_.CreatePtrAdd(array.base, offset);
    Value* bytes = builder_.CreateSub(expand(span->end), offset);
    Value* isKnown = builder_.CreateICmpSGT(bytes, builder_.getInt64(0));
    if (span->isExact) return {offset, first, bytes, isKnown, builder_.getTrue()};
    Value* staysInChunk = builder_.CreateICmpULE(bytes, roomInChunk(first, false));
    // Past the chunk lies whatever the collector put there, which must not decide the rounding.
    if (usesCollector(*twin_.function->getParent())) {
      isKnown = builder_.CreateAnd(isKnown, staysInChunk);
    }
    return {offset, first, bytes, isKnown, staysInChunk};
  }

  Value* areDisjoint(const Range& a, const Range& b) {
    const auto endsBefore = [&](const Range& low, const Range& high) {
      Value* distance =
          builder_.CreateSub(builder_.CreatePtrToInt(high.first, builder_.getInt64Ty()),
                             builder_.CreatePtrToInt(low.first, builder_.getInt64Ty()));
      return builder_.CreateICmpSGE(distance, low.bytes);
    };
    return builder_.CreateAnd(
        {a.isKnown, b.isKnown, builder_.CreateOr(endsBefore(a, b), endsBefore(b, a))});
  }

  bool choose(Loop& nest, const SmallVector<Array>& arrays) {
    ScalarEvolution& evolution = analyses_.evolution;
    builder_.SetInsertPoint(nest.getLoopPreheader()->getTerminator());
    SCEVExpander expander(evolution, twin_.function->getDataLayout(), "range");
    SmallVector<const SCEV*> runs;
    SmallVector<const SCEV*> bytesRead;
    for (const Array& array : arrays) {
      SmallVector<const SCEV*> bytes;
      for (Instruction* access : array.accesses) {
        runs.push_back(estimateRuns(*access, nest, analyses_));
        bytes.push_back(evolution.getMulExpr(
            runs.back(),
            evolution.getStoreSizeOfExpr(builder_.getInt64Ty(), getLoadStoreType(access))));
      }
      bytesRead.push_back(evolution.getAddExpr(bytes));
    }
    const SCEV* mostRuns = evolution.getUMaxExpr(runs);
    if (evolution.getUnsignedRangeMax(mostRuns).ult(kFewestRuns) ||
        !isExpandable(mostRuns, nest, expander)) {
      return false;
    }
    const auto expand = [&](const SCEV* expression) {
      return builder_.CreateFreeze(
          expander.expandCodeFor(expression, builder_.getInt64Ty(), builder_.GetInsertPoint()));
    };

    Chosen chosen{&nest,
                  arrays,
                  builder_.CreateICmpUGE(expand(mostRuns), builder_.getInt64(kFewestRuns)),
                  {}};
    const auto ranges =
        map_to_vector(arrays, [&](const Array& array) { return rangeOf(array, nest, expander); });
    for (const auto [k, array] : enumerate(arrays)) {
      const Range& range = ranges[k];
      for (std::size_t other = 0; other < k; ++other) {
        if ((array.isWritten || arrays[other].isWritten) && mayOverlap(array, arrays[other])) {
          chosen.condition =
              builder_.CreateAnd(chosen.condition, areDisjoint(range, ranges[other]));
        }
      }
      if (!array.isWorthRereading) continue;
      Value* isDense =
          builder_.CreateICmpULE(builder_.CreateLShr(range.bytes, 1), expand(bytesRead[k]));
      chosen.saved.push_back({array.base, range.firstOffset, range.bytes,
                              builder_.CreateAnd({range.isKnown, range.isReadable, isDense}),
                              array.accesses});
    }
    chosen.condition = builder_.CreateFreeze(chosen.condition);
    chosen.ranges.assign(ranges.begin(), ranges.end());
    chosen_.push_back(std::move(chosen));
    return true;
  }

  void version(Chosen& nest) {
    ValueToValueMapTy map;
    BranchInst* check = versionLoop(*nest.loop, nest.condition, analyses_, map);
    for (const auto& [original, clone] : map) {
      if (twin_.facts.count(original) == 0) continue;
      const Fact fact = twin_.fact(original);
      twin_.facts[clone] = fact;
    }
    for (Saved& saved : nest.saved) {
      saved.check = check;
      nests_.saved_.push_back(saved);
    }
    describeDisjointness(nest.arrays);
    for (const auto [array, range] : zip(nest.arrays, nest.ranges)) {
      if (range.isAssumed) confirm(array, range, *nest.loop);
      if (array.isStencil) nests_.stencils_.push_back(array.accesses);
      if (array.isWritten) continue;
      for (Instruction* load : array.accesses) hoist(*cast<LoadInst>(load), *nest.loop);
    }
  }

  // A base that lies before its own block may happen to start another. One access shows it.
  void confirm(const Array& array, const Range& range, const Loop& nest) {
    builder_.SetInsertPoint(nest.getLoopPreheader()->getTerminator());
    AllocaInst* last = newSlot(*twin_.function, builder_.getPtrTy());
    builder_.CreateStore(array.base, last);
    for (Instruction* access : array.accesses)
      IRBuilder<>(access).CreateStore(getLoadStorePointerOperand(access), last);
    Constant* site =
        diagnostics_.site(*array.accesses.front(), *twin_.instance->function, baseInOtherBlock());
    SmallVector<BasicBlock*> exits;
    nest.getUniqueExitBlocks(exits);
    for (BasicBlock* exit : exits) {
      builder_.SetInsertPoint(exit, exit->getFirstInsertionPt());
      Value* offset = builder_.CreatePtrDiff(
          builder_.getInt8Ty(), builder_.CreateLoad(builder_.getPtrTy(), last), array.base);
      Value* isOutside =
          builder_.CreateAnd(range.isKnown, builder_.CreateICmpUGE(offset, range.bytes));
      callSupport(builder_, "revenant_refuse_if", {twin_.task, isOutside, site});
    }
  }

  void describeDisjointness(ArrayRef<Array> arrays) {
    LLVMContext& context = builder_.getContext();
    MDBuilder metadata(context);
    MDNode* domain = metadata.createAnonymousAliasScopeDomain();
    const auto scopes = map_to_vector(arrays, [&](const Array&) -> Metadata* {
      return metadata.createAnonymousAliasScope(domain);
    });
    for (const auto [k, array] : enumerate(arrays)) {
      SmallVector<Metadata*> others;
      for (const auto [j, other] : enumerate(arrays)) {
        if (j != k && (array.isWritten || other.isWritten)) others.push_back(scopes[j]);
      }
      AAMDNodes nodes;
      nodes.Scope = MDNode::get(context, scopes[k]);
      nodes.NoAlias = MDNode::get(context, others);
      for (const Instruction* access : array.accesses) nests_.scopes_[access] = nodes;
    }
  }

  // The optimiser could not do this, for fear of overlap. The load's adjoint then stays in a
  // register.
  void hoist(LoadInst& load, const Loop& nest) {
    for (const Loop* loop = analyses_.loops.getLoopFor(load.getParent());
         loop != nest.getParentLoop() && loop->isLoopInvariant(load.getPointerOperand()) &&
         runsEveryIteration(*load.getParent(), *loop, analyses_.dominators);
         loop = loop->getParentLoop()) {
      load.moveBefore(loop->getLoopPreheader()->getTerminator());
    }
  }

  Nests& nests_;
  Twin& twin_;
  Diagnostics& diagnostics_;
  LoopAnalyses analyses_;
  BasicAAResult basic_;
  TypeBasedAAResult types_;
  AAResults aliases_;
  IRBuilder<> builder_;
  std::vector<Chosen> chosen_;
};

void Nests::version(Twin& twin, Diagnostics& diagnostics) {
  if (twin.instance->hasDerivatives) Versioner(*this, twin, diagnostics).run();
}

void Nests::offerRereads(Twin& twin, Plan& plan) {
  for (Saved& saved : saved_) {
    IRBuilder<> builder(&saved.check->getSuccessor(0)->front());
    saved.call =
        callSupport(builder, "revenant_save_range",
                    {twin.task, builder.CreatePtrAdd(saved.base, saved.firstOffset), saved.bytes});
    Value* savedBase = builder.CreateSub(saved.call, saved.firstOffset);
    erase_if(saved.loads, [&](Instruction* load) {
      Value* pointer = getLoadStorePointerOperand(load);
      while (pointer != nullptr && pointer != saved.base)
        pointer = parentPointer(pointer, Plane::Floats, plan);
      return pointer == nullptr || load->getType()->isPointerTy();
    });
    for (const Instruction* load : saved.loads) plan.rereads[load] = {saved.base, savedBase};
  }
}

void Nests::keepRereads(const DenseSet<const Value*>& loads) {
  for (const Saved& saved : saved_) {
    if (none_of(saved.loads, [&](const Instruction* load) { return loads.contains(load); })) {
      replaceAndErase(*saved.call, PoisonValue::get(saved.call->getType()));
      continue;
    }
    // The plan may have pushed the old condition by now, so it changes in place.
    auto* condition = cast<Instruction>(saved.check->getCondition());
    condition->setOperand(
        0, IRBuilder<>(condition).CreateAnd(condition->getOperand(0), saved.isWorthwhile));
  }
}

}  // namespace revenant::transform
