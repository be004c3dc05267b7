// How the models of BLAS and of Eigen describe a matrix product to its rule in runtime/rules/.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>

#include "bitcode/operands.hpp"

namespace revenant::detail::products {

using In = const double*;

inline constexpr double kOne = 1;

// Columns of `rows` adjacent numbers. A vector has one row.
struct Matrix {
  In first;
  int rows = 1;
  int columns = 1;
  int stride = 1;

  [[nodiscard]] bool overlapsItself() const {
    return columns > 1 && rows > 0 && std::abs(stride) < rows;
  }

  [[nodiscard]] INLINED revenant_operand shaped(revenant_operand array) const {
    array.length = std::max(rows, 0);
    array.runs = std::max(columns, 0);
    array.stride = stride;
    return array;
  }
  [[nodiscard]] INLINED revenant_operand toRead() const {
    return shaped(read(first, 0, kAccumulated));
  }
  [[nodiscard]] INLINED revenant_operand toWrite() const { return shaped(written(first, 0, 0)); }
};

INLINED revenant_operand saved(revenant_operand array, OperandFlags ifActive = kActive) {
  if ((ifActive & kActive) != 0) array.flags |= kSaved;
  return array;
}

template <std::size_t count, class Call>
INLINED void apply(const revenant_array_rule& rule,
                   const std::array<revenant_operand, count>& operands, LibraryCall data,
                   const Call& call) {
  data.call = [](const void* closure) { (*static_cast<const Call*>(closure))(); };
  data.closure = &call;
  RuleCall arguments{&rule, operands.data(), count, &data, sizeof data};
  revenant_operate(&revenant_rule_operation, &arguments);
}

// c = alpha op(a) op(b) + beta c
template <class Call>
INLINED void product(In alpha, Matrix a, Matrix b, In beta, Matrix c, LibraryCall data,
                     const Call& call) {
  const revenant_operand factor = Matrix{alpha}.toRead();
  const revenant_operand left = a.toRead();
  const revenant_operand right = b.toRead();
  const revenant_operand weight = Matrix{beta}.toRead();
  apply(revenant_product_rule,
        std::array{saved(factor), saved(left, factor.flags | right.flags),
                   saved(right, factor.flags | left.flags), saved(weight),
                   saved(c.toRead(), weight.flags), c.toWrite()},
        data, call);
}

INLINED LibraryCall shaped(ProductShape shape, const char* rejected = nullptr,
                           AddProduct addProduct = nullptr) {
  shape.m = std::max(shape.m, 0);
  shape.k = std::max(shape.k, 0);
  return {nullptr, nullptr, shape, addProduct, rejected};
}

}  // namespace revenant::detail::products
