// The slopes of RealSchur's and ComplexSchur's results (prepare/eigen_solvers.hpp), on which
// the general eigensolvers and the matrix functions stand. With P = U* dA U and dU = U W, the slope
// of T is P + T W - W T. That must be zero below T's diagonal blocks, which fixes W there. Within a
// block W is Eigen's own choice, and comes from its iteration.
#include <array>

#include "bitcode/eigen_matrices.hpp"

using namespace revenant::detail;
using namespace revenant::detail::slopes;

namespace {

// Of one row, or of two for a real matrix's complex pair.
struct Block {
  Index first, size;

  [[nodiscard]] INLINED Index end() const { return first + size; }
};

template <class Number>
INLINED Block blockAround(const Dense<Number>& t, Index k) {
  if (k > 0 && sizeOf(t(k, k - 1)) != 0) return {k - 1, 2};
  return {k, k + 1 < t.rows() && sizeOf(t(k + 1, k)) != 0 ? 2 : 1};
}

template <class Number>
INLINED double largestIn(const Dense<Number>& t, Block rows, Block columns) {
  double largest = 0;
  for (Index j = columns.first; j < columns.end(); ++j) {
    for (Index i = rows.first; i < rows.end(); ++i)
      largest = __builtin_fmax(largest, sizeOf(t(i, j)));
  }
  return largest;
}

// T's largest entry is 1. Rounding splits a defective eigenvalue by its square or cube root, times
// the coupling. With none, the eigenvalues have slopes even if their vectors have not.
struct Separation {
  double rounding;
  bool wantsVectors;

