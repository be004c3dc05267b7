#include "prepare/patches.hpp"

#include <llvm/IR/DebugInfoMetadata.h>

#include "prepare/bound_tests.hpp"
#include "prepare/choices.hpp"
#include "prepare/measures.hpp"
#include "prepare/patch_sides.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/derivatives.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

constexpr std::size_t kMostBlocks = 16;

// The blocks from `first` up to `join`, each after all that lead to it. Empty if they loop, or do
// not just branch.
SetVector<BasicBlock*> regionBetween(BasicBlock& first, const BasicBlock* join) {
  SetVector<BasicBlock*> reached;
  reached.insert(&first);
  for (BasicBlock* block : growing(reached)) {
    if (reached.size() > kMostBlocks || !isa<BranchInst>(block->getTerminator())) return {};
    for (BasicBlock* next : successors(block)) {
      if (next == &first && next != join) return {};
      if (next != join) reached.insert(next);
    }
  }
  SetVector<BasicBlock*> ordered;
  ordered.insert(&first);
  while (ordered.size() < reached.size()) {
    const auto isWaiting = [&](BasicBlock* each) {
      return reached.contains(each) && !ordered.contains(each);
    };
    const auto* ready = find_if(reached, [&](BasicBlock* each) {
      return isWaiting(each) && none_of(predecessors(each), isWaiting);
    });
    if (ready == reached.end()) return {};
    ordered.insert(*ready);
  }
  return ordered;
}

// What one side gives to the results.
SmallVector<Value*> valuesOfSide(const Patch& patch, BranchInst& branch, unsigned side) {
  SetVector<BasicBlock*> blocks;
  BasicBlock* start = branch.getSuccessor(side);
  // A side that is empty goes straight to the join.
  blocks.insert(patch.region.contains(start) ? start : branch.getParent());
  for (BasicBlock* block : growing(blocks)) {
    for (BasicBlock* next : successors(block)) {
      if (block != branch.getParent() && patch.region.contains(next)) blocks.insert(next);
    }
  }
  SmallVector<Value*> values;
  for (Instruction* result : patch.results) {
    if (auto* phi = dyn_cast<PHINode>(result)) {
      for (const auto [from, incoming] : zip(phi->blocks(), phi->incoming_values())) {
        if (blocks.contains(from)) values.push_back(incoming);
      }
    } else if (blocks.contains(result->getParent())) {
      values.push_back(result->getOperand(0));
    }
  }
  return values;
}

std::optional<Patch> patchOf(const ZeroTest& test, Instruction& decision,
                             const Structure& structure) {
  if (isa<SelectInst>(decision)) {
    if (!decision.getType()->isFloatingPointTy()) return std::nullopt;
    return Patch{&test,
                 {},
                 {&decision},
                 {decision.getOperand(1 + test.unequalSide())},
                 {decision.getOperand(1 + test.equalSide())}};
  }
  BasicBlock& first = *decision.getParent();
  BasicBlock* join = structure.joins.getNode(&first)->getIDom()->getBlock();
  if (join == nullptr || structure.dominators.dominates(join, &first)) return std::nullopt;
  Patch patch{&test, regionBetween(first, join), {}, {}, {}};
  if (patch.region.empty()) return std::nullopt;
  for (PHINode& phi : join->phis()) {
    if (phi.getType()->isFloatingPointTy() && !isOfSample(phi)) patch.results.push_back(&phi);
  }
  for (BasicBlock* block : drop_begin(patch.region)) {
    for (Instruction& step : *block) {
      if (isa<StoreInst>(step) && getLoadStoreType(&step)->isFloatingPointTy())
        patch.results.push_back(&step);
    }
  }
  patch.general = valuesOfSide(patch, cast<BranchInst>(decision), test.unequalSide());
  patch.special = valuesOfSide(patch, cast<BranchInst>(decision), test.equalSide());
  return patch;
}

// A branch's trial gets a block of its own, so that it costs nothing where the numbers differ.
void place(Patch& patch, Instruction& decision, Structure& structure) {
  patch.place = &decision;
  if (isa<SelectInst>(decision)) return;
  BasicBlock* edge = SplitEdge(decision.getParent(), decision.getSuccessor(patch.test->equalSide()),
                               &structure.dominators, &structure.loops);
  patch.region.insert(edge);
  patch.place = edge->getTerminator();
}

