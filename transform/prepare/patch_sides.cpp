#include "prepare/patch_sides.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>

#include <cmath>

#include "prepare/bound_tests.hpp"
#include "prepare/shortcuts.hpp"
#include "revenant/detail/patch_abi.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// Formulas are short, and a longer chain would cost more than it finds.
constexpr unsigned kDeepest = 48;

bool isArithmetic(const Instruction& step, unsigned depth = 0);

// It is safe to call with any numbers.
bool isFormula(const Function& callee, unsigned depth) {
  constexpr unsigned kDeepestCall = 2;
  SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> loops;
  FindFunctionBackedges(callee, loops);
  return depth < kDeepestCall && loops.empty() &&
         all_of(
             instructions(callee),
             [&](const Instruction& each) {
               return isa<PHINode, BranchInst, ReturnInst>(each) || isArithmetic(each, depth + 1);
             });
}

bool isArithmetic(const Instruction& step, unsigned depth) {
  const auto isPointer = [](const Value* each) { return each->getType()->isPointerTy(); };
  if (const auto* call = dyn_cast<CallBase>(&step)) {
    if (!isa<CallInst>(call) || calleeName(call).starts_with("revenant") ||
        any_of(call->args(), isPointer))
      return false;
    const Effect::Kind kind = effectOf(*call).kind;
    return kind == Effect::Computes ||
           (kind == Effect::Body && isFormula(*call->getCalledFunction(), depth));
  }
  return !isa<PHINode, LoadInst>(step) && !isPointer(&step) && isSafeToSpeculativelyExecute(&step);
}

// How values depend on the moved number, or on the test.
class Dependence {
 public:
  Dependence(const Patch& patch, Value& moved) : patch_(patch), moved_(moved) {}

  static constexpr unsigned kMultiplies = 1, kDivides = 2, kDecides = 4;

  [[nodiscard]] bool isJoin(Instruction& step) const {
    return isa<PHINode>(step) &&
           (patch_.region.contains(step.getParent()) || is_contained(patch_.results, &step));
  }
  [[nodiscard]] bool isMoved(const Value* value) const {
    return value == &moved_ || (isa<LoadInst>(value) && isSpelledAlike(value, &moved_));
  }

  unsigned of(Value* value, unsigned depth = 0) {
    if (isMoved(value)) return kMultiplies;
    if (value == patch_.test->comparison) return kDecides;
    // The largest of some numbers must stay where it is, or no other could part from it.
    if (&moved_ == patch_.test->a ? value == patch_.test->b
                                  : &moved_ == patch_.test->b && value == patch_.test->a)
      return 0;
    auto* step = dyn_cast<Instruction>(value);
    if (step == nullptr || depth == kDeepest || !(isJoin(*step) || isArithmetic(*step))) return 0;
    if (const auto [known, isNew] = powers_.try_emplace(step); !isNew) return known->second;
    unsigned found = 0;
    for (const Use& operand : step->operands()) {
      const unsigned each = of(operand, depth + 1);
      const bool isDivisor = step->getOpcode() == Instruction::FDiv && operand.getOperandNo() == 1;
      if (each != 0) found |= kDecides;
      if (isa<CmpInst>(step)) continue;
      if ((each & kMultiplies) != 0) found |= isDivisor ? kDivides : kMultiplies;
      if ((each & kDivides) != 0) found |= isDivisor ? kMultiplies : kDivides;
    }
    return powers_[step] = found;
  }

 private:
  const Patch& patch_;
  Value& moved_;
  DenseMap<const Instruction*, unsigned> powers_;
};

class SidesWriter {
 public:
  SidesWriter(const Patch& patch, Value& moved, const DominatorTree& dominators)
      : patch_(patch),
        moved_(moved),
        dependence_(patch, moved),
        dominators_(dominators),
        builder_(moved.getContext()) {}

