#include "prepare/prepare.hpp"

#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "bitcode/embedded.hpp"
#include "prepare/binary_data.hpp"
#include "prepare/bisections.hpp"
#include "prepare/bit_keys.hpp"
#include "prepare/call_targets.hpp"
#include "prepare/calls.hpp"
#include "prepare/cancellations.hpp"
#include "prepare/clamp_forms.hpp"
#include "prepare/clocks.hpp"
#include "prepare/convergence.hpp"
#include "prepare/cut_steps.hpp"
#include "prepare/drives.hpp"
#include "prepare/eigen_rotations.hpp"
#include "prepare/eigen_solvers.hpp"
#include "prepare/equality_tests.hpp"
#include "prepare/equivalences.hpp"
#include "prepare/extremes.hpp"
#include "prepare/fine_roundings.hpp"
#include "prepare/forms.hpp"
#include "prepare/gathered_marks.hpp"
#include "prepare/hidden_kinks.hpp"
#include "prepare/hidden_searches.hpp"
#include "prepare/joins.hpp"
#include "prepare/keys.hpp"
#include "prepare/kinks.hpp"
#include "prepare/library_shortcuts.hpp"
#include "prepare/library_threads.hpp"
#include "prepare/link_line.hpp"
#include "prepare/mpi_calls.hpp"
#include "prepare/patterns.hpp"
#include "prepare/replays.hpp"
#include "prepare/retyping.hpp"
#include "prepare/rotations.hpp"
#include "prepare/rule_checks.hpp"
#include "prepare/searches.hpp"
#include "prepare/self_pairs.hpp"
#include "prepare/shortcuts.hpp"
#include "prepare/simplify.hpp"
#include "prepare/spared_loops.hpp"
#include "prepare/step_sizes.hpp"
#include "prepare/strays.hpp"
#include "prepare/strict_math.hpp"
#include "prepare/tallies.hpp"
#include "prepare/text.hpp"
#include "prepare/threads.hpp"
#include "prepare/vector_idioms.hpp"
#include "prepare/workspace.hpp"
#include "prepare/zero_forms.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

bool uses(const Module& module, StringRef name) {
  const Function* function = module.getFunction(name);
  return function != nullptr && !function->use_empty();
}

std::vector<Entry> findEntries(Module& program) {
  std::vector<Entry> entries;
  Function* request = program.getFunction("revenant_twins_of");
  if (request == nullptr) return entries;
  for (User* user : request->users()) {
    auto* call = dyn_cast<CallBase>(user);
    if (call == nullptr) continue;
    const auto mode = static_cast<Mode>(cast<ConstantInt>(call->getArgOperand(2))->getZExtValue());
    entries.push_back({call, cast<Function>(call->getArgOperand(0)), mode});
  }
  return entries;
}

// Where `f` is a function, the body calls it through a pointer. Seeing which functions it is given
// makes those calls as certain as direct ones.
void resolveCallable(Workspace& workspace, Function& body, ArrayRef<Entry> entries) {
  SetVector<Function*> given;
  bool complete = true;
  for (const Entry& entry : entries) {
    if (entry.body == &body) complete &= traceFunctions(entry.request->getArgOperand(1), given);
  }
  for (CallBase* call : all<CallBase>(body)) {
    if (!call->isIndirectCall()) continue;
    SmallVector<Function*> targets;
    for (Function* function : given) {
      if (function->getFunctionType() != call->getFunctionType()) continue;
      targets.push_back(cast<Function>(&workspace.standIn(*function)));
    }
    if (targets.size() > 1) call->setIsNoInline();  // One huge body compiles slowly.
    if (complete && !targets.empty() && targets.size() == given.size()) {
      Function* last = targets.pop_back_val();
      CallLowering::promote(*call, targets, false);
      call->setCalledOperand(last);
      call->removeFnAttr(kGuessedAttribute);
    } else {
      CallLowering::promote(*call, targets, false);
    }
  }
}

// A copy that only calls `original`, and keeps its signature whatever becomes of the callee's.
Function& addWrapper(Workspace& workspace, Function& original) {
  Function& wrapper =
      workspace.addFunction(original.getFunctionType(), original.getName() + ".exported", original);
  const AttributeList attributes =
      original.getAttributes().removeFnAttributes(original.getContext());
  wrapper.setAttributes(attributes.addFnAttributes(
      original.getContext(),
      AttrBuilder(original.getContext(), wrapper.getAttributes().getFnAttrs())));
  wrapper.setCallingConv(original.getCallingConv());
  wrapper.setLinkage(GlobalValue::ExternalLinkage);
  IRBuilder<> builder(BasicBlock::Create(original.getContext(), "", &wrapper));
  CallInst* call = builder.CreateCall(cast<Function>(&workspace.standIn(original)),
                                      SmallVector<Value*>(make_pointer_range(wrapper.args())));
  call->setAttributes(attributes);
  call->setCallingConv(original.getCallingConv());
  call->setIsNoInline();
  builder.CreateRet(call->getType()->isVoidTy() ? nullptr : call);
  return wrapper;
}