// A formula with a loop cannot be tried. But one that divides by the difference either has a limit
// there, whose slope the other side is unlikely to give, or has no slope at all.
bool markIfDivides(const ZeroTest& test, Instruction& decision, const Structure& structure) {
  if (!isa<BranchInst>(decision) || test.tolerance != nullptr || !test.components.empty())
    return false;
  const BasicBlockEdge unequal(decision.getParent(), decision.getSuccessor(test.unequalSide()));
  const Pair pair = Pair::of(test.a, test.b);
  Value* zero = Constant::getNullValue(test.a->getType());
  const auto divides = [&](Instruction& step) {
    return step.getOpcode() == Instruction::FDiv && step.getType() == zero->getType() &&
           Pair::of(step.getOperand(1), zero).agreesWith(pair) != 0 &&
           structure.dominators.dominates(unequal, step.getParent());
  };
  if (none_of(instructions(*decision.getFunction()), divides)) return false;
  IRBuilder<> builder(&decision);
  builder.SetCurrentDebugLocation(lineOf(*test.comparison));
  for (Value* term : {pair.first, pair.second}) {
    if (!isa<Constant>(pair.second))
      markShortcut(builder, term, builder.getFalse(), ShortcutKind::Patch);
  }
  markShortcut(builder, test.emitDifference(builder), test.emitIsEqual(builder),
               ShortcutKind::Patch);
  return true;
}

// As in `if (x == last && isValid) return known`, where it may not be there until the second test.
bool readsSpecialValueLater(const Patch& patch, const DominatorTree& dominators) {
  if (patch.region.empty()) return false;
  BasicBlock* start = patch.region.front();
  const BasicBlockEdge equal(start, start->getTerminator()->getSuccessor(patch.test->equalSide()));
  return any_of(sliceOf(patch.special,
                        [&](Instruction& step) {
                          return dominators.dominates(equal, step.getParent())
                                     ? dataOf(step)
                                     : SmallVector<Value*>();
                        }),
                [&](Value* each) {
                  const auto* load = dyn_cast<LoadInst>(each);
                  return load != nullptr && load->getType()->isFloatingPointTy() &&
                         load->getParent() != equal.getEnd() &&
                         dominators.dominates(equal, load->getParent());
                });
}

// Where several tests share a table's load, a trial can only make its value up.
bool looksUpSpecialValue(const Patch& patch) {
  return any_of(patch.special, [&](Value* value) {
    auto* element = dyn_cast_or_null<GetElementPtrInst>(getLoadStorePointerOperand(value));
    return element != nullptr && any_of(element->indices(), [&](Value* index) {
             return isa<PHINode>(index) && patch.region.contains(cast<PHINode>(index)->getParent());
           });
  });
}

// What a call does with the number cannot be tried.
bool callsMethod(const Patch& patch) {
  return any_of(drop_begin(patch.region), [](const BasicBlock* block) {
    return any_of(*block, [](const Instruction& step) {
      const auto* call = dyn_cast<CallBase>(&step);
      return call != nullptr && is_contained({Effect::Body, Effect::Foreign}, effectOf(*call).kind);
    });
  });
}

// As in `if (k != 0) y += kOverH * x`, where the term was made from the number elsewhere.
bool addsUnseenTerm(const Patch& patch) {
  const auto extendsSpecial = [&](Value* general) {
    return isa<BinaryOperator, IntrinsicInst>(general) &&
           any_of(cast<User>(general)->operand_values(), [&](Value* each) {
             return !isa<Constant>(each) && is_contained(patch.special, each);
           });
  };
  return patch.test->components.empty() && !generalUses(patch, *patch.test->a) &&
         (patch.special.size() < patch.general.size() || any_of(patch.general, extendsSpecial));
}

// As in `x / last == 1 ? known : f(x)`, where the formula has no use for what is tested. Null if
// none.
Value* findSharedSource(const Patch& patch, ArrayRef<Value*> tested) {
  constexpr std::size_t kMostSources = 8;
  const auto sources = sliceOf(tested, [](Instruction& step) {
    return ruleFor(step) != nullptr || isa<SelectInst>(step) ? dataOf(step) : SmallVector<Value*>();
  });
  for (Value* each : sources | std::views::take(kMostSources)) {
    if (each->getType()->isFloatingPointTy() && mayPart(patch, *each)) return each;
  }
  return nullptr;
}

// Null unless a NaN sets it apart from the finite numbers.
Value* testedForNaN(Instruction& test) {
  using namespace PatternMatch;
  Value* number = nullptr;
  FCmpInst::Predicate kind{};
  const bool matches = match(&test, m_Intrinsic<Intrinsic::is_fpclass>(m_Value(number))) ||
                       match(&test, m_FCmp(kind, m_FAbs(m_Value(number)), m_Inf())) ||
                       match(&test, m_FCmp(kind, m_Value(number), m_Deferred(number))) ||
                       (match(&test, m_FCmp(kind, m_Value(number), m_Constant())) &&
                        (kind == FCmpInst::FCMP_UNO || kind == FCmpInst::FCMP_ORD));
  return matches && number->getType()->isFloatingPointTy() ? number : nullptr;
}

