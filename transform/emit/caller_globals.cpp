#include "emit/caller_globals.hpp"

#include "emit/emit.hpp"
#include "revenant/detail/exposure_abi.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

bool isVariable(const GlobalVariable& global) {
  return !global.isDeclarationForLinker() && !global.isConstant() && !global.hasAppendingLinkage();
}

// A function, or a constant that holds addresses.
bool isCode(const GlobalObject& object) {
  if (object.isDeclarationForLinker() || object.hasAppendingLinkage() || object.isThreadLocal())
    return false;
  const auto* table = dyn_cast<GlobalVariable>(&object);
  return isa<Function>(object) ||
         (table != nullptr && table->isConstant() && table->getInitializer()->needsRelocation());
}

bool mayBePointedAt(const GlobalObject& object) {
  const auto* function = dyn_cast<Function>(&object);
  return function == nullptr || !function->hasLocalLinkage() || function->hasAddressTaken();
}

// The linker lays out those that have a section, and sizes common ones.
bool needsPadding(const GlobalVariable& variable) {
  return !variable.hasSection() && !variable.hasCommonLinkage();
}

void pad(GlobalVariable& variable) {
  Type* padding = ArrayType::get(Type::getInt8Ty(variable.getContext()), detail::kVariablePadding);
  Constant* contents =
      ConstantStruct::getAnon({variable.getInitializer(), Constant::getNullValue(padding)});
  auto* padded = new GlobalVariable(*variable.getParent(), contents->getType(), false,
                                    variable.getLinkage(), contents, "", &variable);
  padded->copyAttributesFrom(&variable);
  padded->copyMetadata(&variable, 0);
  padded->setComdat(variable.getComdat());
  padded->setAlignment(variable.getDataLayout().getPreferredAlign(&variable));
  padded->takeName(&variable);
  variable.replaceAllUsesWith(padded);
  variable.eraseFromParent();
}

SetVector<Constant*> findTakingGradients(Module& program) {
  SetVector<Constant*> taking = twinsOfEntries(program);
  for (Constant* taker : growing(taking)) {
    for (Use& use : taker->uses()) {
      auto* user = dyn_cast<Instruction>(use.getUser());
      auto* call = dyn_cast<CallBase>(use.getUser());
      if (isa<Function>(use) ? call != nullptr && call->isCallee(&use) : user != nullptr)
        taking.insert(user->getFunction());
    }
  }
  return taking;
}

// The user's variables and the libraries' functions, then all that leads to them. Even an integer
// may hold a pointer, or a number's bits.
SetVector<GlobalObject*> findLeadingToNumbers(Module& program) {
  SetVector<Constant*> leading;
  for (GlobalVariable& global : program.globals()) {
    if (isUsersVariable(global) && !global.hasAppendingLinkage()) leading.insert(&global);
  }
  for (Function& function : program) {
    if (isUnknownLibraryFunction(function)) leading.insert(&function);
  }
  addUsers(leading, [](Constant& user) {
    // Stacks keep its address, but nothing calls it back.
    if (user.getName() == "main") return false;
    const auto* global = dyn_cast<GlobalVariable>(&user);
    return global == nullptr || (global->isConstant() && !global->hasAppendingLinkage() &&
                                 !global->getName().starts_with("revenant."));
  });
  SetVector<GlobalObject*> objects;
  for (Constant* each : leading) {
    if (auto* object = dyn_cast<GlobalObject>(each)) objects.insert(object);
  }
  return objects;
}

class Table {
 public:
  explicit Table(Module& program)
      : program_(program), builder_(program.getContext()), leading_(findLeadingToNumbers(program)) {
    for (Constant* each : findTakingGradients(program)) {
      auto* function = dyn_cast<Function>(each);
      if (function != nullptr && leading_.contains(function)) gradientTakers.insert(function);
    }
  }

  Constant* build(const NativeSymbols& nativeSymbols, bool searchesLibraries) {
    SmallVector<GlobalVariable*> threadLocals;
    for (GlobalVariable& variable : program_.globals()) {
      if (!isVariable(variable)) continue;
      if (variable.isThreadLocal()) {
        threadLocals.push_back(&variable);
      } else {
        addVariable(variable);
      }
    }
    // Those that lead nowhere are listed too, or they would be taken for a library's.
    SmallVector<GlobalObject*> code;
    for (GlobalObject& object : program_.global_objects()) {
      if (isCode(object) && (leading_.contains(&object) || mayBePointedAt(object)))
        code.push_back(&object);
    }
    for (GlobalObject* object : code) addCode(*object);
    SmallVector<Constant*> names;
    for (const auto& [library, symbols] : nativeSymbols) {
      const SmallVector<Constant*> named = namedAmong(symbols);
      names.append({builder_.CreateGlobalString(library, "", 0, &program_), table(named),
                    builder_.getInt64(named.size())});
    }
    static_assert(sizeof(detail::Global) == kFields * sizeof(void*));
    return table({table(fields_), builder_.getInt64(fields_.size() / kFields), table(names),
                  builder_.getInt64(nativeSymbols.size()), defineLister(threadLocals),
                  builder_.getInt64(threadLocals.size()),
                  builder_.getInt64(searchesLibraries ? 1 : 0)});
  }