  [[nodiscard]] INLINED Gaps at(double coupling) const {
    const double split = coupling * __builtin_sqrt(__builtin_sqrt(rounding));
    return {__builtin_fmax(Gaps::among(1, rounding).least, split), wantsVectors || coupling != 0};
  }
};

// Replaces that block of w by the X for which X T(J, J) - T(I, I) X equals it.
template <class Number>
INLINED void solveSylvester(const Dense<Number>& t, Block rows, Block columns,
                            const Dense<Number>& w, const Gaps& gaps) {
  const Index n = rows.size * columns.size;
  const auto row = [&](Index k) INLINED_LAMBDA { return rows.first + k % rows.size; };
  const auto column = [&](Index k) INLINED_LAMBDA { return columns.first + k / rows.size; };
  std::array<std::array<Number, 4>, 4> system;
  for (Index e = 0; e < n; ++e) {
    for (Index k = 0; k < n; ++k) {
      system[e][k] = (row(e) == row(k) ? t(column(k), column(e)) : Number{}) -
                     (column(e) == column(k) ? t(row(e), row(k)) : Number{});
    }
  }
  // Gauss and Jordan's elimination.
  for (Index k = 0; k < n; ++k) {
    Index best = k;
    for (Index e = k + 1; e < n; ++e) {
      if (sizeOf(system[e][k]) > sizeOf(system[best][k])) best = e;
    }
    const std::array<Number, 4> pivot = system[best];
    const Number solved = gaps.divide(w(row(best), column(best)), pivot[k]);
    system[best] = system[k];
    w(row(best), column(best)) = w(row(k), column(k));
    w(row(k), column(k)) = solved;
    const Number inverse = sizeOf(pivot[k]) <= gaps.least ? Number{} : inverseOf(pivot[k]);
    for (Index c = k; c < n; ++c) system[k][c] = pivot[c] * inverse;
    for (Index e = 0; e < n; ++e) {
      const Number factor = system[e][k];
      if (e == k) continue;
      for (Index c = k; c < n; ++c) system[e][c] = system[e][c] - system[k][c] * factor;
      w(row(e), column(e)) = w(row(e), column(e)) - solved * factor;
    }
  }
}

// W, below the diagonal blocks.
template <class Number>
INLINED Dense<Number> turnsBelow(const Dense<Number>& t, const Dense<Number>& p,
                                 const Separation& separation) {
  const Index n = t.rows();
  Dense<Number> w(n, n);
  for (Index j = 0; j < n;) {
    const Block columns = blockAround(t, j);
    for (; j < columns.end(); ++j) {
      for (Index i = columns.end(); i < n; ++i) w(i, j) = p(i, j);
      for (Index k = 0; k < columns.first; ++k) {
        const Number factor = t(k, j);
        for (Index i = columns.end(); i < n; ++i) w(i, j) = w(i, j) - w(i, k) * factor;
      }
    }
    for (Index last = n - 1; last >= columns.end();) {
      const Block rows = blockAround(t, last);
      const Block between{columns.first, rows.first - columns.first};
      solveSylvester(t, rows, columns, w, separation.at(largestIn(t, between, rows)));
      for (Index c = columns.first; c < columns.end(); ++c) {
        for (Index k = rows.first; k < rows.end(); ++k) {
          for (Index i = columns.end(); i < rows.first; ++i) w(i, c) = w(i, c) + w(k, c) * t(i, k);
        }
      }
      last = rows.first - 1;
    }
  }
  return w;
}

// Rounding can also make a complex pair of a defective eigenvalue.
INLINED void markDefectivePairs(const Dense<double>& t, const Dense<double>& p,
                                const Separation& separation) {
  for (Index k = 0; k + 1 < t.rows(); ++k) {
    if (t(k + 1, k) == 0) continue;
    const double across = t(k, k) - t(k + 1, k + 1);
    const double gap = __builtin_sqrt(sizeOf(across * across + 4 * t(k, k + 1) * t(k + 1, k)));
    const bool isClosed = gap <= separation.at(sizeOf(t(k, k + 1) - t(k + 1, k))).least;
    markRepeated(across * (p(k, k) - p(k + 1, k + 1)) +
                     2 * (t(k, k + 1) * p(k + 1, k) + t(k + 1, k) * p(k, k + 1)),
                 isClosed);
  }
}

// W within each diagonal block, as one number in its first row: a phase, or a pair's angle.
template <class Number>
INLINED Dense<Number> choicesOf(const Dense<Number>& t, const Dense<Number>& u,
                                const Dense<Number>& iterated) {
  return tabulate(t.rows(), 1, [&](Index j, Index /*only*/) INLINED_LAMBDA {
    if constexpr (kIsComplex<Number>) {
      return Complex{0, inBasis(u, iterated, j, j).imaginary};
    } else {
      return blockAround(t, j).end() == j + 2 ? inBasis(u, iterated, j + 1, j) : 0;
    }
  });
}

template <class Number>
INLINED void addChoices(const Dense<Number>& choices, const Dense<Number>& t,
                        const Dense<Number>& u, const Dense<Number>& tMoves,
                        const Dense<Number>& uMoves) {
  for (Index j = 0; j < t.rows(); ++j) {
    const Block block = blockAround(t, j);
    if (!kIsComplex<Number> && block.size == 1) continue;
    // The row of W's one entry in this column.
    const Index k = block.first + block.end() - 1 - j;
    const Number w = choices(block.first, 0) * (k < j ? -1.0 : 1.0);
    for (Index i = 0; i < t.rows(); ++i) {
      uMoves(i, j) = uMoves(i, j) + w * u(i, k);
      tMoves(i, j) = tMoves(i, j) + w * t(i, k);
      tMoves(k, i) = tMoves(k, i) - w * t(j, i);
    }
  }
}

template <class Number>
INLINED void attach(void* matrix, const EigenMatrix& triangle, const EigenMatrix& vectors,
                    bool wantsVectors) {
  const Index n = triangle.rows();
  const double rounding = triangle.rounding();
  const Dense<Number> t = triangle.constants<Number>(n);
  const Dense<Number> u = vectors.constants<Number>(n);
  const Dense<Number> p = inBasis(u, times(Dense<Number>(matrix, n, n), u));
  // From here on, T's largest entry is 1.
  const double largest = largestIn(t, {0, n}, {0, n});
  const double unit = largest >= DBL_MIN ? largest : 1;
  for (Index j = 0; j < n; ++j) {
    const Index above = blockAround(t, j).first;
    for (Index i = 0; i < n; ++i) {
      p(i, j) = p(i, j) * (1 / unit);
      markRepeated(p(i, j), false);
      t(i, j) = t(i, j) * (1 / unit);
      // Rounding must not couple equal eigenvalues that are independent.
      if (i < above && sizeOf(t(i, j)) <= 16 * rounding) t(i, j) = Number{};
    }
  }
  const Separation separation{rounding, wantsVectors};
  const Dense<Number> below = turnsBelow(t, p, separation);
  const Dense<Number> w = tabulate(
      n, n, [&](Index i, Index j) INLINED_LAMBDA { return below(i, j) - conjugate(below(j, i)); });
  const Dense<Number> uMoves = combine(u, w);
  const Dense<Number> left = combine(t, w);
  const Dense<Number> right = times(w, t);
  const Dense<Number> tMoves = tabulate(n, n, [&](Index i, Index j) INLINED_LAMBDA {
    return i < blockAround(t, j).end() ? p(i, j) + left(i, j) - right(i, j) : Number{};
  });
  const Dense<Number> choices = choicesOf(t, u, vectors.carriers<Number>());
  steadyChoices(choices, tMoves, uMoves, rounding);
  addChoices(choices, t, u, tMoves, uMoves);
  if constexpr (!kIsComplex<Number>) markDefectivePairs(t, tMoves, separation);
  vectors.setSlopes(uMoves);
  triangle.setSlopes(
      tabulate(n, n, [&](Index i, Index j) INLINED_LAMBDA { return tMoves(i, j) * unit; }));
}

}  // namespace

// Each takes the layouts of the matrix, and of the results.
extern "C" {

// Returns the matrix that the Hessenberg reduction starts from.
[[gnu::always_inline]] void* revenant_eigen_schur_begins(const EigenLayout* layouts, void* matrix) {
  const EigenMatrix a(layouts[0], matrix);
  return layouts[1].parts == 2 ? a.carriers<Complex>().release() : a.carriers<double>().release();
}

// A single number needs no reduction, and no new slope.
[[gnu::always_inline]] void revenant_eigen_schur_ends(const EigenLayout* layouts, void* kept,
                                                      void* triangle, void* vectors,
                                                      bool wantsVectors) {
  if (kept == nullptr) return;
  const EigenMatrix t(layouts[1], triangle);
  const EigenMatrix u(layouts[1], vectors);
  if (layouts[1].parts == 2) return attach<Complex>(kept, t, u, wantsVectors);
  attach<double>(kept, t, u, wantsVectors);
}
}