  // Returns how many it could compute.
  unsigned write(Function& function) {
    builder_.SetInsertPoint(BasicBlock::Create(function.getContext(), "", &function));
    inputsAt_ = function.getArg(1);
    shifted_ = builder_.CreateFAdd(input(&moved_),
                                   builder_.CreateFPCast(function.getArg(0), moved_.getType()));
    unsigned count = 0;
    for (Instruction* result : patch_.results) {
      if (dependence_.of(isa<StoreInst>(result) ? result->getOperand(0) : result) == 0) continue;
      Value* general = bySide(*result, false);
      Value* special = bySide(*result, true);
      if (general == nullptr || special == nullptr) continue;
      for (const auto [k, value] : enumerate(std::array{general, special})) {
        builder_.CreateStore(
            builder_.CreateFPCast(value, builder_.getDoubleTy()),
            builder_.CreateConstGEP1_64(builder_.getDoubleTy(), function.getArg(2), 2 * count + k));
      }
      if (++count == detail::kMostPatchedResults) break;
    }
    builder_.CreateRetVoid();
    return count;
  }

  [[nodiscard]] ArrayRef<Value*> inputs() const { return inputs_.getArrayRef(); }

  // As in `x == last ? known : f(x, table[k])`.
  bool mayMisjudgeKeptValue() {
    const auto isOfMoved = [&](Value* each) {
      return !is_contained(patch_.general, each) &&
             (dependence_.of(each) & Dependence::kMultiplies) != 0;
    };
    return unknowns_ != 0 && none_of(patch_.special, isOfMoved);
  }

  static Value* slotOf(IRBuilderBase& builder, Value* inputs, std::size_t index) {
    return builder.CreateConstGEP1_64(builder.getInt128Ty(), inputs, index);
  }

 private:
  Value* input(Value* value) {
    inputs_.insert(value);
    const auto index = static_cast<std::size_t>(find(inputs_, value) - inputs_.begin());
    return builder_.CreateLoad(value->getType(), slotOf(builder_, inputsAt_, index));
  }

  // A store's result is what its place holds in the end.
  Value* bySide(Instruction& result, bool isSpecial) {
    isSpecial_ = isSpecial;
    auto* store = dyn_cast<StoreInst>(&result);
    if (store == nullptr) return compute(&result, 0);
    Value* held = contents(store->getPointerOperand(), store->getValueOperand()->getType());
    for (BasicBlock* block : patch_.region) {
      for (Instruction& step : *block) {
        auto* each = dyn_cast<StoreInst>(&step);
        if (each == nullptr || !each->isSameOperationAs(store) ||
            !isSpelledAlike(each->getPointerOperand(), store->getPointerOperand()))
          continue;
        held = choose(reaches(*block, 0), compute(each->getValueOperand(), 0), held);
      }
    }
    return held;
  }

  Value* choose(Value* condition, Value* then, Value* otherwise) {
    return condition != nullptr && then != nullptr && otherwise != nullptr
               ? builder_.CreateSelect(condition, then, otherwise)
               : nullptr;
  }

  // Null for what cannot be computed, here and below.
  Value* compute(Value* value, unsigned depth) {
    if (dependence_.isMoved(value)) return shifted_;
    if (value == patch_.test->comparison)
      return builder_.getInt1(isSpecial_ == patch_.test->holdsIfEqual);
    if (value == patch_.test->otherEdge) return builder_.getInt1(patch_.test->otherEdgeHolds);
    if (isa<Constant>(value)) return value;
    if (depth == kDeepest) return nullptr;
    if (Value* known = computed_.lookup({value, isSpecial_})) return known;
    Value* made = computeAnew(value, depth + 1);
    return computed_[{value, isSpecial_}] = made;
  }

