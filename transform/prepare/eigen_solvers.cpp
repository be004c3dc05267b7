#include "prepare/eigen_solvers.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/Support/Regex.h>

#include <set>

#include "bitcode/eigen_layout.hpp"
#include "bitcode/embedded.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

using detail::EigenLayout;

constexpr unsigned kComputeEigenvectors = 0x80;

// Those of the matrix types in a row that start the template arguments after `owner`.
SmallVector<EigenLayout> layoutsIn(StringRef symbol, StringRef owner) {
  static const Regex matrix(
      "^[<, ]+Eigen::Matrix<(std::complex<)?(float|double|long double)>?, "
      "(-?[0-9]+), (-?[0-9]+), ([0-9]+), (-?[0-9]+), (-?[0-9]+)>");
  const std::string name = demangle(symbol);
  SmallVector<EigenLayout> layouts;
  SmallVector<StringRef> groups;
  for (StringRef rest = StringRef(name).split(owner).second; matrix.match(rest, &groups);
       rest = rest.drop_front(groups[0].size())) {
    const auto number = [&](unsigned k) { return std::stoll(groups[k].str()); };
    const int bytes = StringSwitch<int>(groups[2]).Case("float", 4).Case("double", 8).Default(16);
    layouts.push_back({bytes, groups[1].empty() ? 1 : 2, number(3), number(4), number(5) % 2,
                       number(6), number(7)});
  }
  return layouts;
}

Constant* constantOf(ArrayRef<EigenLayout> layouts, Module& program) {
  const ArrayRef words(reinterpret_cast<const std::uint64_t*>(layouts.data()),
                       layouts.size() * sizeof(EigenLayout) / sizeof(std::uint64_t));
  Constant* array = ConstantDataArray::get(program.getContext(), words);
  return new GlobalVariable(program, array->getType(), true, GlobalValue::InternalLinkage, array,
                            "revenant.layouts");
}

Function& cloneOf(Function& original, ValueToValueMapTy& map) {
  Function& clone = *CloneFunction(&original, map);
  clone.setName("revenant.solving." + original.getName());
  clone.setLinkage(GlobalValue::InternalLinkage);
  clone.setComdat(nullptr);
  promoteSlots(clone);
  splitNormalEdges(clone);
  return clone;
}

Function& cloneOf(Function& original) {
  ValueToValueMapTy map;
  return cloneOf(original, map);
}

CallBase* firstCallOf(Function& function, StringRef part) {
  const SmallVector<CallBase*> calls = callsNaming(function, part);
  return calls.empty() ? nullptr : calls.front();
}

// Under other names, the functions along this chain of calls have no shortcuts to refuse.
void unwatch(Function& caller, ArrayRef<StringRef> chain) {
  if (chain.empty()) return;
  for (CallBase* call : callsNaming(caller, chain.front())) {
    call->setCalledFunction(&cloneOf(*call->getCalledFunction()));
    unwatch(*call->getCalledFunction(), chain.drop_front());
  }
}

void makePlain(CallBase& call) {
  for (const StringRef name : {kPassiveAttribute, kModelAttribute})
    call.addFnAttr(Attribute::get(call.getContext(), name));
}

// The offsets of the members that a method names.
std::set<std::int64_t> membersOf(Function& method) {
  std::set<std::int64_t> offsets;
  for (const User* user : method.getArg(0)->users()) {
    APInt offset(64, 0);
    const auto* member = dyn_cast<GEPOperator>(user);
    if (member != nullptr && member->accumulateConstantOffset(method.getDataLayout(), offset))
      offsets.insert(offset.getSExtValue());
  }
  return offsets;
}

}  // namespace

Function& EigenSolvers::redirect(Function& original) {
  static const std::pair<Regex, Function* (EigenSolvers::*)(Function&)> kinds[] = {
      {Regex("^_ZN5Eigen22SelfAdjointEigenSolverI.*E(7computeI|22computeFromTridiagonalE)"),
       &EigenSolvers::selfAdjoint},
      {Regex("^_ZN5Eigen8internal30direct_selfadjoint_eigenvaluesI.*Li[23]ELb0EE3runE"),
       &EigenSolvers::direct},
      {Regex("^_ZN5Eigen(9Real|12Complex)SchurI.*E7computeI"), &EigenSolvers::schur},
      {Regex("^_ZN5Eigen(9Jacobi|6BDC)SVDI.*E7computeERK.*j(\\.[0-9]+)?$"), &EigenSolvers::svd},
      {Regex("^_ZN5Eigen6RealQZI.*E7computeERK"), &EigenSolvers::qz}};
  if (!original.getName().starts_with("_ZN5Eigen") || original.isDeclaration()) return original;
  const auto [known, isNew] = replacements_.try_emplace(&original);
  for (const auto& [pattern, replace] : kinds) {
    if (isNew && pattern.match(original.getName())) known->second = (this->*replace)(original);
  }
  return known->second != nullptr ? *known->second : original;
}

