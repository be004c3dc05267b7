#include "prepare/step_sizes.hpp"

#include <algorithm>
#include <map>

#include "prepare/choices.hpp"
#include "prepare/measures.hpp"
#include "prepare/places.hpp"
#include "prepare/shortcuts.hpp"
#include "prepare/step_control.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using Numbers = SetVector<Value*>;

// A tiny number may be added, to keep it from zero.
bool keepsSize(const Value* step) {
  return isScaling(step) || isChoice(step) || isa<UnaryOperator>(step) ||
         (Operator::getOpcode(step) == Instruction::FAdd &&
          isa<Constant>(cast<User>(step)->getOperand(1))) ||
         (isa<Instruction>(step) && isMultiplyAdd(*cast<Instruction>(step)) &&
          isa<Constant>(cast<User>(step)->getOperand(2)));
}

bool isPower(const Value* step) {
  return any_of(ArrayRef<StringRef>{"pow", "cbrt", "sqrt", "log", "exp"},
                [&](StringRef name) { return isLibm(step, name); });
}

SmallVector<CallBase*> callsOf(Function& function) {
  SmallVector<CallBase*> calls;
  for (User* user : function.users()) {
    auto* call = dyn_cast<CallBase>(user);
    if (call != nullptr && call->getCalledFunction() == &function) calls.push_back(call);
  }
  return calls;
}

// The ways that a number can go with only its size changed, in the whole program.
class Sizes {
 public:
  explicit Sizes(ArrayRef<Function*> copies) {
    for (Function* copy : copies) {
      for (Instruction& step : instructions(*copy)) visit(step);
    }
  }

  // Each holds the number too.
  [[nodiscard]] Numbers madeOf(Value* number) const { return follow(number, after_); }
  [[nodiscard]] Numbers sourcesOf(Value* number) const { return follow(number, before_); }
  [[nodiscard]] SmallVector<Value*, 2> nextAfter(Value* number) const {
    return after_.lookup(number);
  }

 private:
  using Links = DenseMap<const Value*, SmallVector<Value*, 2>>;

  static Numbers follow(Value* number, const Links& links) {
    constexpr std::size_t kMostSteps = 1024;
    Numbers found;
    found.insert(number);
    for (Value* each : growing(found) | std::views::take(kMostSteps)) {
      if (const auto next = links.find(each); next != links.end()) found.set_union(next->second);
    }
    return found;
  }

  void link(Value* from, Value* to) {
    if (isa<ConstantData>(from)) return;
    after_[from].push_back(to);
    before_[to].push_back(from);
  }

  // A member is known by its offset alone. The first access stands for each place.
  void addPlaces(Place place, Instruction& access, Numbers& found, unsigned depth = 3) {
    if (isa<GEPOperator>(place.base)) return;  // An array's element.
    const auto* slot = dyn_cast<AllocaInst>(place.base);
    const bool isVariable = isa<GlobalVariable>(place.base) ||
                            (slot != nullptr && slot->getAllocatedType()->isFloatingPointTy());
    const auto* parameter = dyn_cast<Argument>(place.base);
    if (parameter == nullptr || depth == 0) {
      const Place named{isVariable ? place.base : nullptr, place.offset};
      found.insert(places_.try_emplace(named, &access).first->second);
      return;
    }
    for (const CallBase* call : callsOf(const_cast<Function&>(*parameter->getParent()))) {
      const Place given = placeOf(call->getArgOperand(parameter->getArgNo()), *call);
      addPlaces({given.base, given.offset + place.offset}, access, found, depth - 1);
    }
  }

  void visit(Instruction& step) {
    const auto isNumber = [](const Value* each) { return each->getType()->isFloatingPointTy(); };
    if (const Value* pointer = getLoadStorePointerOperand(&step)) {
      if (!getLoadStoreType(&step)->isFloatingPointTy()) return;
      Numbers places;
      addPlaces(placeOf(pointer, step), step, places);
      if (isa<StoreInst>(step)) link(step.getOperand(0), &step);
      for (Value* place : places) isa<StoreInst>(step) ? link(&step, place) : link(place, &step);
    } else if (isa<ReturnInst>(step) && any_of(step.operand_values(), isNumber)) {
      for (CallBase* call : callsOf(*step.getFunction())) link(step.getOperand(0), call);
    } else if (auto* call = dyn_cast<CallBase>(&step);
               call != nullptr && effectOf(*call).kind == Effect::Body) {
      for (auto [argument, parameter] : zip(call->args(), call->getCalledFunction()->args())) {
        if (isNumber(argument)) link(argument, &parameter);
      }
    } else if (isNumber(&step) && (keepsSize(&step) || isPower(&step))) {
      for (Value* operand : dataOf(step)) {
        if (isNumber(operand)) link(operand, &step);
      }
    }
  }

  Links after_, before_;
  std::map<Place, Value*> places_;
};

// One that is tested, as it is when a step is accepted.
bool isOfError(const CallBase& root, const Sizes& sizes) {
  const Numbers sources = sizes.sourcesOf(root.getArgOperand(0));
  const auto decides = [](User* each) {
    const auto* test = dyn_cast<FCmpInst>(each);
    return test != nullptr && !test->isEquality() &&
           !PatternMatch::match(test->getOperand(1), PatternMatch::m_AnyZeroFP()) &&
           any_of(test->users(),
                  [&](const User* user) { return !isContinuous(*cast<Instruction>(user), *test); });
  };
  const auto isTested = [&](Value* each) { return any_of(each->users(), decides); };
  // The test may load it again, or be given it.
  return any_of(sources,
                [&](Value* each) {
                  return isTested(each) || any_of(sizes.nextAfter(each), isTested);
                }) &&
         any_of(sources, [](Value* each) { return isLibm(each, "sqrt") || isLibm(each, "fabs"); });
}

// As in `h *= 0.9 * root`.
bool scalesStep(CallBase& root, const Sizes& sizes) {
  constexpr std::size_t kMostProducts = 32;
  const Numbers made = sizes.madeOf(&root);
  const auto isProduct = [&](Value* each) {
    return isScaling(each) && all_of(cast<User>(each)->operand_values(),
                                     [&](Value* factor) { return made.contains(factor); });
  };
  return std::ranges::any_of(made | std::views::filter(isProduct) | std::views::take(kMostProducts),
                             [&](Value* product) {
                               const Numbers later = sizes.madeOf(product);
                               return any_of(cast<User>(product)->operand_values(),
                                             [&](Value* factor) { return later.contains(factor); });
                             });
}

}  // namespace

void markStepSizes(ArrayRef<Function*> copies) {
  SmallVector<CallBase*> roots;
  for (Function* copy : copies) {
    copy_if(all<CallBase>(*copy), std::back_inserter(roots), [](CallBase* call) {
      return call->getType()->isFloatingPointTy() && isPower(call) &&
             isRootOfOrder(*call, *call->getArgOperand(0));
    });
  }
  if (roots.empty()) return;
  const Sizes sizes(copies);
  erase_if(roots,
           [&](CallBase* each) { return !scalesStep(*each, sizes) || !isOfError(*each, sizes); });
  for (CallBase* root : roots) {
    IRBuilder<> builder(placeAfter(*root));
    builder.SetCurrentDebugLocation(root->getDebugLoc());
    markShortcut(builder, root, builder.getTrue(), ShortcutKind::StepSize,
                 emitConstant(builder, root));
  }
}

}  // namespace revenant::transform