  SmallVector<GlobalVariable*> toPad;
  SetVector<Function*> gradientTakers;

 private:
  using Kind = detail::Global::Kind;
  static constexpr std::size_t kFields = 6;

  Constant* table(ArrayRef<Constant*> words) {
    if (words.empty()) return null();
    return addConstant(program_, ConstantStruct::getAnon(words), "revenant.variables");
  }

  Constant* word(Kind kind) { return builder_.getInt64(static_cast<std::uint64_t>(kind)); }
  Constant* null() { return Constant::getNullValue(builder_.getPtrTy()); }
  Constant* addressOf(GlobalObject& object) { return object.isThreadLocal() ? null() : &object; }

  Constant* sizeOf(const GlobalObject& object) {
    return builder_.getInt64(
        isa<Function>(object) ? 1
                              : program_.getDataLayout().getTypeAllocSize(object.getValueType()));
  }

  SmallVector<Constant*> namedAmong(const StringSet<>& symbols) {
    SmallVector<Constant*> named;
    for (GlobalObject* object : leading_) {
      // A replaced operator new is named by all C++ code.
      if (!object->isDeclarationForLinker() && !object->hasLocalLinkage() &&
          symbols.contains(object->getName()) && !isInStandardLibraries(object->getName())) {
        named.push_back(addressOf(*object));
      }
    }
    return named;
  }

  void addVariable(GlobalVariable& variable) {
    const bool isPadded = needsPadding(variable);
    fields_.append({&variable, sizeOf(variable),
                    builder_.getInt64(isPadded ? detail::kVariablePadding : 0), null(),
                    builder_.getInt64(0), word(Kind::Variable)});
    if (isPadded) toPad.push_back(&variable);
  }

  void addCode(GlobalObject& object) {
    SetVector<GlobalValue*> used;
    if (leading_.contains(&object)) addReferences(object, used);
    SmallVector<Constant*> references;
    for (GlobalValue* each : used) {
      auto* target = cast<GlobalObject>(each);
      if (leading_.contains(target)) references.push_back(addressOf(*target));
    }
    const bool takesGradient = gradientTakers.contains(dyn_cast<Function>(&object));
    fields_.append({&object, sizeOf(object), builder_.getInt64(0), table(references),
                    builder_.getInt64(references.size()),
                    word(takesGradient ? Kind::GradientTaker : Kind::Code)});
  }

  Function* defineLister(ArrayRef<GlobalVariable*> threadLocals) {
    Function* lister =
        Function::Create(FunctionType::get(builder_.getVoidTy(), builder_.getPtrTy(), false),
                         GlobalValue::InternalLinkage, "revenant.thread_locals", program_);
    IRBuilder<> builder(BasicBlock::Create(program_.getContext(), "", lister));
    SmallVector<Value*> words;
    for (GlobalVariable* variable : threadLocals) {
      words.append({builder.CreateThreadLocalAddress(variable), sizeOf(*variable)});
      toPad.push_back(variable);
    }
    storeWords(builder, lister->getArg(0), words);
    builder.CreateRetVoid();
    return lister;
  }

  Module& program_;
  IRBuilder<> builder_;
  SetVector<GlobalObject*> leading_;
  SmallVector<Constant*> fields_;
};

}  // namespace

void reportGlobals(Module& program, const NativeSymbols& nativeSymbols, bool searchesLibraries) {
  Table tables(program);
  Constant* table = tables.build(nativeSymbols, searchesLibraries);
  for (GlobalVariable* variable : tables.toPad) pad(*variable);
  for (Function* function : tables.gradientTakers) {
    IRBuilder<> builder(&*function->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    callRuntime(builder, "revenant_enters_gradient_taker", {});
  }
  runAtLoadAndUnload(program, "revenant.bounds", [&](IRBuilderBase& builder, bool isLoad) {
    callRuntime(builder, isLoad ? "revenant_add_globals" : "revenant_remove_globals", {table});
  });
}

}  // namespace revenant::transform