// compute(matrix, options) and computeFromTridiagonal(diagonal, subdiagonal, options)
Function* EigenSolvers::selfAdjoint(Function& original) {
  constexpr StringLiteral kIteration = "computeFromTridiagonal_impl";
  Function& clone = cloneOf(original);
  CallBase* iteration = firstCallOf(clone, kIteration);
  if (iteration == nullptr) return nullptr;
  const auto layouts = layoutsIn(calleeName(iteration), kIteration);
  if (layouts.size() != 3) return nullptr;
  CallBase* reduction = firstCallOf(clone, "26tridiagonalization_inplaceI");
  CallBase* first = reduction != nullptr ? reduction : iteration;

  // The slopes need the vectors.
  IRBuilder<> builder(&*clone.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Argument* options = clone.getArg(clone.arg_size() - 1);
  options->replaceAllUsesWith(builder.getInt32(kComputeEigenvectors));
  Value* wantsVectors = builder.CreateIsNotNull(builder.CreateAnd(options, kComputeEigenvectors));

  // The reduction is given the vectors first, and the iteration last.
  const unsigned next = reduction != nullptr ? 1 : 0;
  Value* vectors = first->getArgOperand(reduction != nullptr ? 0 : 4);
  Value* values = first->getArgOperand(next);
  Constant* described = constantOf(layouts, program_);
  builder.SetInsertPoint(first);
  Value* kept = callSupport(builder, "revenant_eigen_selfadjoint_begins",
                            {described, vectors, values, first->getArgOperand(next + 1),
                             builder.getInt1(reduction == nullptr)});
  builder.SetInsertPoint(placeAfter(*iteration));
  callSupport(builder, "revenant_eigen_selfadjoint_ends",
              {described, vectors, values, kept, wantsVectors});
  makePlain(*first);
  makePlain(*iteration);
  return &clone;
}

// run(solver, matrix, options), whose roots and branches have no slopes at a repeated eigenvalue.
Function* EigenSolvers::direct(Function& original) {
  const auto parsed = layoutsIn(original.getName(), "SelfAdjointEigenSolver");
  if (parsed.size() != 1) return nullptr;
  Function& clone = cloneOf(original);
  // The first two are the vectors and the values.
  const std::set<std::int64_t> members = membersOf(clone);
  if (members.size() < 2) return nullptr;
  EigenLayout byColumns = parsed.front();
  byColumns.byRows = 0;
  Constant* described = constantOf({byColumns, byColumns, parsed.front()}, program_);

  clone.dropAllReferences();
  IRBuilder<> builder(BasicBlock::Create(clone.getContext(), "", &clone));
  Value* solver = clone.getArg(0);
  Value* kept =
      callSupport(builder, "revenant_eigen_direct_begins",
                  {described, solver, builder.getInt64(clone.getParamDereferenceableBytes(0)),
                   clone.getArg(1)});
  makePlain(*builder.CreateCall(&original,
                                {solver, clone.getArg(1), builder.getInt32(kComputeEigenvectors)}));
  callSupport(builder, "revenant_eigen_selfadjoint_ends",
              {described, solver,
               builder.CreatePtrAdd(solver, builder.getInt64(*std::next(members.begin()))), kept,
               builder.CreateIsNotNull(builder.CreateAnd(clone.getArg(2), kComputeEigenvectors))});
  builder.CreateRetVoid();
  return &clone;
}

// compute(matrix, computeU). The matrix may be an expression, until the reduction has copied it.
Function* EigenSolvers::schur(Function& original) {
  auto layouts = layoutsIn(original.getName(), "Schur");
  if (layouts.size() != 1) return nullptr;
  layouts.push_back(layouts.front());
  if (original.getName().starts_with("_ZN5Eigen12Complex")) layouts.back().parts = 2;
  Function& clone = cloneOf(original);
  for (const StringRef part : {"34complex_schur_reduce_to_hessenberg", "E7computeI"}) {
    inlineCall(firstCallOf(clone, part));
  }
  splitNormalEdges(clone);
  CallBase* reduction = firstCallOf(clone, "E8_computeE");
  CallBase* iteration = firstCallOf(clone, "E21computeFromHessenbergI");
  if (reduction == nullptr || iteration == nullptr) return nullptr;

  IRBuilder<> builder(&*clone.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  clone.getArg(2)->replaceAllUsesWith(builder.getTrue());
  Value* kept = newSlot(clone, builder.getPtrTy());
  builder.CreateStore(Constant::getNullValue(builder.getPtrTy()), kept);
  Constant* described = constantOf(layouts, program_);
  builder.SetInsertPoint(reduction);
  builder.CreateStore(
      callSupport(builder, "revenant_eigen_schur_begins", {described, reduction->getArgOperand(0)}),
      kept);
  // T is the solver's first member.
  builder.SetInsertPoint(placeAfter(*iteration));
  callSupport(builder, "revenant_eigen_schur_ends",
              {described, builder.CreateLoad(builder.getPtrTy(), kept), clone.getArg(0),
               iteration->getArgOperand(2), clone.getArg(2)});
  // A zero matrix would return early. Scaled by 1, it gives the same results the usual way.
  if (CallBase* scale = firstCallOf(clone, "8maxCoeff")) {
    builder.SetInsertPoint(placeAfter(*scale));
    Value* isZero = builder.CreateFCmpOLE(scale, ConstantFP::getZero(scale->getType()));
    Value* safe = builder.CreateSelect(isZero, ConstantFP::get(scale->getType(), 1), scale);
    scale->replaceUsesWithIf(
        safe, [&](const Use& use) { return !is_contained({isZero, safe}, use.getUser()); });
  }
  unwatch(clone, {"E8_computeE", "22makeHouseholderInPlace", "15makeHouseholderI"});
  unwatch(clone, {"E21computeFromHessenbergI"});
  return &clone;
}

// compute(matrix, options)
Function* EigenSolvers::svd(Function& original) {
  const auto layouts = layoutsIn(original.getName(), "SVD");
  if (layouts.size() != 1) return nullptr;
  Function& iterate = cloneOf(original);
  const CallBase* allocation = firstCallOf(iterate, "E8allocateEllj");
  // The first three are U, V and the values.
  const std::set<std::int64_t> members = membersOf(iterate);
  if (allocation == nullptr || members.size() < 3) return nullptr;

  Function& model = *program_.getFunction("revenant_eigen_svd");
  IRBuilder<> builder(program_.getContext());
  const std::array<Value*, 7> fixed{constantOf(layouts, program_),
                                    builder.getInt64(*std::next(members.begin(), 1)),
                                    builder.getInt64(*std::next(members.begin(), 2)),
                                    builder.getInt64(original.getParamDereferenceableBytes(0)),
                                    allocation->getCalledOperand(),
                                    &iterate,
                                    &original};
  ValueToValueMapTy map;
  for (auto [parameter, value] : zip_equal(drop_begin(model.args(), 3), fixed))
    map[&parameter] = value;
  Function& version = cloneOf(model, map);
  for (CallBase* call : all<CallBase>(version)) {
    if (call->getCalledOperand() == &original) makePlain(*call);
  }
  return &version;
}

// compute(a, b, computeQZ)
Function* EigenSolvers::qz(Function& original) {
  const auto layouts = layoutsIn(original.getName(), "RealQZ");
  // In floats, no slope's error stands out from rounding.
  if (layouts.size() != 1 || layouts.front().realBytes == sizeof(float)) return nullptr;
  Function& clone = cloneOf(original);
  clone.getArg(3)->replaceAllUsesWith(ConstantInt::getTrue(clone.getContext()));
  for (ReturnInst* exit : all<ReturnInst>(clone)) {
    IRBuilder<> builder(exit);
    callSupport(builder, "revenant_eigen_qz_ends",
                {constantOf(layouts, program_), clone.getArg(0),
                 builder.getInt64(clone.getParamDereferenceableBytes(1)), clone.getArg(1),
                 clone.getArg(2)});
  }
  return &clone;
}

void markModelsShortcuts(Function& copy) {
  if (!copy.hasFnAttribute("revenant-support")) return;
  for (const auto& [name, kind] : {std::pair{"revenant_mark_repeated", ShortcutKind::Decomposition},
                                   {"revenant_mark_unsolved", ShortcutKind::Residual}}) {
    for (CallBase* mark : callsNaming(copy, name)) {
      IRBuilder<> builder(mark);
      markShortcut(builder, mark->getArgOperand(0), mark->getArgOperand(1), kind);
      mark->eraseFromParent();
    }
  }
}

}  // namespace revenant::transform
