#include "prepare/library_shortcuts.hpp"

#include <llvm/Support/Regex.h>

#include "prepare/idle_loops.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

// A function that takes a shortcut if a norm or an absolute value is zero. Those have no slope
// there, so the numbers that they are made of are reported instead.
struct LibraryShortcuts::Watched {
  Regex function;
  Regex magnitude;
  // Which of its calls of those decide.
  unsigned first = 0, count = 1;
  // Later passes of its loop meet the zeros that it has converged to, whose slopes are noise.
  bool onlyFirstPass = false;
};

namespace {

bool isEquality(const FCmpInst& comparison) {
  return is_contained({FCmpInst::FCMP_OEQ, FCmpInst::FCMP_UNE}, comparison.getPredicate());
}

// True until the outermost loop around `at` has gone round.
Value* isFirstPass(Instruction& at) {
  Function& function = *at.getFunction();
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  const Loop* loop = loops.getLoopFor(at.getParent());
  if (loop == nullptr) return ConstantInt::getTrue(at.getContext());
  loop = loop->getOutermostLoop();
  IRBuilder<> builder(loop->getHeader(), loop->getHeader()->begin());
  PHINode* isFirst = builder.CreatePHI(builder.getInt1Ty(), 2);
  for (BasicBlock* from : predecessors(loop->getHeader()))
    isFirst->addIncoming(builder.getInt1(!loop->contains(from)), from);
  return isFirst;
}

void report(IRBuilderBase& builder, Value* number) {
  if (auto* vector = dyn_cast<FixedVectorType>(number->getType())) {
    for (unsigned k = 0; k < vector->getNumElements(); ++k)
      report(builder, builder.CreateExtractElement(number, k));
    return;
  }
  markShortcut(builder, number,
               builder.CreateFCmpOEQ(number, ConstantFP::getZero(number->getType())),
               ShortcutKind::Library);
}

void takeGeneralPath(Function& copy) {
  for (Instruction* each : all<Instruction>(copy)) {
    IRBuilder<> builder(each);
    const auto* comparison = dyn_cast<FCmpInst>(each);
    const StringRef callee = calleeName(each);
    if (comparison != nullptr && isEquality(*comparison)) {
      replaceAndErase(*each, builder.getInt1(comparison->getPredicate() == FCmpInst::FCMP_UNE));
    } else if (callee.contains("16not_equal_strictI") || callee.starts_with("_ZStneI")) {
      each->replaceAllUsesWith(builder.getTrue());
    } else if (each->getOpcode() == Instruction::FDiv) {
      // The shortcut also let a singular system divide 0 by 0, and get 0.
      Value* one = ConstantFP::get(each->getType(), 1);
      Value* zero = ConstantFP::getZero(each->getType());
      Value* isSingular = builder.CreateAnd(builder.CreateFCmpOEQ(each->getOperand(0), zero),
                                            builder.CreateFCmpOEQ(each->getOperand(1), zero));
      markShortcut(builder, each->getOperand(0), isSingular, ShortcutKind::Library);
      each->setOperand(1, builder.CreateSelect(isSingular, one, each->getOperand(1)));
    }
  }
}

// An argument of 0 also ends a series at its first term, and gives its cosine no slope.
void watchEqualities(Function& copy) {
  promoteSlots(copy);
  for (FCmpInst* comparison : all<FCmpInst>(copy)) {
    if (!isEquality(*comparison)) continue;
    IRBuilder<> builder(comparison);
    report(builder, builder.CreateFSub(comparison->getOperand(0), comparison->getOperand(1)));
  }
  const auto isNumber = [](const Argument& each) { return each.getType()->isFloatingPointTy(); };
  if (count_if(copy.args(), isNumber) != 1) return;
  IRBuilder<> builder(copy.getEntryBlock().getTerminator());
  report(builder, find_if(copy.args(), isNumber));
}

// Boost.Odeint stores the sizes of a step's errors, and only then takes their norm.
void keepSlopesOfZeros(Function& copy) {
  for (CallBase* call : all<CallBase>(copy)) {
    if (!calleeName(call).starts_with("_ZSt3abs") && !isLibm(call, "fabs")) continue;
    Value* number = call->getArgOperand(0);
    if (number->getType() != call->getType()) continue;
    IRBuilder<> builder(call);
    Value* isNegative = builder.CreateFCmpOLT(number, ConstantFP::getZero(number->getType()));
    call->replaceAllUsesWith(builder.CreateSelect(isNegative, builder.CreateFNeg(number), number));
  }
}

// MINPACK's solvers take no step from a residual of zero.
void watchFirstResidual(Function& copy) {
  splitNormalEdges(copy);
  for (CallBase* norm : callsNaming(copy, "10stableNormEv")) {
    IRBuilder<> builder(placeAfter(*norm));
    builder.SetCurrentDebugLocation(norm->getDebugLoc());
    Value* isZero = builder.CreateFCmpOEQ(norm, ConstantFP::getZero(norm->getType()));
    markIdleness(builder, norm, isZero, builder.CreateNot(isZero));
  }
}

Function& cloneAs(StringRef prefix, Function& original) {
  ValueToValueMapTy map;
  Function& version = *CloneFunction(&original, map);
  version.setName(prefix + original.getName());
  version.setLinkage(GlobalValue::InternalLinkage);
  version.setComdat(nullptr);
  return version;
}

}  // namespace

