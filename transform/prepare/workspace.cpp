#include "prepare/workspace.hpp"

#include <llvm/IR/DebugInfo.h>

namespace revenant::transform {

namespace {

// A label's address belongs to one function, so a copy could not use the original's jump table.
// Numbers serve both.
void numberLabels(Function& original) {
  const SmallVector<IndirectBrInst*> jumps = all<IndirectBrInst>(original);
  if (jumps.empty()) return;
  IRBuilder<> builder(original.getContext());
  DenseMap<BasicBlock*, ConstantInt*> numbers;
  for (BasicBlock& block : original) {
    BlockAddress* address = BlockAddress::lookup(&block);
    if (address == nullptr) continue;
    ConstantInt* number = builder.getInt64(numbers.size() + 1);
    numbers[&block] = number;
    address->replaceAllUsesWith(ConstantExpr::getIntToPtr(number, address->getType()));
    address->destroyConstant();
  }
  for (IndirectBrInst* jump : jumps) {
    builder.SetInsertPoint(jump);
    Value* label = builder.CreatePtrToInt(jump->getAddress(), builder.getInt64Ty());
    SwitchInst* choice = builder.CreateSwitch(label, jump->getSuccessor(0));
    for (BasicBlock* target : drop_begin(jump->successors())) {
      ConstantInt* number = numbers.lookup(target);
      if (number != nullptr && choice->findCaseValue(number) == choice->case_default()) {
        choice->addCase(number, target);
      } else {
        target->removePredecessor(jump->getParent());
      }
    }
    jump->eraseFromParent();
  }
}

}  // namespace

Workspace::Workspace(Module& program)
    : program_(program), module_(std::make_unique<Module>("revenant", program.getContext())) {
  module_->setDataLayout(program.getDataLayout());
  module_->setTargetTriple(program.getTargetTriple());
  module_->setIsNewDbgInfoFormat(program.IsNewDbgInfoFormat);
}

Value* Workspace::materialize(Value* value) {
  auto* global = dyn_cast<GlobalValue>(value);
  return global != nullptr ? &standIn(*global) : nullptr;
}

GlobalValue& Workspace::standIn(GlobalValue& original) {
  if (auto* alias = dyn_cast<GlobalAlias>(&original)) {
    if (auto* target = dyn_cast<GlobalValue>(alias->getAliasee())) return standIn(*target);
  }
  if (!original.hasName()) original.setName("revenant.unnamed");
  standInNames_.insert(original.getName());
  if (GlobalValue* known = module_->getNamedValue(original.getName())) return *known;

  const auto linkage = original.hasExternalWeakLinkage() ? GlobalValue::ExternalWeakLinkage
                                                         : GlobalValue::ExternalLinkage;
  if (auto* type = dyn_cast<FunctionType>(original.getValueType())) {
    Function* declared = Function::Create(type, linkage, original.getName(), *module_);
    if (const auto* function = dyn_cast<Function>(&original)) {
      declared->setAttributes(function->getAttributes());
      declared->setCallingConv(function->getCallingConv());
      if (!function->isDeclarationForLinker()) {
        declared->addFnAttr("revenant-has-body");
        declared->addFnAttr(Attribute::NoBuiltin);
      }
    }
    return *declared;
  }
  auto* variable = dyn_cast<GlobalVariable>(&original);
  auto* declared = new GlobalVariable(
      *module_, original.getValueType(), variable != nullptr && variable->isConstant(), linkage,
      nullptr, original.getName(), nullptr, original.getThreadLocalMode());
  if (variable != nullptr) {
    declared->setAlignment(variable->getPointerAlignment(program_.getDataLayout()));
    if (variable->isConstant() && variable->hasDefinitiveInitializer()) {
      constantsToFill_.emplace_back(declared, variable);
    }
  }
  return *declared;
}

GlobalValue* Workspace::originalOf(const GlobalValue& standIn) const {
  return standInNames_.contains(standIn.getName()) ? program_.getNamedValue(standIn.getName())
                                                   : nullptr;
}

bool Workspace::canCopy(const Function& original) {
  return !original.isDeclaration() && !original.hasFnAttribute(Attribute::Naked) &&
         none_of(original, [](const BasicBlock& block) {
           return block.getTerminatingMustTailCall() != nullptr ||
                  isa<CallBrInst>(block.getTerminator());
         });
}

// As CloneFunctionInto, which with -g would walk all the types of the unit for every function.
void Workspace::cloneBody(Function& original, Function& copy, ValueToValueMapTy& map) {
  copy.copyAttributesFrom(&original);
  copy.copyMetadata(&original, 0);
  for (auto [from, to] : zip(original.args(), copy.args())) map[&from] = &to;
  for (const BasicBlock& block : original) map[&block] = CloneBasicBlock(&block, map, "", &copy);
  at::deleteAll(&copy);
  const auto lighten = [&](DISubprogram* source) {
    if (source != nullptr && !map.getMappedMD(source)) map.MD()[source].reset(linesOnly(*source));
  };
  lighten(original.getSubprogram());
  for (Instruction* instruction : all<Instruction>(copy)) {
    instruction->dropDbgRecords();
    instruction->setMetadata("heapallocsite", nullptr);
    for (const DILocation* at = instruction->getDebugLoc(); at != nullptr; at = at->getInlinedAt())
      lighten(at->getScope()->getSubprogram());
    if (isa<DbgInfoIntrinsic>(instruction)) instruction->eraseFromParent();
  }
  RemapFunction(copy, map, RF_None, nullptr, this);
}

// A copy has no variables to describe, so it names no types, and nor does its unit.
DISubprogram* Workspace::linesOnly(const DISubprogram& source) {
  LLVMContext& context = source.getContext();
  DICompileUnit*& unit = units_[source.getUnit()];
  if (unit == nullptr) {
    TempDICompileUnit bare = source.getUnit()->clone();
    bare->replaceEnumTypes(nullptr);
    bare->replaceRetainedTypes(nullptr);
    bare->replaceGlobalVariables(nullptr);
    bare->replaceImportedEntities(nullptr);
    bare->replaceMacros(nullptr);
    unit = MDNode::replaceWithDistinct(std::move(bare));
    program_.getOrInsertNamedMetadata("llvm.dbg.cu")->addOperand(unit);
  }
  return DISubprogram::getDistinct(
      context, source.getFile(), source.getName(), source.getLinkageName(), source.getFile(),
      source.getLine(),
      DISubroutineType::get(context, DINode::FlagZero, 0, MDTuple::get(context, {})),
      source.getScopeLine(), nullptr, 0, 0, source.getFlags() & DINode::FlagArtificial,
      source.getSPFlags() & ~DISubprogram::SPFlagVirtuality, unit);
}

Function& Workspace::copyOf(Function& original) {
  Function*& copy = copies_[&original];
  if (copy != nullptr) return *copy;
  numberLabels(original);

  SmallVector<Type*> parameters(original.getFunctionType()->params());
  if (original.isVarArg()) parameters.push_back(PointerType::getUnqual(original.getContext()));
  copy = Function::Create(FunctionType::get(original.getReturnType(), parameters, false),
                          GlobalValue::InternalLinkage, original.getName() + ".copy", *module_);
  ValueToValueMapTy map;
  cloneBody(original, *copy, map);
  copy->setVisibility(GlobalValue::DefaultVisibility);
  copy->setLinkage(GlobalValue::InternalLinkage);
  copy->setSection("");

  // Constants keep their contents, so that loads from tables and vtables can fold.
  while (!constantsToFill_.empty()) {
    const auto [declared, variable] = constantsToFill_.pop_back_val();
    declared->setInitializer(MapValue(variable->getInitializer(), map, RF_None, nullptr, this));
    declared->setLinkage(GlobalValue::AvailableExternallyLinkage);
  }
  copy->addFnAttr("revenant-copy");
  newCopies_.push_back(copy);
  return *copy;
}

Function& Workspace::addFunction(FunctionType* type, const Twine& name, const Function& like) {
  Function* function = Function::Create(type, GlobalValue::InternalLinkage, name, *module_);
  copyTargetAttributes(like, *function);
  function->addFnAttr("revenant-copy");
  return *function;
}

std::vector<Function*> Workspace::mergeBack() {
  std::vector<Function*> bodies;
  for (GlobalValue* global : to_vector(make_pointer_range(module_->global_values()))) {
    // Simplifying may have declared a library function that the program declares too.
    GlobalValue* original =
        global->isDeclarationForLinker() ? program_.getNamedValue(global->getName()) : nullptr;
    auto* function = dyn_cast<Function>(global);
    if (original != nullptr) {
      global->replaceAllUsesWith(original);
      if (auto* kept = dyn_cast<Function>(original); kept && !kept->isDeclarationForLinker()) {
        kept->addFnAttr("revenant-has-body");
      }
    } else if (function != nullptr) {
      function->removeFromParent();
      program_.getFunctionList().push_back(function);
      if (!function->isDeclaration()) bodies.push_back(function);
    } else {
      global->removeFromParent();
      program_.insertGlobalVariable(cast<GlobalVariable>(global));
    }
  }
  module_.reset();
  return bodies;
}

}  // namespace revenant::transform