  Value* computeAnew(Value* value, unsigned depth) {
    auto* step = dyn_cast<Instruction>(value);
    if (step == nullptr || (dominators_.dominates(step, patch_.place) && dependence_.of(step) == 0))
      return value->getType()->isFloatingPointTy() || value->getType()->isIntegerTy() ? input(value)
                                                                                      : nullptr;
    if (auto* load = dyn_cast<LoadInst>(step))
      return contents(load->getPointerOperand(), load->getType());
    if (dependence_.isJoin(*step)) {
      Value* joined = PoisonValue::get(step->getType());
      auto& phi = cast<PHINode>(*step);
      for (const auto [from, incoming] : zip(phi.blocks(), phi.incoming_values())) {
        if (isOnTheWay(*from))
          joined =
              choose(crosses(*from, *phi.getParent(), depth), compute(incoming, depth), joined);
      }
      return joined;
    }
    if (!isArithmetic(*step)) return nullptr;
    const auto operands =
        map_to_vector(step->operands(), [&](Value* each) { return compute(each, depth); });
    if (is_contained(operands, nullptr))
      return isa<SIToFPInst, UIToFPInst>(step) ? anyNumber(step->getType()) : nullptr;
    Instruction* clone = builder_.Insert(step->clone());
    for (const auto [k, operand] : enumerate(operands)) clone->setOperand(k, operand);
    clone->dropPoisonGeneratingAnnotations();
    clone->dropUBImplyingAttrsAndMetadata();
    clone->setDebugLoc({});
    return clone;
  }

  [[nodiscard]] bool isOnTheWay(BasicBlock& block) const { return patch_.region.contains(&block); }

  Value* reaches(BasicBlock& block, unsigned depth) {
    if (&block == patch_.region.front()) return builder_.getTrue();
    if (Value* known = computed_.lookup({&block, isSpecial_})) return known;
    Value* any = builder_.getFalse();
    for (BasicBlock* from : predecessors(&block)) {
      if (isOnTheWay(*from)) any = choose(crosses(*from, block, depth), builder_.getTrue(), any);
    }
    return computed_[{&block, isSpecial_}] = any;
  }

  Value* crosses(BasicBlock& from, BasicBlock& to, unsigned depth) {
    const auto& branch = cast<BranchInst>(*from.getTerminator());
    Value* isThere = reaches(from, depth);
    if (branch.isUnconditional()) return isThere;
    return choose(isThere,
                  choose(compute(branch.getCondition(), depth),
                         builder_.getInt1(branch.getSuccessor(0) == &to),
                         builder_.getInt1(branch.getSuccessor(1) == &to)),
                  builder_.getFalse());
  }

  // What only the general side reads may not be there. Any value shows the formula's form.
  Value* anyNumber(Type* type) { return ConstantFP::get(type, 0.73 + 0.17 * unknowns_++); }

  Value* contents(Value* address, Type* type) {
    for (const auto& [other, value] : contents_) {
      if (value->getType() == type && isSpelledAlike(other, address)) return value;
    }
    if (Value* stored = storedBefore(address, type)) return compute(stored, 0);
    Value* loaded = loadAtPlace(address, type, 0);
    if (loaded == nullptr && !type->isFloatingPointTy()) return nullptr;
    contents_.emplace_back(address, loaded != nullptr ? input(loaded) : anyNumber(type));
    return contents_.back().second;
  }

  // Simplifying forwards no store past a call of libm, which may write errno.
  Value* storedBefore(Value* address, Type* type) const {
    const DomTreeNode* above = dominators_[patch_.test->comparison->getParent()];
    for (unsigned blocks = 0; above != nullptr && blocks < 3; above = above->getIDom(), ++blocks) {
      for (Instruction& each : reverse(*above->getBlock())) {
        if (isa<StoreInst>(each) && getLoadStoreType(&each) == type &&
            dominators_.dominates(&each, patch_.place) &&
            isSpelledAlike(each.getOperand(1), address))
          return each.getOperand(0);
      }
    }
    return nullptr;
  }

  Value* loadAtPlace(Value* address, Type* type, unsigned depth) {
    BasicBlock* place = patch_.place->getParent();
    const auto accesses = [&](BasicBlock* block) {
      return block != nullptr && any_of(*block, [&](Instruction& each) {
               return isa<LoadInst, StoreInst>(each) && getLoadStoreType(&each) == type &&
                      isSpelledAlike(getLoadStorePointerOperand(&each), address);
             });
    };
    if (!accesses(patch_.test->comparison->getParent()) && !accesses(place->getSingleSuccessor()))
      return nullptr;
    Value* there = atPlace(address, depth + 1);
    return there != nullptr ? IRBuilder<>(patch_.place).CreateLoad(type, there) : nullptr;
  }