// The names are mangled, and are those of Eigen 3.4, Boost 1.74 and libstdc++.
void LibraryShortcuts::mend(Function& copy) {
  static const Regex avoided(
      "^_ZN5Eigen8internal(23triangular_solve_vector|32sparse_solve_triangular_selector|"
      "39sparse_solve_triangular_sparse_selector|13trmv_selector|23triangular_product_impl)I.*3run|"
      "^_ZN5Eigen8internal27apply_rotation_in_the_planeI|^_ZNK5Eigen17SparseQR_QProductI.*6evalTo|"
      "^_ZNSt8__detail(17__poly_legendre_p|15__poly_laguerre)I|"
      "^_ZSt3powI.ESt7complexIT_ERKS2_RKS1_");
  static const Regex exact(
      "^_ZNSt8__detail(22__cyl_bessel_ij_series|12__sph_bessel|14__sph_legendre|14__riemann_zeta|"
      "19__riemann_zeta_glob)I");
  static const Regex startsMinpack(
      "^_ZN5Eigen(21HybridNonLinearSolver|18LevenbergMarquardt)I.*InitE");
  constexpr const char* kNorm = "^_ZNK5Eigen10MatrixBaseI.*(11squaredNorm|4norm)Ev";
  constexpr const char* kAbs = "^_ZSt3abs|^_ZN5Eigen6numext(3abs|4abs2)I";
  static const Watched watched[] = {
      // Of a matrix's column, or the user's vector: those of a QR iteration converge to zero.
      {Regex("^(_ZNK5Eigen10MatrixBaseINS_5BlockI|revenant.own).*15makeHouseholderI|"
             "^_ZN5Eigen9AngleAxisI.EaSI.*Quaternion|"
             "^_ZN5Eigen8internal(18conjugate_gradient|31least_square_conjugate_gradient|8bicgstab|"
             "5gmres|6minres)I"),
       Regex(kNorm)},
      // A vector of fixed size shows its direction (directions.hpp).
      {Regex("^_ZNK?5Eigen10MatrixBaseI.*Lin1E.*(10normalized|9normalize)Ev"), Regex(kNorm)},
      {Regex("^_ZNK?5Eigen10MatrixBaseI.*stableNormalized?Ev"), Regex("8maxCoeff")},
      {Regex("^_ZN5Eigen8SparseQRI.*9factorizeE"), Regex(kAbs)},
      {Regex("^_ZN5Eigen9RealSchurI.*21computeFromHessenbergI"), Regex("21findSmallSubdiagEntryE"),
       0, 1, true},
      {Regex("^revenant.reporting.*21findSmallSubdiagEntryE"), Regex(kAbs), 2},
      {Regex("^_ZN5Eigen(8internal15partial_lu_implI.*12unblocked_luE|9FullPivLUI.*"
             "14computeInPlaceE)"),
       Regex("8maxCoeffI")},
      {Regex("^_ZN5Eigen8internal15unary_evaluatorINS_10SparseViewI.*18incrementToNonZero|"
             "^_ZNK5Eigen12SparseMatrixI.*21default_prunning_funccl"),
       Regex("17isMuchSmallerThanI")}};
  const StringRef name = copy.getName();
  callOwnReflections(copy);
  if (name.starts_with("_ZNK5boost7numeric6odeint18default_operations9rel_errorI"))
    return keepSlopesOfZeros(copy);
  if (!name.starts_with("_ZSt") && !name.starts_with("_ZNSt8__detail") && !name.contains("5Eigen"))
    return;
  if (name.starts_with("_ZSt6__lerpI")) return interpolateLinearly(copy);
  if (avoided.match(name)) return takeGeneralPath(copy);
  if (exact.match(name)) return watchEqualities(copy);
  if (startsMinpack.match(name)) return watchFirstResidual(copy);
  for (const Watched& each : watched) {
    if (each.function.match(name)) return watchMagnitudes(copy, each);
  }
}

