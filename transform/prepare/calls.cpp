#include "prepare/calls.hpp"

#include <llvm/Transforms/Utils/CallPromotionUtils.h>
#include <sys/mman.h>

#include "bitcode/embedded.hpp"
#include "prepare/eigen_products.hpp"
#include "prepare/reduced_measures.hpp"
#include "prepare/signals.hpp"
#include "prepare/variadics.hpp"
#include "prepare/vector_idioms.hpp"
#include "prepare/writes.hpp"
#include "rules/derivatives.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// With more targets than this, call sites share one function that tests for them all.
constexpr std::size_t kMostInlineTargets = 6;

void addAttribute(CallBase& call, StringRef name, StringRef value = "") {
  call.addFnAttr(Attribute::get(call.getContext(), name, value));
}

// Without errno, a call of `exp` is an intrinsic even where the program has replaced libm's. The
// others, such as `sqrt`, become instructions whatever the program defines.
Function* ownMathFunction(Module& program, const Function& callee) {
  if (!callee.isIntrinsic()) return nullptr;
  const StringRef name = Intrinsic::getBaseName(callee.getIntrinsicID()).split('.').second;
  if (!is_contained({"exp", "exp2", "exp10", "log", "log2", "log10", "pow", "sin", "cos", "tan",
                     "asin", "acos", "atan", "sinh", "cosh", "tanh"},
                    name))
    return nullptr;
  Function* own = program.getFunction((name + libmSuffix(*callee.getReturnType())).str());
  const bool replaces = own != nullptr && !own->isDeclarationForLinker() &&
                        own->getFunctionType() == callee.getFunctionType();
  return replaces ? own : nullptr;
}

// _FORTIFY_SOURCE turns NAME into __NAME_chk, which is also given the size of the target.
Function* uncheckedModel(Module& program, const CallBase& call, StringRef name) {
  if (!name.consume_front("__") || !name.consume_back("_chk")) return nullptr;
  Function* model = modelOf(program, name);
  return model != nullptr && model->arg_size() + 1 == call.arg_size() ? model : nullptr;
}

}  // namespace

CallLowering::CallLowering(Workspace& workspace, const CallTargets& targets, const LinkLine& link,
                           bool open, Diagnostics& diagnostics)
    : workspace_(workspace),
      targets_(targets),
      link_(link),
      open_(open),
      rules_(workspace),
      eigenSolvers_(workspace.program()),
      regions_(workspace, targets, rules_, open, diagnostics) {}

void CallLowering::lowerCallsIn(Function& copy) {
  for (CallBase* call : all<CallBase>(copy)) lower(*call);
}

void CallLowering::lower(CallBase& call) {
  if (lowerVectorCall(call) || lowerVariadicIntrinsic(call) || call.isInlineAsm()) return;
  // Splitting the coroutine will turn this operand into a call.
  if (call.getCalledOperand()->getName().starts_with("llvm.coro.await.suspend")) {
    GlobalValue* wrapper = workspace_.originalOf(*cast<Function>(call.getArgOperand(2)));
    return call.setArgOperand(2, &workspace_.copyOf(*cast<Function>(wrapper)));
  }
  auto* callee = dyn_cast<Function>(call.getCalledOperand());
  if (callee == nullptr) return lowerIndirect(call);
  // C may call a function through a declaration that has no prototype.
  if (callee->getFunctionType() != call.getFunctionType() && isLegalToPromote(call, callee)) {
    return lowerDirect(promoteCall(call, callee), *callee);
  }
  if (callee->getFunctionType() == call.getFunctionType()) lowerDirect(call, *callee);
}