  Value* atPlace(Value* value, unsigned depth) {
    auto* step = dyn_cast<Instruction>(value);
    if (step == nullptr || dominators_.dominates(step, patch_.place)) return value;
    if (depth == kDeepest) return nullptr;
    if (auto* load = dyn_cast<LoadInst>(step))
      return loadAtPlace(load->getPointerOperand(), load->getType(), depth);
    if (!isa<GetElementPtrInst>(step) && !isArithmetic(*step)) return nullptr;
    const auto operands =
        map_to_vector(step->operands(), [&](Value* each) { return atPlace(each, depth + 1); });
    if (is_contained(operands, nullptr)) return nullptr;
    Instruction* clone = IRBuilder<>(patch_.place).Insert(step->clone());
    for (const auto [k, operand] : enumerate(operands)) clone->setOperand(k, operand);
    return clone;
  }

  const Patch& patch_;
  Value& moved_;
  Dependence dependence_;
  const DominatorTree& dominators_;
  IRBuilder<> builder_;
  Value* inputsAt_ = nullptr;
  Value* shifted_ = nullptr;
  bool isSpecial_ = false;
  unsigned unknowns_ = 0;
  SetVector<Value*> inputs_;
  DenseMap<std::pair<Value*, unsigned>, Value*> computed_;
  SmallVector<std::pair<Value*, Value*>> contents_;
};

// Both functions are plain code, and this one counts as arithmetic on its arguments.
Function& addTrial(Function& sides, unsigned results, bool jumpsCount, ArrayRef<Value*> arguments) {
  LLVMContext& context = sides.getContext();
  IRBuilder<> builder(context);
  const auto types = map_to_vector(arguments, [](Value* each) { return each->getType(); });
  Function& trial =
      *Function::Create(FunctionType::get(builder.getInt1Ty(), types, false),
                        GlobalValue::InternalLinkage, "revenant.patch.trial", sides.getParent());
  copyTargetAttributes(sides, trial);
  trial.addFnAttr(Attribute::AlwaysInline);
  // Sparse data meets one patch again and again, mostly with the same numbers. So each thread keeps
  // the last ones, and after them the verdict plus 1.
  const auto inputs = drop_begin(trial.args(), 2);
  const std::size_t count = arguments.size() - 2;
  Type* slots = ArrayType::get(builder.getInt128Ty(), count + 1);
  auto* variable = new GlobalVariable(
      *sides.getParent(), slots, false, GlobalValue::InternalLinkage, Constant::getNullValue(slots),
      "revenant.patch.last", nullptr, GlobalValue::GeneralDynamicTLSModel);
  const auto newBlock = [&] { return BasicBlock::Create(context, "", &trial); };
  const auto [entry, equal, unequal, known, unknown] =
      std::array{newBlock(), newBlock(), newBlock(), newBlock(), newBlock()};
  builder.SetInsertPoint(entry);
  builder.CreateCondBr(trial.getArg(0), equal, unequal);
  builder.SetInsertPoint(unequal);
  builder.CreateRet(builder.getFalse());

  builder.SetInsertPoint(equal);
  Value* last = builder.CreateThreadLocalAddress(variable);
  const auto slot = [&](std::size_t k) { return SidesWriter::slotOf(builder, last, k); };
  Value* verdict = builder.CreateLoad(builder.getInt8Ty(), slot(count));
  Value* isKnown = builder.CreateIsNotNull(verdict);
  for (const auto [k, input] : enumerate(inputs)) {
    Type* bits = builder.getIntNTy(input.getType()->getScalarSizeInBits());
    isKnown = builder.CreateAnd(isKnown, builder.CreateICmpEQ(builder.CreateLoad(bits, slot(k)),
                                                              builder.CreateBitCast(&input, bits)));
  }
  builder.CreateCondBr(isKnown, known, unknown);
  builder.SetInsertPoint(known);
  builder.CreateRet(builder.CreateICmpEQ(verdict, builder.getInt8(2)));

  builder.SetInsertPoint(unknown);
  for (const auto [k, input] : enumerate(inputs)) builder.CreateStore(&input, slot(k));
  Value* scale = trial.getArg(1);
  const int digits = std::min(scale->getType()->getFPMantissaWidth(), 53);
  Value* parts = callRuntime(
      builder, "revenant_call_sides_part",
      {&sides, last, builder.getInt64(results), builder.CreateFPCast(scale, builder.getDoubleTy()),
       ConstantFP::get(builder.getDoubleTy(), std::ldexp(2.0, -digits)),
       builder.getInt1(jumpsCount)},
      builder.getInt1Ty());
  builder.CreateStore(builder.CreateSelect(parts, builder.getInt8(2), builder.getInt8(1)),
                      slot(count));
  builder.CreateRet(parts);
  return trial;
}