void LibraryShortcuts::watchMagnitudes(Function& copy, const Watched& watched) {
  SmallVector<CallBase*> calls = all<CallBase>(copy);
  erase_if(calls, [&](const CallBase* call) { return !watched.magnitude.match(calleeName(call)); });
  if (calls.size() < watched.first + watched.count) return;
  const auto deciding = ArrayRef(calls).slice(watched.first, watched.count);
  splitNormalEdges(copy);
  Instruction* after = placeAfter(*deciding.back());
  if (!DominatorTree(copy).dominates(deciding.front(), after)) return;
  IRBuilder<> builder(after);
  Value* isTaken = watched.onlyFirstPass ? isFirstPass(*after) : builder.getTrue();
  for (CallBase* call : deciding) {
    Type* type = call->getType();
    if (type->isFloatingPointTy())
      isTaken = builder.CreateAnd(isTaken, builder.CreateFCmpOEQ(call, ConstantFP::getZero(type)));
    if (type->isIntegerTy(1)) isTaken = builder.CreateAnd(isTaken, call);
  }
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(isTaken, after, false));
  for (CallBase* call : deciding) {
    auto& original = cast<Function>(*workspace_.originalOf(*call->getCalledFunction()));
    builder.SetCurrentDebugLocation(call->getDebugLoc());
    builder
        .CreateCall(cast<Function>(&workspace_.standIn(reportingVersionOf(original))),
                    SmallVector<Value*>(call->args()))
        ->setAttributes(call->getAttributes().removeFnAttributes(call->getContext()));
  }
}

// Versions that Eigen's solvers do not share.
void LibraryShortcuts::callOwnReflections(Function& copy) {
  static const Regex ofEigen("^(revenant.solving.)?_ZNK?5Eigen");
  for (CallBase* call : callsNaming(copy, "makeHouseholder")) {
    if (ofEigen.match(copy.getName())) return;
    auto* original = dyn_cast_or_null<Function>(workspace_.originalOf(*call->getCalledFunction()));
    if (original == nullptr || original->isDeclaration() || !ofEigen.match(original->getName()))
      continue;
    Function*& version = own_[original];
    if (version == nullptr) version = &cloneAs("revenant.own.", *original);
    call->setCalledFunction(cast<Function>(&workspace_.standIn(*version)));
  }
}

// The value keeps the library's guarantees, which come from choosing among equal numbers.
void LibraryShortcuts::interpolateLinearly(Function& copy) {
  for (ReturnInst* exit : all<ReturnInst>(copy)) {
    IRBuilder<> builder(exit);
    Value* rise = builder.CreateFSub(copy.getArg(1), copy.getArg(0));
    Value* result = builder.CreateFAdd(copy.getArg(0), builder.CreateFMul(copy.getArg(2), rise));
    if (Type* real = builder.getDoubleTy(); !result->getType()->isX86_FP80Ty()) {
      Value* value = builder.CreateFPCast(exit->getReturnValue(), real);
      Value* marked =
          builder.CreateCall(&workspace_.support("revenant_mark_linear"),
                             {value, ConstantFP::get(real, -1), value, ConstantFP::get(real, 1),
                              builder.CreateFPCast(result, real)});
      result = builder.CreateFPCast(marked, result->getType());
    }
    exit->setOperand(0, result);
  }
}

// It also reports each number that it squares, or takes the absolute value of.
Function& LibraryShortcuts::reportingVersionOf(Function& original) {
  if (Function* known = reporting_.lookup(&original)) return *known;
  Function& version = cloneAs("revenant.reporting.", original);
  reporting_[&original] = &version;
  // One that returns an index is a search, and the table says which of its tests decides.
  if (version.getReturnType()->isIntegerTy(64)) return version;
  for (Instruction* each : all<Instruction>(version)) {
    auto* call = dyn_cast<CallBase>(each);
    Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
    if (each->getOpcode() == Instruction::FMul ||
        (callee != nullptr &&
         (is_contained({Intrinsic::fabs, Intrinsic::fmuladd}, callee->getIntrinsicID())))) {
      IRBuilder<> builder(each);
      report(builder, each->getOperand(0));
    } else if (calleeName(each).starts_with("_ZN5Eigen8internal4pabsIDv")) {
      IRBuilder<> builder(each);
      report(builder, builder.CreateLoad(each->getType(), call->getArgOperand(0)));
    } else if (calleeName(each).starts_with("cabs")) {
      IRBuilder<> builder(each);
      for (Value* part : call->args()) {
        if (part->getType()->isFPOrFPVectorTy()) report(builder, part);
      }
    } else if (callee != nullptr && !callee->isDeclarationForLinker() &&
               (callee->getReturnType()->isFPOrFPVectorTy() || call->getType()->isIntegerTy(1) ||
                callee->getName().contains("visit"))) {
      call->setCalledFunction(&reportingVersionOf(*callee));
    }
  }
  return version;
}

}  // namespace revenant::transform