void CallLowering::lowerDirect(CallBase& call, Function& callee) {
  if (auto* chooser = dyn_cast_or_null<GlobalIFunc>(workspace_.originalOf(callee)))
    return lowerVersioned(call, *chooser);
  if (Function* own = ownMathFunction(workspace_.program(), callee)) {
    call.setCalledFunction(cast<Function>(&workspace_.standIn(*own)));
    return lower(call);
  }
  auto* original = dyn_cast_or_null<Function>(workspace_.originalOf(callee));
  const StringRef name = callee.getName();
  if (is_contained({"fesetround", "fesetenv", "feupdateenv", "fesetmode", "llvm.x86.sse.ldmxcsr",
                    "llvm.set.rounding"},
                   name))
    refuseOtherRounding(call);
  if (original == nullptr || callee.isIntrinsic() || call.hasFnAttr(kModelAttribute)) return;
  if (original->isDeclarationForLinker() && refuseUnsupported(call, name)) return;
  if (is_contained({Effect::Operates, Effect::Active}, effectOf(call).kind) || isSampleMark(call))
    return;
  if (isNamed(&callee, "revenant_drive")) {
    GlobalValue* step = workspace_.originalOf(*cast<Function>(call.getArgOperand(2)));
    Function& copy = workspace_.copyOf(*cast<Function>(step));
    copy.setLinkage(GlobalValue::ExternalLinkage);  // So that it keeps its signature.
    return call.setArgOperand(2, &copy);
  }
  if (name == "__kmpc_fork_call") return lower(regions_.serialise(call));
  if (original->isDeclaration() && is_contained({"mmap", "mmap64"}, name))
    divertMappingInPlace(call);
  if (Function* model = uncheckedModel(workspace_.program(), call, name)) {
    CallInst& checked = asPlainCall(call);
    CallBase* plain = callLike(checked, &workspace_.copyOf(*model),
                               SmallVector<Value*>(drop_end(checked.args())));
    return replaceAndErase(checked, plain);
  }

  original = &rules_.redirect(call, *original);
  // A routine that a model is given has effects of its own; a comparison only has a result.
  const bool isRoutine = call.hasFnAttr(kGuessedAttribute) && call.getType()->isVoidTy();
  const bool inModel = call.getFunction()->hasFnAttribute("revenant-support") && !isRoutine;
  if (rules_.isPassive(*original) || (inModel && original->isDeclaration())) {
    if (inModel) addAttribute(call, kModelAttribute);
    StringRef modelled = call.getFunction()->getName();
    if (name == "revenant_mark_consumed" && modelled.consume_front("revenant_model_"))
      addAttribute(call, kCauseAttribute, modelled.split('.').first);
    return addAttribute(call, kPassiveAttribute);
  }
  if (lowerEigenProduct(call, *original, workspace_)) return;
  original = &eigenSolvers_.redirect(*original);
  markPrintedInteger(call);
  if (original->isDeclarationForLinker()) {
    Function* model = modelOf(workspace_.program(), name);
    if (model != nullptr && model->getFunctionType() == call.getFunctionType()) original = model;
  }
  // The table knows a library function better than the inline body that its header may offer.
  const Effect effect = effectOf(call);
  const bool described = original->hasAvailableExternallyLinkage() &&
                         effect.kind != Effect::Unknown && effect.kind != Effect::Retains;
  if (Workspace::canCopy(*original) && !described && effect.stream == Effect::Stream::None) {
    Function& copy = workspace_.copyOf(*original);
    CallBase& redirected = original->isVarArg() ? passVariadicArguments(call, copy) : call;
    redirected.setCalledFunction(&copy);
    redirected.removeFnAttr(Attribute::Builtin);
    redirected.removeFnAttr(Attribute::Memory);
  } else if (effect.kind == Effect::Unknown) {
    call.addFnAttr(Attribute::NoMerge);  // Each keeps its own line.
    if (original->isDeclaration() &&
        (link_.makesSharedLibrary || link_.functionsWithTwins.contains(name))) {
      addAttribute(call, kGuessedAttribute);
      tryOtherModules(call);
    }
  }
}

// The function's own address is only that of a stub.
void CallLowering::lowerVersioned(CallBase& call, GlobalIFunc& chooser) {
  CallInst* version = IRBuilder<>(&call).CreateCall(
      cast<Function>(&workspace_.standIn(*chooser.getResolverFunction())));
  version->setDoesNotAccessMemory();
  version->setDoesNotThrow();
  for (const StringRef name : {kPassiveAttribute, kModelAttribute}) addAttribute(*version, name);
  call.setCalledOperand(version);
  lowerIndirect(call);
}

SmallVector<CallBase*> CallLowering::promote(CallBase& call, ArrayRef<Function*> targets,
                                             bool guessed) {
  SmallVector<CallBase*> direct;
  for (Function* target : targets) {
    direct.push_back(&promoteCallWithIfThenElse(call, target));
    if (guessed) addAttribute(*direct.back(), kGuessedAttribute);
  }
  addAttribute(call, kGuessedAttribute);
  return direct;
}

