#include "prepare/eigen_products.hpp"

#include <llvm/Demangle/Demangle.h>
#include <llvm/Support/Regex.h>

#include "rules/effects.hpp"

namespace revenant::transform {

namespace {

// Of a matrix that multiplies a vector. With fewer, a twin costs less than a rule's overhead.
constexpr std::int64_t kMostEntriesForTwin = 200;

// With EIGEN_USE_BLAS.
bool callsBlas(const Function& kernel) {
  return any_of(instructions(kernel), [](const Instruction& each) {
    return is_contained({"dgemm_", "dgemv_"}, calleeName(&each));
  });
}

// `orders` has a 1 for each operand that is stored by rows.
void replaceByModel(CallBase& call, StringRef name, ArrayRef<StringRef> orders,
                    ArrayRef<Value*> more, Workspace& workspace) {
  IRBuilder<> builder(&call);
  SmallVector<Value*> arguments{call.getCalledOperand()};
  for (const StringRef order : orders) arguments.push_back(builder.getInt1(order == "1"));
  append_range(arguments, call.args());
  append_range(arguments, more);
  Function& model = workspace.copyOf(*workspace.program().getFunction(name));
  CallBase* replacement = callLike(call, &model, arguments);
  replacement->setAttributes(model.getAttributes().removeFnAttributes(call.getContext()));
  replaceAndErase(call, replacement);
}

void divertIfLarge(CallBase& call, ArrayRef<StringRef> orders, Workspace& workspace) {
  IRBuilder<> builder(&call);
  Value* entries = builder.CreateMul(call.getArgOperand(0), call.getArgOperand(1));
  CallBase& large =
      splitOn(call, builder.CreateICmpSGT(entries, builder.getInt64(kMostEntriesForTwin)));
  builder.SetInsertPoint(&large);
  SmallVector<Value*> fields;
  for (Value* mapper : {large.getArgOperand(2), large.getArgOperand(3)}) {
    fields.push_back(builder.CreateLoad(builder.getPtrTy(), mapper));
    fields.push_back(builder.CreateLoad(builder.getInt64Ty(),
                                        builder.CreateConstGEP1_32(builder.getPtrTy(), mapper, 1)));
  }
  replaceByModel(large, "revenant_eigen_vector_product", orders, fields, workspace);
}

}  // namespace

bool lowerEigenProduct(CallBase& call, const Function& original, Workspace& workspace) {
  if (!original.getName().starts_with("_ZN5Eigen8internal29general_matrix_") || callsBlas(original))
    return false;
  static const Regex ofMatrices(
      R"(_matrix_product<long, double, ([01]), [a-z]+, double, ([01]), [a-z]+, 0, 1>::run\(long, long, long, )"
      R"(double const\*, long, double const\*, long, double\*, long, long, double, [^(]*\*\)$)");
  static const Regex ofVector(
      R"(_vector_product<long, double, Eigen::internal::const_blas_data_mapper<double, long, ([01])>, )"
      R"(\1, [a-z]+, double, Eigen::internal::const_blas_data_mapper<double, long, ([01])>, [a-z]+, [01]>)"
      R"(::run\(long, long, [^(]*&, double\*, long, double\)$)");
  const std::string name = demangle(original.getName());
  SmallVector<StringRef> groups;
  // An optimiser may have dropped parameters.
  if (ofVector.match(name, &groups) && call.arg_size() == 7) {
    divertIfLarge(call, ArrayRef(groups).drop_front(), workspace);
  } else if (ofMatrices.match(name, &groups) && call.arg_size() == 13) {
    replaceByModel(call, "revenant_eigen_matrix_product", ArrayRef(groups).drop_front(), {},
                   workspace);
    return true;
  }
  return false;
}

}  // namespace revenant::transform
