// Models of Eigen's products of doubles (prepare/eigen_products.hpp). Each makes Eigen's own call,
// `run`, and describes its arrays to the rule for BLAS.
#include <climits>

#include "bitcode/products.hpp"

using namespace revenant::detail;
using namespace revenant::detail::products;

namespace {

using Index = std::ptrdiff_t;

// A matrix by rows is its transpose by columns.
INLINED Matrix matrixOf(In first, bool byRows, Index rows, Index columns, Index stride) {
  return {first, static_cast<int>(byRows ? columns : rows),
          static_cast<int>(byRows ? rows : columns), static_cast<int>(stride)};
}

template <class Call>
INLINED void addProduct(double alpha, Matrix a, Matrix b, Matrix c, ProductShape shape, bool fits,
                        const Call& call) {
  if (!fits) a.rows = b.rows = c.rows = 0;
  product(&alpha, a, b, &kOne, c, shaped(shape, fits ? nullptr : "Eigen's product"), call);
}

template <class... Indices>
INLINED bool areInts(Indices... indices) {
  return ((std::abs(indices) <= INT_MAX) && ...);
}

}  // namespace

extern "C" {

[[gnu::always_inline]] void revenant_eigen_matrix_product(
    void (*run)(Index, Index, Index, In, Index, In, Index, double*, Index, Index, double, void*,
                void*),
    bool aByRows, bool bByRows, Index m, Index n, Index k, In a, Index aStep, In b, Index bStep,
    double* c, Index cIncrement, Index cStep, double alpha, void* blocking, void* team) {
  addProduct(alpha, matrixOf(a, aByRows, m, k, aStep), matrixOf(b, bByRows, k, n, bStep),
             matrixOf(c, false, m, n, cStep),
             {aByRows, bByRows, static_cast<int>(m), static_cast<int>(n), static_cast<int>(k)},
             areInts(m, n, k, aStep, bStep, cStep), [=] {
               run(m, n, k, a, aStep, b, bStep, c, cIncrement, cStep, alpha, blocking, team);
             });
}

// Each mapper is given along with its two fields.
[[gnu::always_inline]] void revenant_eigen_vector_product(
    void (*run)(Index, Index, const void*, const void*, double*, Index, double), bool aByRows,
    bool xByRows, Index m, Index k, const void* aMapper, const void* xMapper, double* y,
    Index yStep, double alpha, In a, Index aStep, In x, Index xStep) {
  addProduct(
      alpha, matrixOf(a, aByRows, m, k, aStep), matrixOf(x, false, 1, k, xByRows ? xStep : 1),
      matrixOf(y, false, 1, m, aByRows ? yStep : 1),
      {aByRows, false, static_cast<int>(m), 1, static_cast<int>(k)},
      areInts(m, k, aStep, xStep, yStep), [=] { run(m, k, aMapper, xMapper, y, yStep, alpha); });
}
}