void CallLowering::guess(CallBase& call, ArrayRef<Function*> targets) {
  const auto standIns = map_to_vector(
      targets, [&](Function* target) { return cast<Function>(&workspace_.standIn(*target)); });
  for (CallBase* direct : promote(call, standIns, true)) lower(*direct);
  if (open_) tryOtherModules(call);
  // The virtual functions of streams, exceptions and memory resources have no bodies here.
  IRBuilder<> builder(&call);
  CallInst* isStandard = builder.CreateCall(&workspace_.support("revenant_is_standard_library"),
                                            {call.getCalledOperand()});
  isStandard->setDoesNotAccessMemory();
  isStandard->addFnAttr(Attribute::WillReturn);
  addAttribute(splitOn(call, isStandard), kPassiveAttribute);
  call.addFnAttr(Attribute::NoMerge);
}

void CallLowering::lowerIndirect(CallBase& call) {
  // Another module may move a function from one field to another.
  const SmallVector<Function*> targets = open_ ? targets_.of(call) : targets_.likeliestOf(call);
  if (targets.size() <= kMostInlineTargets || call.getFunctionType()->isVarArg()) {
    return guess(call, targets);
  }
  SmallVector<Value*> arguments(call.args());
  arguments.push_back(call.getCalledOperand());
  const AttributeList attributes = targets[0]->getAttributes();
  // Calls of one type may still differ in how they pass arguments, so those stay inline.
  if (attributes.hasAttrSomewhere(Attribute::ByVal) || call.hasByValArgument()) {
    return guess(call, targets);
  }
  Function*& dispatcher = dispatchers_[targets];
  if (dispatcher == nullptr) {
    const auto types = map_to_vector(arguments, [](Value* value) { return value->getType(); });
    dispatcher = &workspace_.addFunction(FunctionType::get(call.getType(), types, false),
                                         "revenant.dispatch", *call.getFunction());
    IRBuilder<> builder(BasicBlock::Create(call.getContext(), "", dispatcher));
    SmallVector<Value*> forwarded(make_pointer_range(dispatcher->args()));
    Value* pointer = forwarded.pop_back_val();
    CallInst* inner = builder.CreateCall(call.getFunctionType(), pointer, forwarded);
    for (unsigned k = 0; k < call.arg_size(); ++k) {
      for (const auto kind : {Attribute::ZExt, Attribute::SExt}) {
        if (call.paramHasAttr(k, kind)) inner->addParamAttr(k, kind);
      }
    }
    builder.CreateRet(call.getType()->isVoidTy() ? nullptr : inner);
    guess(*inner, targets);
  }
  CallBase* replacement = callLike(call, dispatcher, arguments);
  if (call.doesNotThrow()) replacement->setDoesNotThrow();
  replaceAndErase(call, replacement);
}

void CallLowering::tryOtherModules(CallBase& call) {
  if (call.getFunctionType()->isVarArg()) return;
  IRBuilder<> builder(&call);
  Value* twins =
      builder.CreateCall(&workspace_.support("revenant_find_exported"), {call.getCalledOperand()});
  CallBase& foreign = splitOn(call, builder.CreateIsNotNull(twins));
  foreign.setCalledOperand(twins);
  foreign.removeFnAttr(Attribute::Memory);
  foreign.addFnAttr(Attribute::NoMerge);
  addAttribute(foreign, kForeignAttribute);
}

void CallLowering::divertMappingInPlace(CallBase& mapping) {
  constexpr unsigned kInPlace = MAP_FIXED | MAP_ANONYMOUS | MAP_PRIVATE;
  IRBuilder<> builder(&mapping);
  Value* isInPlace = builder.CreateICmpEQ(builder.CreateAnd(mapping.getArgOperand(3), kInPlace),
                                          builder.getInt32(kInPlace));
  if (isInPlace == builder.getFalse()) return;
  splitOn(mapping, isInPlace)
      .setCalledFunction(&workspace_.copyOf(*modelOf(workspace_.program(), "mmap_in_place")));
}

// Twins move arithmetic across such a call, and compute it again in reverse.
void CallLowering::refuseOtherRounding(CallBase& setter) {
  if (isa<InvokeInst>(setter)) splitNormalEdges(*setter.getFunction());
  Instruction* after = placeAfter(setter);
  IRBuilder<> builder(after);
  builder.SetCurrentDebugLocation(setter.getDebugLoc());
  markRefused(workspace_, *after,
              builder.CreateCall(&workspace_.support("revenant_call_rounds_otherwise")),
              {"a change of the rounding mode", "derivatives are taken in one mode throughout",
               "set it before the gradient; or move the change, the arithmetic that needs it and "
               "the change back into one function declared with REVENANT_PASSIVE"});
}

