#include "emit/emit.hpp"

#include <llvm/Transforms/Utils/ModuleUtils.h>

#include "bitcode/embedded.hpp"
#include "emit/calls.hpp"
#include "emit/forward.hpp"
#include "emit/lifetimes.hpp"
#include "emit/reverse.hpp"
#include "emit/tangent.hpp"
#include "emit/touches.hpp"
#include "emit/twin_table.hpp"
#include "explain/tools.hpp"

namespace revenant::transform {

namespace {

constexpr StringLiteral kTwinsOfEntry = "revenant.twins";

void defineTwin(const TwinTable::Request& request, TwinTable& table, const PlanOptions& options,
                Tools& tools, Diagnostics& diagnostics) {
  Twin twin(*request.instance, table.twinOf(*request.instance, request.kind), request.kind);
  CallBuffers buffers;
  if (request.kind == TwinKind::Advance) {
    reportTouches(twin);
  } else if (request.instance->hasDerivatives) {
    if (request.instance->isBlockCode && !twin.isTangent) reportTouches(twin);
    Plan plan = makePlan(twin, options, diagnostics);
    if (twin.isTangent) {
      buffers = emitTangent(twin, plan, options.plainest);
    } else {
      tools.afterPlanning(twin, plan);
      emitReverse(twin, plan, table);
      emitForward(twin, plan, table);
      twin.live = liveBlocks(*twin.function, request.instance->mayBeCaught);
      removeMarks(table.reverseOf(*request.instance));
    }
  }
  if (!twin.isTangent) tools.afterEmitting(twin);
  reportSlots(twin);
  redirectCalls(twin, buffers, table, diagnostics);
  removeMarks(*twin.function);
}

void answerEntries(Module& program, const Prepared& prepared, const Analysis& analysis,
                   TwinTable& table) {
  Constant* null = Constant::getNullValue(PointerType::getUnqual(program.getContext()));
  for (const Entry& entry : prepared.entries) {
    const Instance& root = *analysis.roots.lookup(entry.body);
    const bool isTangent = entry.mode == Mode::Tangent;
    Constant* twins = ConstantStruct::getAnon(
        {&table.twinOf(root, isTangent ? TwinKind::Tangent : TwinKind::Forward),
         isTangent ? null : &table.reverseOf(root)});
    replaceAndErase(*entry.request, addConstant(program, twins, kTwinsOfEntry));
  }
  // What is left is the header's test of whether the plugin ran.
  if (Function* request = program.getFunction("revenant_twins_of")) {
    request->replaceAllUsesWith(
        addConstant(program, ConstantInt::getTrue(program.getContext()), "revenant.ran"));
  }
}

Constant* listExports(Module& program, const Prepared& prepared, const Analysis& analysis,
                      TwinTable& table) {
  SmallVector<Constant*> fields;
  static_assert(sizeof(detail::ExportedFunction) == 4 * sizeof(void*));
  for (const Export& exported : prepared.exports) {
    const Instance& root = *analysis.roots.lookup(exported.wrapper);
    fields.push_back(exported.original);
    for (const TwinKind kind : {TwinKind::Forward, TwinKind::Tangent, TwinKind::Advance}) {
      fields.push_back(&table.twinOf(root, kind));
    }
  }
  auto* type = ArrayType::get(PointerType::getUnqual(program.getContext()), fields.size());
  return addConstant(program, ConstantArray::get(type, fields), "revenant.exports");
}

void registerModule(Module& program, Constant* exports, std::size_t exportCount, bool usesFloats,
                    Diagnostics& diagnostics) {
  IRBuilder<> builder(program.getContext());
  const auto [sites, siteCount] = diagnostics.finishSites();
  Constant* module = addConstant(
      program,
      ConstantStruct::getAnon({sites, builder.getInt64(siteCount), exports,
                               builder.getInt64(exportCount), builder.getInt1(usesFloats)}),
      "revenant.module");
  runAtLoadAndUnload(program, "revenant.registration", [&](IRBuilderBase& at, bool isLoad) {
    callSupport(at, isLoad ? "revenant_register_module" : "revenant_unregister_module", {module});
  });
}

PlaneSet planesCarryingMisaligned(const Prepared& prepared, const Analysis& analysis) {
  if (prepared.open) return kAllPlanes;  // Another module may have put one there.
  return analysis.mayMisalign ? prepared.byteViews.read | prepared.byteViews.written : 0;
}

}  // namespace

Constant* addConstant(Module& program, Constant* contents, const Twine& name) {
  return new GlobalVariable(program, contents->getType(), true, GlobalValue::InternalLinkage,
                            contents, name);
}

SetVector<Constant*> twinsOfEntries(Module& program) {
  SetVector<Constant*> found;
  for (GlobalVariable& global : program.globals()) {
    if (global.getName().starts_with(kTwinsOfEntry)) found.insert(&global);
  }
  return found;
}

void runAtLoadAndUnload(Module& program, const Twine& name,
                        function_ref<void(IRBuilderBase&, bool isLoad)> emitBody) {
  const auto define = [&](bool isLoad) {
    IRBuilder<> builder(program.getContext());
    Function* function = Function::Create(FunctionType::get(builder.getVoidTy(), false),
                                          GlobalValue::InternalLinkage, name, program);
    builder.SetInsertPoint(BasicBlock::Create(program.getContext(), "", function));
    emitBody(builder, isLoad);
    builder.CreateRetVoid();
    return function;
  };
  // Before any of the user's constructors, which may take gradients, and after their destructors.
  appendToGlobalCtors(program, define(true), 1);
  appendToGlobalDtors(program, define(false), 1);
}

void emit(Module& program, const Prepared& prepared, const Analysis& analysis, bool plainest,
          Diagnostics& diagnostics) {
  Tools tools(analysis);
  TwinTable table;
  answerEntries(program, prepared, analysis, table);
  Constant* exports = listExports(program, prepared, analysis, table);
  const PlanOptions options{plainest || analysis.indexesLeaveBlocks, analysis.mayMisalign,
                            planesCarryingMisaligned(prepared, analysis), prepared.exposedGlobals,
                            prepared.sharedMemory};
  while (const std::optional<TwinTable::Request> request = table.nextUndefined()) {
    defineTwin(*request, table, options, tools, diagnostics);
  }
  tools.finish();
  for (Function* copy : prepared.copies) removeMarks(*copy);
  registerModule(program, exports, prepared.exports.size(), analysis.usesFloats, diagnostics);
}

}  // namespace revenant::transform