// A complex product has such a test, and so have the checks of an argument.
bool isUsersChoice(Instruction& test) {
  const DILocation* line = askerOf(test.getDebugLoc());
  return line != nullptr && !isLibraryFile(*line) && any_of(test.users(), [](const User* each) {
           return isa<BranchInst>(each) || each->getType()->isFloatingPointTy();
         });
}

}  // namespace

bool markPatch(const ZeroTest& test, Instruction& decision, Structure& structure) {
  std::optional<Patch> patch = patchOf(test, decision, structure);
  if (!patch || looksUpSpecialValue(*patch) || readsSpecialValueLater(*patch, structure.dominators))
    return markIfDivides(test, decision, structure);
  // A norm has no slope at zero, but what it is made of has.
  const bool isNorm = !test.components.empty();
  SmallVector<Value*> moved(test.components.getArrayRef());
  // The formula may use the terms of a difference, and not only the difference.
  SmallVector<Value*> terms =
      isa<Constant>(test.b) ? termsOf(*test.a) : SmallVector<Value*>{test.a, test.b};
  erase_if(terms, [&](Value* each) { return isNorm || isa<Constant>(each); });
  if (!isNorm) moved = terms.empty() ? SmallVector<Value*>{test.a} : terms;
  const bool isUsed = any_of(moved, [&](Value* each) { return generalUses(*patch, *each); });
  Value* source = isUsed ? nullptr : findSharedSource(*patch, moved);
  if (source != nullptr) moved = {source};
  erase_if(moved, [&](Value* each) { return !mayPart(*patch, *each); });
  // Otherwise a wide band may be meant as a dead zone.
  patch->givesLimit = test.tolerance != nullptr && source == nullptr &&
                      any_of(moved, [&](Value* each) { return avoidsDivision(*patch, *each); });
  if (test.isWide() && !patch->givesLimit) return false;
  // Either of two equal numbers will do.
  if (!isNorm && moved.size() > 1) moved.pop_back();
  if (moved.empty())
    return !addsUnseenTerm(*patch) && (patch->region.empty() || !callsMethod(*patch));

  place(*patch, decision, structure);
  IRBuilder<> builder(patch->place);
  builder.SetCurrentDebugLocation(lineOf(*test.comparison));
  Value* isEqual = test.emitIsEqual(builder, patch->givesLimit);
  // A mark of a patch would not make useful what the formula does not use.
  const auto kind = source != nullptr ? ShortcutKind::SpecialCase : ShortcutKind::Patch;
  // What has converged beside a larger number has a slope that lags a little.
  Value* allowance = test.isRelative()
                         ? builder.CreateFMul(test.emitScale(builder),
                                              ConstantFP::get(builder.getDoubleTy(), 1e-5))
                         : nullptr;
  for (Value* each : moved) {
    Value* scale = terms.empty() && source == nullptr ? test.b : each;
    Value* parts = emitSidesPart(*patch, *each, scale, isEqual, structure.dominators);
    if (parts == nullptr) continue;
    for (Value* term : terms) markShortcut(builder, term, builder.getFalse(), kind);
    SmallVector<Value*> zeros{isNorm ? each : test.emitDifference(builder)};
    if (isNorm && source != nullptr) zeros.assign(test.components.begin(), test.components.end());
    for (Value* zero : zeros) markShortcut(builder, zero, parts, kind, allowance);
  }
  return true;
}

void markReplacedQuotients(Function& copy) {
  for (Instruction* test : all<Instruction>(copy)) {
    Value* tested = testedForNaN(*test);
    if (tested == nullptr || !isUsersChoice(*test)) continue;
    const auto sources = sliceOf(tested, [](Instruction& step) {
      return isa<BinaryOperator, UnaryOperator>(step) || isMultiplyAdd(step)
                 ? dataOf(step)
                 : SmallVector<Value*>();
    });
    // Any quotient is then replaced, and not only 0 / 0.
    const bool findsInfinity =
        isa<CallBase>(test) || PatternMatch::match(test->getOperand(1), PatternMatch::m_Inf());
    for (Value* each : sources) {
      if (Operator::getOpcode(each) != Instruction::FDiv) continue;
      IRBuilder<> builder(test);
      Value* divisor = cast<User>(each)->getOperand(1);
      Value* zero = Constant::getNullValue(divisor->getType());
      Value* isReplaced = builder.CreateFCmpOEQ(divisor, zero);
      if (!findsInfinity || each != tested)
        isReplaced = builder.CreateAnd(
            isReplaced, builder.CreateFCmpOEQ(cast<User>(each)->getOperand(0), zero));
      markShortcut(builder, divisor, isReplaced, ShortcutKind::Patch);
    }
  }
}

}  // namespace revenant::transform