// Coroutines are split while they are simplified, which leaves new calls through pointers.
void lowerResumes(Module& workspace) {
  SmallVector<Function*> parts;
  for (Function& function : workspace) {
    if (function.isDeclaration()) continue;
    function.addFnAttr("revenant-copy");
    if (function.hasAddressTaken()) parts.push_back(&function);
  }
  if (parts.empty()) return;
  for (Function& function : workspace) {
    for (CallBase* call : all<CallBase>(function)) {
      if (auto* plain = dyn_cast<CallInst>(call)) plain->setTailCallKind(CallInst::TCK_None);
      if (!call->isIndirectCall() || call->getCallingConv() != CallingConv::Fast) continue;
      SmallVector<Function*> targets(parts);
      erase_if(targets,
               [&](Function* part) { return part->getFunctionType() != call->getFunctionType(); });
      CallLowering::promote(*call, targets, true);
    }
  }
}

// Passive functions count too.
bool anyCallsLibrary(ArrayRef<Function*> copies) {
  return any_of(copies, [](Function* copy) {
    return any_of(all<CallBase>(*copy), [](const CallBase* call) {
      const Function* callee = call->getCalledFunction();
      return callee == nullptr || isUnknownLibraryFunction(*callee) ||
             (call->hasFnAttr(kPassiveAttribute) && !call->hasFnAttr(kModelAttribute));
    });
  });
}

// The rest of what native code can name or call back is found at run time, from what it keeps.
std::vector<GlobalVariable*> findExposedGlobals(ArrayRef<Function*> copies) {
  SetVector<GlobalValue*> inCopies;
  for (Function* copy : copies) addReferences(*copy, inCopies);
  std::vector<GlobalVariable*> exposed;
  for (GlobalValue* global : inCopies) {
    auto* variable = dyn_cast<GlobalVariable>(global);
    if (variable != nullptr && mayHoldNumbers(*variable) && !variable->hasLocalLinkage())
      exposed.push_back(variable);
  }
  return exposed;
}

}  // namespace