// What the number would be, if what is tested were exactly zero.
Value* emitAtZero(IRBuilderBase& builder, const ZeroTest& test, Value& moved) {
  if (!test.components.empty()) return ConstantFP::getZero(moved.getType());
  using namespace PatternMatch;
  const bool isTakenAway = &moved == test.b || match(test.a, m_FSub(m_Value(), m_Specific(&moved)));
  Value* gap = builder.CreateFSub(test.a, test.b);
  return isTakenAway ? builder.CreateFAdd(&moved, gap) : builder.CreateFSub(&moved, gap);
}

}  // namespace

bool mayPart(const Patch& patch, Value& moved) {
  Dependence dependence(patch, moved);
  // A side that only divides by the number has a pole there, or a jump.
  const auto multiplies = [&](Value* each) {
    return (dependence.of(each) & Dependence::kMultiplies) != 0;
  };
  // A variable bound with the number on both sides is a cap or a period, and trials would slow its
  // loop.
  const bool isBound = patch.test->tolerance != nullptr && !isa<Constant>(patch.test->tolerance);
  return any_of(patch.general, multiplies) && !(isBound && any_of(patch.special, multiplies));
}

bool avoidsDivision(const Patch& patch, Value& moved) {
  Dependence dependence(patch, moved);
  const auto does = [&](unsigned what) {
    return [&, what](Value* each) { return (dependence.of(each) & what) != 0; };
  };
  const bool isOfTerms = &moved != patch.test->a && patch.test->components.empty();
  // Either of two equal numbers may stand for both.
  const auto goesOn = [&](Value* each) {
    return does(Dependence::kMultiplies)(each) && (!isOfTerms || each != &moved);
  };
  return any_of(patch.general, does(Dependence::kDivides)) && none_of(patch.special, goesOn);
}

bool generalUses(const Patch& patch, Value& number) {
  Dependence dependence(patch, number);
  return any_of(patch.general,
                [&](Value* each) { return (dependence.of(each) & ~Dependence::kDecides) != 0; });
}

Value* emitSidesPart(const Patch& patch, Value& moved, Value* scale, Value* isEqual,
                     const DominatorTree& dominators) {
  SidesWriter writer(patch, moved, dominators);
  Function& owner = *patch.place->getFunction();
  IRBuilder<> builder(patch.place);
  builder.SetCurrentDebugLocation(lineOf(*patch.test->comparison));
  Function& sides = *Function::Create(
      FunctionType::get(builder.getVoidTy(),
                        {builder.getDoubleTy(), builder.getPtrTy(), builder.getPtrTy()}, false),
      GlobalValue::InternalLinkage, "revenant.patch.sides", owner.getParent());
  copyTargetAttributes(owner, sides);
  const unsigned count = writer.write(sides);
  if (count == 0) {
    sides.eraseFromParent();
    return nullptr;
  }
  SmallVector<Value*> arguments{isEqual, scale};
  append_range(arguments, writer.inputs());
  // The first input is the number that moves.
  if (patch.givesLimit) arguments[2] = emitAtZero(builder, *patch.test, moved);
  // A rotation that is skipped between equal eigenvalues is a jump, but their function is smooth.
  const bool jumpsCount = writer.mayMisjudgeKeptValue() || patch.test->isRelative();
  CallInst* call = builder.CreateCall(&addTrial(sides, count, jumpsCount, arguments), arguments);
  call->setDoesNotThrow();
  call->setDoesNotAccessMemory();
  call->addFnAttr(Attribute::WillReturn);
  return call;
}

}  // namespace revenant::transform
