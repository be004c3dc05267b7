#include "prepare/eigen_rotations.hpp"

#include <llvm/Support/Regex.h>

#include <cmath>

#include "bitcode/embedded.hpp"
#include "prepare/shortcuts.hpp"
#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

class Steadier {
 public:
  Steadier(Function& copy, Workspace& workspace, bool isNarrow)
      : copy_(copy),
        workspace_(workspace),
        builder_(&*copy.getEntryBlock().getFirstNonPHIOrDbgOrAlloca()),
        real_(isNarrow ? builder_.getFloatTy() : builder_.getDoubleTy()),
        rounding_(std::ldexp(1.0, -real_->getFPMantissaWidth())) {}

  // makeGivens(p, q)
  void givens() {
    Value* p = load(copy_.getArg(1));
    Value* q = load(copy_.getArg(2));
    for (ReturnInst* exit : all<ReturnInst>(copy_)) {
      builder_.SetInsertPoint(exit);
      turn(copy_.getArg(0), builder_.CreateFNeg(q), p, 1);
    }
  }

  // makeJacobi(x, y, z), for the symmetric block with y off its diagonal.
  void jacobi() {
    Value* x = load(copy_.getArg(1));
    Value* y = load(copy_.getArg(2));
    Value* z = load(copy_.getArg(3));
    for (ReturnInst* exit : all<ReturnInst>(copy_)) {
      builder_.SetInsertPoint(exit);
      Value* gap = builder_.CreateFSub(x, z);
      // Where its two eigenvalues are the same, no rotation can follow y.
      Value* areEqual = builder_.CreateFCmpOLE(builder_.CreateFAdd(abs(gap), abs(y)),
                                               times(abs(x), 16 * rounding_));
      markShortcut(builder_, y, areEqual, ShortcutKind::Library);
      turn(copy_.getArg(0), builder_.CreateSelect(areEqual, number(0), times(y, -2)),
           builder_.CreateSelect(areEqual, number(0), gap), 0.5);
    }
  }

  // The rotation that makes a block symmetric comes from trace / skew, its only division.
  void symmetrising() {
    promoteSlots(copy_);
    const SmallVector<CallBase*> uses = callsNaming(copy_, "14applyOnTheLeftI");
    Instruction* ratio =
        first([](Instruction& each) { return each.getOpcode() == Instruction::FDiv; });
    if (uses.empty() || ratio == nullptr || !operandsPrecede(*ratio, *uses[0])) return;
    builder_.SetInsertPoint(uses[0]);
    turn(uses[0]->getArgOperand(uses[0]->arg_size() - 1), widened(ratio->getOperand(1)),
         widened(ratio->getOperand(0)), 1);
  }

  // A QR step may chase a bulge that is far below the rounding of its matrix, which has been scaled
  // to unit size. Any reflection would do there, so it is taken as a constant.
  void francisStep() {
    splitNormalEdges(copy_);
    // Its results are the reflection's direction and factor, and the bulge's length.
    for (CallBase* reflect : callsNaming(copy_, "15makeHouseholderI")) {
      builder_.SetInsertPoint(placeAfter(*reflect));
      Value* isNoise =
          builder_.CreateFCmpOLT(abs(load(reflect->getArgOperand(3))), number(rounding_ / 16));
      for (const unsigned k : {1, 2}) {
        Value* bytes = builder_.getInt64(reflect->getParamDereferenceableBytes(k));
        call("revenant_mark_overwritten",
             {reflect->getArgOperand(k),
              builder_.CreateSelect(isNoise, bytes, builder_.getInt64(0))});
      }
    }
  }