std::optional<Prepared> prepare(Module& program, Diagnostics& diagnostics) {
  const LinkLine link = readLinkLine();
  requireThreadsIfUsed(program);
  Prepared prepared;
  prepared.entries = findEntries(program);
  prepared.open = link.makesSharedLibrary || link.hasRevenantLibrary || uses(program, "dlsym");
  if (prepared.entries.empty() && !prepared.open) return std::nullopt;
  if (!link.unseenCollectorUser.empty()) {
    program.getContext().emitError(
        "'" + link.unseenCollectorUser +
        "' was not compiled with Revenant and allocates from a static Boehm collector, where its "
        "objects cannot be seen: link the shared collector with -lgc, or compile it with Revenant");
  }

  const Function* free = program.getFunction("free");
  const bool hasOwnFree = link.hasStaticFree || (free != nullptr && !free->isDeclaration());

  const CallTargets targets(program);
  for (Function& function : program) {
    if (prepared.open && !function.isDeclarationForLinker() && !function.isVarArg() &&
        function.getName() != "main" && !function.getName().starts_with("_ZN8revenant") &&
        !function.getName().starts_with("revenant_") &&
        (!function.hasLocalLinkage() || targets.isAddressTaken(function))) {
      prepared.exports.push_back({&function, nullptr});
    }
  }
  linkSupport(program);
  Workspace workspace(program);
  CallLowering calls(workspace, targets, link, prepared.open, diagnostics);
  Strays strays(program, targets);
  LibraryShortcuts shortcuts(workspace);

  for (Entry& entry : prepared.entries) entry.body = &workspace.copyOf(*entry.body);
  for (const Entry& entry : prepared.entries) {
    if (!entry.body->hasLocalLinkage()) continue;
    entry.body->setLinkage(GlobalValue::ExternalLinkage);
    resolveCallable(workspace, *entry.body, prepared.entries);
  }
  for (Export& exported : prepared.exports) {
    exported.wrapper = &addWrapper(workspace, *exported.original);
    calls.lowerCallsIn(*exported.wrapper);
  }
  while (Function* copy = workspace.nextNewCopy()) {
    relaxStrictMath(*copy);
    replaceEigenPacketMath(*copy);
    alignVectorsAsElements(*copy);
    shortcuts.mend(*copy);
    steadyEigenRotations(*copy, workspace);
    markModelsShortcuts(*copy);
    exposeFilters(*copy);
    calls.lowerCallsIn(*copy);
    labelEquivalences(*copy);
    protectDerivatives(*copy);
  }
  if (!uses(workspace.module(), "__errno_location")) {
    for (Function& copy : workspace.module()) ignoreErrno(copy);
  }

  letMpiCallsThrow(workspace.module());
  lowerByValueEarly(workspace.module());
  markRetyping(workspace.module(), prepared);
  simplifyCopies(workspace.module());
  lowerDrives(workspace.module());
  lowerResumes(workspace.module());
  prepared.copies = workspace.mergeBack();
  for (Function* copy : prepared.copies) showEqualities(*copy);
  for (Function* copy : prepared.copies) restateTestsForZero(*copy);
  for (Function* copy : prepared.copies) uncoverKeys(*copy);
  markKeysOfBits(prepared.copies, prepared.byteViews);
  for (Function* copy : prepared.copies) uncoverBisections(*copy);
  markConvergenceTests(prepared.copies);
  uncoverSearches(prepared.copies);
  for (Function* copy : prepared.copies) restateClamps(*copy);
  uncoverKinks(prepared.copies);
  labelSteeringCounts(prepared.copies);
  prepared.retyped = takeRetypedPlaces(prepared.copies);
  const auto wrappers =
      map_to_vector(prepared.exports, [](const Export& each) { return each.wrapper; });
  const DenseSet<Function*> exported(wrappers.begin(), wrappers.end());
  for (Function* copy : prepared.copies) {
    copy->setLinkage(GlobalValue::InternalLinkage);
    addJoins(*copy, exported.contains(copy));
    lowerToPlainForms(*copy);
    markBisections(*copy);
    markSearches(*copy);
    restateRests(*copy);
    markEqualityTests(*copy);
    followCutSteps(*copy);
    markRotations(*copy);
    markCancellations(*copy);
  }
  markSelfPairs(prepared.copies);
  markFineRoundings(prepared.copies);
  markStepSizes(prepared.copies);
  const auto bodies = map_to_vector(prepared.entries, [](const Entry& each) { return each.body; });
  reconcileKinks(prepared.copies, to_vector(concat<Function* const>(bodies, wrappers)));
  for (Function* copy : prepared.copies) {
    reconcileExtremes(*copy);
    gatherMarks(*copy);
    spareLoops(*copy);
    sealShortcuts(*copy);
    if (prepared.byteViews.written != 0) recomputeScannedIntegers(*copy, prepared.retyped);
  }
  if (hasOwnFree && !link.staticUserOfFree.empty() && anyCallsLibrary(prepared.copies)) {
    program.getContext().emitError(
        "'" + link.staticUserOfFree +
        "' was not compiled with Revenant and is linked with a static malloc, where the blocks "
        "that it frees cannot be seen: link the allocator as a shared library, or compile it with "
        "Revenant");
  }
  const bool hasRanks = anyCommunicates(prepared.copies);
  watchText(prepared.copies, hasRanks || prepared.open, diagnostics);
  watchBinaryData(program, prepared, hasRanks, diagnostics);
  checkRules(program, prepared.copies);
  lowerMpiCalls(program, prepared, targets, diagnostics);
  markThrowingDrives(prepared.copies, bodies);
  strays.watch(prepared.copies, diagnostics);
  prepared.mayMeetLibraries = !link.nativeSymbols.empty() || prepared.open;
  if (prepared.mayMeetLibraries)
    exposeToLibraryThreads(prepared.copies, strays.startsThatCallLibraries());
  prepared.blockCode = allowThreadsWherePossible(prepared.copies, diagnostics);
  // Another module may call an export from a step.
  prepared.stepCode = findStepCode(prepared.copies, wrappers);
  for (Function* copy : prepared.stepCode) prepareForReplays(*copy);
  prepared.stepsCallPassive = uses(program, "revenant_call_is_passive");
  // What one has written in a block then shows as a change.
  if (prepared.stepsCallPassive) {
    constexpr int kLast = 65535;
    appendToGlobalCtors(program, program.getFunction("revenant_call_clears_blocks"), kLast);
  }
  prepared.exposedGlobals = findExposedGlobals(prepared.copies);
  prepared.nativeSymbols = link.nativeSymbols;
  return prepared;
}

}  // namespace revenant::transform
