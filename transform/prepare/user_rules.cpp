#include "prepare/user_rules.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/Path.h>

#include "bitcode/embedded.hpp"
#include "diagnostics/diagnostics.hpp"
#include "rules/derivatives.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

Function* functionIn(Value* pointer) {
  return dyn_cast<Function>(pointer->stripPointerCastsAndAliases());
}

bool isNumber(const Type* type) { return type->isDoubleTy() || type->isFloatTy(); }

// The compiler turns calls of these into instructions, where no rule could find them.
bool hasBuiltInRule(Function& function) {
  const auto arguments = map_to_vector(function.getFunctionType()->params(),
                                       [](Type* type) -> Value* { return PoisonValue::get(type); });
  const unique_value call(CallInst::Create(&function, arguments));
  return ruleFor(cast<Instruction>(*call)) != nullptr;
}

StringRef faultOfPartials(const Function& function, const Function& rule) {
  if (!isNumber(function.getReturnType()) || function.isVarArg() ||
      any_of(function.args(), [](const Argument& each) {
        return each.hasByValAttr() || !(isNumber(each.getType()) || each.getType()->isIntOrPtrTy());
      })) {
    return "REVENANT_RULE is for functions of numbers, integers and pointers that return a double "
           "or a float; for others, use REVENANT_REPLACE and revenant_apply";
  }
  SmallVector<Type*> parameters(function.getFunctionType()->params());
  parameters.push_back(PointerType::getUnqual(function.getContext()));
  if (rule.getFunctionType() == FunctionType::get(function.getReturnType(), parameters, false))
    return "";
  return "the rule must return the same type, and take the same arguments and then "
         "'double* partials'";
}

StringRef faultOf(Function& function, const Function& other, bool givesPartials) {
  if (hasBuiltInRule(function)) {
    return "its rule is built in; call it from a function of your own, and give that the rule";
  }
  if (givesPartials) return faultOfPartials(function, other);
  return function.getFunctionType() != other.getFunctionType()
             ? "the replacement must have the same type"
             : "";
}

// An empty function of the same type, to be inlined where that one is called.
Function& addAdapter(Function& function) {
  Function* adapter = Function::Create(function.getFunctionType(), GlobalValue::InternalLinkage,
                                       function.getName() + ".adapter", function.getParent());
  adapter->setAttributes(function.getAttributes().removeFnAttributes(function.getContext()));
  adapter->addFnAttr(Attribute::AlwaysInline);
  adapter->setUWTableKind(UWTableKind::Default);
  BasicBlock::Create(function.getContext(), "", adapter);
  return *adapter;
}

Function& adaptPartials(Function& function, Function& rule, bool isChecked) {
  Function& adapter = addAdapter(function);
  IRBuilder<> builder(&adapter.front());
  Type* real = builder.getDoubleTy();
  SmallVector<Value*> arguments(make_pointer_range(adapter.args()));
  SmallVector<Value*> numbers(arguments);
  erase_if(numbers, [](const Value* each) { return !isNumber(each->getType()); });
  arguments.push_back(builder.CreateAlloca(ArrayType::get(real, numbers.size())));
  const auto partial = [&](unsigned k) {
    return builder.CreateConstInBoundsGEP1_32(real, arguments.back(), k);
  };
  // One that the rule forgets must not pass for zero.
  for (unsigned k = 0; k < numbers.size(); ++k)
    builder.CreateStore(ConstantFP::getNaN(real), partial(k));
  CallInst* call = builder.CreateCall(&rule, arguments);
  call->setAttributes(rule.getAttributes().removeFnAttributes(rule.getContext()));
  if (isChecked) call->addFnAttr(Attribute::get(rule.getContext(), kRuleAttribute));
  Value* result = builder.CreateFPCast(call, real);
  Value* zero = ConstantFP::getZero(real);
  for (const auto [k, number] : enumerate(numbers)) {
    result = callSupport(builder, "revenant_mark_linear",
                         {result, builder.CreateLoad(real, partial(k)),
                          builder.CreateFPCast(number, real), zero, zero});
  }
  builder.CreateRet(builder.CreateFPCast(result, adapter.getReturnType()));
  return adapter;
}