 private:
  // Gives the cosine and sine at `rotation` the slopes of the angle `factor` * atan2(y, x), or none
  // if both are zero.
  void turn(Value* rotation, Value* y, Value* x, double factor) {
    Value* sine = builder_.CreateConstGEP1_32(real_, rotation, 1);
    call("revenant_mark_overwritten",
         {rotation, builder_.getInt64(real_->getScalarSizeInBits() / 4)});
    Value* c = load(rotation);
    Value* s = load(sine);
    Value* size = builder_.CreateMaxNum(abs(x), abs(y));
    Value* isSet = builder_.CreateFCmpOGT(size, number(1e-290));
    Value* scale =
        builder_.CreateSelect(isSet, builder_.CreateFDiv(number(factor), size), number(0));
    // The larger of these is 1, so their squares are safe.
    const auto scaled = [&](Value* each) {
      return builder_.CreateSelect(isSet, builder_.CreateFDiv(each, size), number(1));
    };
    Value* u = scaled(x);
    Value* v = scaled(y);
    scale = builder_.CreateFDiv(
        scale, builder_.CreateFAdd(builder_.CreateFMul(u, u), builder_.CreateFMul(v, v)));
    Value* angle = addSlopes(number(0), builder_.CreateFMul(scale, u), y,
                             builder_.CreateFNeg(builder_.CreateFMul(scale, v)), x);
    const auto store = [&](Value* place, Value* value, Value* rate) {
      Value* moving = addSlopes(value, rate, angle, number(0), number(0));
      builder_.CreateStore(builder_.CreateFPCast(moving, real_), place);
    };
    store(rotation, c, builder_.CreateFNeg(s));
    store(sine, s, c);
  }

  Instruction* first(function_ref<bool(Instruction&)> fits) {
    const auto found = find_if(instructions(copy_), fits);
    return found != inst_end(copy_) ? &*found : nullptr;
  }

  bool operandsPrecede(Instruction& user, Instruction& place) {
    const DominatorTree dominators(copy_);
    return all_of(user.operands(), [&](Value* each) { return dominators.dominates(each, &place); });
  }

  Value* call(StringRef name, ArrayRef<Value*> arguments) {
    workspace_.support(name);
    return callSupport(builder_, name, arguments);
  }
  Value* addSlopes(Value* value, Value* p, Value* x, Value* q, Value* y) {
    return call("revenant_mark_linear", {value, p, x, q, y});
  }
  Value* number(double value) { return ConstantFP::get(builder_.getDoubleTy(), value); }
  Value* widened(Value* value) { return builder_.CreateFPCast(value, builder_.getDoubleTy()); }
  Value* load(Value* place) { return widened(builder_.CreateLoad(real_, place)); }
  Value* abs(Value* value) { return builder_.CreateUnaryIntrinsic(Intrinsic::fabs, value); }
  Value* times(Value* value, double factor) { return builder_.CreateFMul(value, number(factor)); }

  Function& copy_;
  Workspace& workspace_;
  IRBuilder<> builder_;
  Type* real_;
  double rounding_;
};

}  // namespace

// The names are Eigen 3.4's, mangled. Each pattern's group is the type of number.
void steadyEigenRotations(Function& copy, Workspace& workspace) {
  static const std::pair<Regex, void (Steadier::*)()> steps[] = {
      {Regex("^_ZN5Eigen14JacobiRotationI([df])E10makeGivensE.*false_type"), &Steadier::givens},
      {Regex("^_ZN5Eigen14JacobiRotationI([df])E10makeJacobiERK"), &Steadier::jacobi},
      {Regex("^_ZN5Eigen8internal19real_2x2_jacobi_svdI.*E([df])lEEv"), &Steadier::symmetrising},
      {Regex("^_ZN5Eigen9RealSchurINS_6MatrixI([df]).*20performFrancisQRStepE"),
       &Steadier::francisStep}};
  if (!copy.getName().starts_with("_ZN5Eigen")) return;
  for (const auto& [pattern, step] : steps) {
    SmallVector<StringRef> groups;
    if (pattern.match(copy.getName(), &groups))
      return (Steadier(copy, workspace, groups[1] == "f").*step)();
  }
}

}  // namespace revenant::transform
