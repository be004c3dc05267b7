// What the rules for BLAS and LAPACK share.
#pragma once

#include "revenant/detail/rule_abi.hpp"

namespace revenant::detail {

inline const LibraryCall& libraryCall(const void* data) {
  return *static_cast<const LibraryCall*>(data);
}

// Every such rule's value function.
void callLibrary(const revenant_array* arrays, const void* data);

// An AddProduct of our own, for when one of the three sizes is small, or there is no library.
void addThinProduct(const ProductShape& shape, double alpha, const double* a, const double* b,
                    double* c);

void addScaled(std::size_t count, double weight, const double* from, double* to);
double dot(std::size_t count, const double* x, const double* y);

}  // namespace revenant::detail