void markRefused(Workspace& workspace, Instruction& before, Value* condition,
                 const Refusal& refusal) {
  CallInst* mark =
      IRBuilder<>(&before).CreateCall(&workspace.support("revenant_mark_refused"), {condition});
  mark->addParamAttr(0, Attribute::ZExt);
  describeRefusal(*mark, refusal);
}

void describeRefusal(CallBase& mark, const Refusal& refusal) {
  mark.addFnAttr(Attribute::NoMerge);
  addAttribute(mark, kCauseAttribute,
               refusal.subject + '\n' + refusal.cause + '\n' + refusal.wayOut);
}

Refusal refusalOf(const CallBase& mark) {
  if (!mark.hasFnAttr(kCauseAttribute)) {
    return {"a library call", "there is no memory for the work space that it needs", "free some"};
  }
  SmallVector<StringRef> lines;
  mark.getFnAttr(kCauseAttribute).getValueAsString().split(lines, '\n');
  return {lines[0].str(), lines[1].str(), lines[2].str()};
}

bool CallLowering::refuseUnsupported(CallBase& call, StringRef name) {
  IRBuilder<> builder(&call);
  if (name == "revenant_twins_of") {
    markRefused(workspace_, call, builder.getTrue(),
                {"a nested call to Revenant", "nested differentiation is not supported",
                 "take the inner derivative outside the differentiated function"});
    // The runtime throws before it reads the twins.
    replaceAndErase(asPlainCall(call),
                    newSlot(*call.getFunction(), ArrayType::get(builder.getPtrTy(), 2)));
    return true;
  }
  if (name.starts_with("__kmpc_omp_task_alloc") || name == "__kmpc_fork_teams" ||
      name.starts_with("__tgt_")) {
    markRefused(workspace_, call, builder.getTrue(),
                {"an OpenMP task, team or target region", "the OpenMP library runs its code",
                 "use a parallel loop or sections, or build without -fopenmp"});
  } else if (name.starts_with("_ZNSt18condition_variable10notify_") ||
             name.contains("_M_futex_notify_all") ||
             is_contained({"pthread_cond_signal", "pthread_cond_broadcast", "sem_post"}, name)) {
    markRefused(
        workspace_, call, builder.getTrue(),
        {"the call to '" + sourceName(name) + "'",
         "it wakes a thread that Revenant did not start, which may use data that depends on the "
         "inputs",
         std::string(kUseParallelFor) +
             "; if that thread uses none, wake it from a function declared with REVENANT_PASSIVE"});
  } else if (name == "fork") {
    markRefused(
        workspace_, call, builder.getTrue(),
        {"the call to 'fork'", "the new process can reach data that depends on the inputs",
         "use MPI; if it uses none, start it from a function declared with REVENANT_PASSIVE"});
  } else if (is_contained(
                 {"raise", "kill", "pthread_kill", "tgkill", "sigqueue", "sigsuspend", "pause"},
                 name) &&
             any_of(workspace_.program(), setsSignalHandler)) {
    markRefused(workspace_, call, builder.getTrue(),
                {"the call to '" + name.str() + "'",
                 "a signal's handler may use data that depends on the inputs",
                 "if it uses none, make the call from a function declared with REVENANT_PASSIVE"});
  } else if (name == "swapcontext" || name == "setcontext") {
    markRefused(workspace_, call, builder.getTrue(),
                {"the call to '" + name.str() + "'", "it leaves functions without returning",
                 "use C++20 coroutines"});
  } else if (is_contained({"GC_finalized_malloc", "GC_malloc_many", "GC_generic_malloc_many",
                           "GC_debug_realloc", "GC_debug_realloc_replacement"},
                          name)) {
    markRefused(workspace_, call, builder.getTrue(),
                {"the call to '" + name.str() + "'", "the bounds of its objects are not known",
                 "use GC_MALLOC and GC_register_finalizer, and GC_REALLOC without GC_DEBUG"});
  } else if (isa<CallInst>(call) && (call.hasFnAttr(Attribute::ReturnsTwice) ||
                                     is_contained({"setjmp", "sigsetjmp"}, name.ltrim('_')))) {
    call.addFnAttr(Attribute::ReturnsTwice);  // With -fno-builtin, clang does not know it.
    builder.SetInsertPoint(call.getNextNode());
    markRefused(workspace_, *builder.GetInsertPoint(), builder.CreateIsNotNull(&call),
                {"a longjmp to this '" + name.ltrim('_').str() + "'",
                 "it leaves functions without returning", "return an error code, or throw"});
  }
  return false;
}

}  // namespace revenant::transform