// C declares a Fortran subroutine as void or int, with or without its strings' lengths at the end.
Function* adaptFortranCall(Function& routine) {
  if (!routine.isDeclaration() || !routine.getName().ends_with("_")) return nullptr;
  Module& program = *routine.getParent();
  Function* model = modelOf(program, routine.getName());
  if (model == nullptr || !model->getReturnType()->isVoidTy()) return nullptr;
  const ArrayRef<Type*> given = routine.getFunctionType()->params();
  Type* result = routine.getReturnType();
  if (routine.getFunctionType() == model->getFunctionType() ||
      given.take_front(model->arg_size()) != model->getFunctionType()->params() ||
      !(result->isVoidTy() || result->isIntegerTy())) {
    return nullptr;
  }
  Function& adapter = addAdapter(routine);
  IRBuilder<> builder(&adapter.front());
  SmallVector<Value*> arguments(make_pointer_range(adapter.args()));
  builder.CreateCall(model, ArrayRef(arguments).take_front(model->arg_size()));
  builder.CreateRet(result->isVoidTy() ? nullptr : Constant::getNullValue(result));
  return &adapter;
}

}  // namespace

DenseSet<const Function*> findPassiveFunctions(Module& program) {
  DenseSet<const Function*> passive;
  for (GlobalVariable& global : program.globals()) {
    if (global.hasInitializer() && global.getName().contains("revenant_passive_")) {
      passive.insert(functionIn(global.getInitializer()));
    }
  }
  passive.erase(nullptr);
  for (const Function& function : program) {
    if (function.getName().contains("revenant_stop_gradient")) passive.insert(&function);
  }
  return passive;
}

UserRules::UserRules(Workspace& workspace)
    : workspace_(workspace), passive_(findPassiveFunctions(workspace.program())) {
  for (GlobalVariable& global : workspace.program().globals()) {
    if (!global.hasInitializer()) continue;
    const StringRef name = global.getName();
    if (name.contains("revenant_partials_")) declare(global, true);
    if (name.contains("revenant_replaces_")) declare(global, false);
  }
  for (Function* function : to_vector(make_pointer_range(workspace.program()))) {
    if (isPassive(*function) || replacements_.contains(function)) continue;
    if (Function* adapter = adaptFortranCall(*function)) replacements_[function] = {adapter, ""};
  }
}

void UserRules::declare(const GlobalVariable& pair, bool givesPartials) {
  const auto field = [&](unsigned k) { return pair.getInitializer()->getAggregateElement(k); };
  StringRef file;
  if (field(3) == nullptr || !getConstantStringInfo(field(2), file)) {
    return pair.getContext().emitError(
        "REVENANT_RULE and REVENANT_REPLACE take the names of functions, not variables");
  }
  const std::string line = std::to_string(cast<ConstantInt>(field(3))->getZExtValue());
  Function* function = functionIn(field(0));
  Function* other = functionIn(field(1));
  const auto fail = [&](const Twine& cause) {
    const std::string name = function != nullptr ? sourceName(function->getName()) : "";
    pair.getContext().emitError(file + ":" + line + ": cannot use this rule for '" + name +
                                "'\n  note: " + cause);
  };
  if (function == nullptr || other == nullptr) return fail("both arguments must name functions");
  if (const StringRef fault = faultOf(*function, *other, givesPartials); !fault.empty())
    return fail(fault);

  // A header gives each file that includes it a copy of the same rule.
  const std::string position = (sys::path::filename(file) + ":" + line).str();
  if (const auto known = replacements_.find(function); known != replacements_.end()) {
    if (known->second.position != position) fail("it has another, at " + known->second.position);
    return;
  }
  if (givesPartials) passive_.insert(other);
  replacements_[function] = {
      givesPartials ? &adaptPartials(*function, *other, !isPassive(*function)) : other, position};
}

Function& UserRules::redirect(CallBase& call, Function& original) {
  const auto known = replacements_.find(&original);
  if (known == replacements_.end()) return original;
  Function& replacement = *known->second.function;
  if (Workspace::canCopy(replacement) && call.getFunction() == &workspace_.copyOf(replacement)) {
    return original;
  }
  call.setCalledOperand(&workspace_.standIn(replacement));
  call.setCallingConv(replacement.getCallingConv());
  return replacement;
}

}  // namespace revenant::transform
