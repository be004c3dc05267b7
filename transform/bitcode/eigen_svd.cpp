// The slopes of JacobiSVD's and BDCSVD's results (prepare/eigen_solvers.hpp). A wide matrix
// is taken as its conjugate transpose, so here U is the *long* side and V the *short* one. With
// P = U* dA V, value j moves by P(j, j). The Hermitian part of P turns U and V together, and the
// rest turns them against each other.
#include "bitcode/eigen_matrices.hpp"

using namespace revenant::detail;
using namespace revenant::detail::slopes;

namespace {

// Eigen's options for U. Those for V are four times as large.
constexpr unsigned kFull = 4;
constexpr unsigned kThin = 8;

class Solver {
 public:
  INLINED Solver(const EigenLayout& layout, void* object, Index vOffset, Index valuesOffset,
                 void* matrix)
      : layout_(layout),
        object_(static_cast<std::byte*>(object)),
        vOffset_(vOffset),
        valuesOffset_(valuesOffset),
        matrix_(layout, matrix) {}

  [[nodiscard]] INLINED const EigenMatrix& matrix() const { return matrix_; }
  [[nodiscard]] INLINED bool isWide() const { return matrix_.rows() < matrix_.columns(); }
  [[nodiscard]] INLINED Index length() const { return std::max(matrix_.rows(), matrix_.columns()); }
  [[nodiscard]] INLINED Index count() const { return std::min(matrix_.rows(), matrix_.columns()); }

  [[nodiscard]] INLINED unsigned option(bool isLong, unsigned kinds = kFull | kThin) const {
    return isLong == isWide() ? 4 * kinds : kinds;
  }

  // It has no columns if `options` do not ask for it.
  [[nodiscard]] INLINED EigenMatrix side(bool isLong, unsigned options) const {
    const bool isV = isLong == isWide();
    EigenLayout square = layout_;
    square.mostRows = square.mostColumns = isV ? layout_.mostColumns : layout_.mostRows;
    const Index rows = isLong ? length() : count();
    const Index columns = (options & option(isLong, kFull)) != 0 ? rows : count();
    return {square, object_ + (isV ? vOffset_ : 0), rows,
            (options & option(isLong)) != 0 ? columns : 0};
  }

  [[nodiscard]] INLINED EigenMatrix values() const {
    const Index most = std::max(layout_.mostRows, layout_.mostColumns);
    return {{layout_.realBytes, 1, 0, 1, 0, most, 1}, object_ + valuesOffset_, count(), 1};
  }

  // The phases of complex vectors, and the columns that complete a full U, are Eigen's own choice.
  // Only its iteration can give their slopes.
  [[nodiscard]] INLINED bool hasChoice(unsigned options) const {
    return (layout_.parts == 2 && (options & (option(true) | option(false))) != 0) ||
           side(true, options).columns() > count();
  }

 private:
  EigenLayout layout_;
  std::byte* object_;
  Index vOffset_, valuesOffset_;
  EigenMatrix matrix_;
};

template <class Number>
INLINED Dense<Number> tall(const Solver& solver) {
  const EigenMatrix& a = solver.matrix();
  return tabulate(solver.length(), solver.count(), [&](Index i, Index j) INLINED_LAMBDA {
    return solver.isWide() ? conjugate(a.at<Number>(j, i)) : a.at<Number>(i, j);
  });
}

// U, from the images of V.
template <class Number>
INLINED Dense<Number> directionsOf(const Dense<Number>& images) {
  Dense<Number> u = tabulate(images.rows(), images.columns(), [&](Index i, Index j) INLINED_LAMBDA {
    return constant(images(i, j));
  });
  for (Index j = 0; j < u.columns(); ++j) {
    double norm = 0;
    for (Index i = 0; i < u.rows(); ++i) norm = __builtin_fmax(norm, sizeOf(u(i, j)));
    if (norm < DBL_MIN) continue;
    for (Index i = 0; i < u.rows(); ++i) u(i, j) = u(i, j) * (1 / norm);
    norm = __builtin_sqrt(realOf(inBasis(u, u, j, j)));
    for (Index i = 0; i < u.rows(); ++i) u(i, j) = u(i, j) * (1 / norm);
  }
  return u;
}

// How one side's vectors turn towards each other. `sign` is 1 for U and -1 for V.
template <class Number>
INLINED Dense<Number> turnsOf(double sign, const Dense<Number>& p, const Dense<double>& sigma,
                              const Gaps& gaps) {
  return tabulate(p.rows(), p.rows(), [&](Index i, Index j) INLINED_LAMBDA {
    markRepeated(p(i, j), false);
    if (i == j && !kIsComplex<Number>) return Number{};
    const Number mirrored = conjugate(p(j, i));
    const Number apart = gaps.divide(p(i, j) - mirrored, sigma(j, 0) + sigma(i, 0)) * (0.5 * sign);
    if (i == j) return apart;
    return apart + gaps.divide(p(i, j) + mirrored, sigma(j, 0) - sigma(i, 0)) * 0.5;
  });
}

// U also moves out of its own span, by (1 - U U*) dA V / sigma.
template <class Number>
INLINED Dense<Number> movesOfLongSide(const EigenMatrix& side, const Dense<Number>& u,
                                      const Dense<Number>& images, const Dense<Number>& p,
                                      const Dense<double>& sigma, const Gaps& gaps) {
  const Index count = u.columns();
  Dense<Number> within = combine(u, turnsOf(1, p, sigma, gaps));
  if (u.rows() == count) return within;
  const Dense<Number> projected = combine(u, p);
  return tabulate(u.rows(), side.columns(), [&](Index i, Index j) INLINED_LAMBDA {
    if (j >= count) return side.at<Number>(i, j);
    return within(i, j) + gaps.divide(images(i, j) - projected(i, j), sigma(j, 0));
  });
}

// How much faster each pair's phase turns in Eigen's iteration than in `moves`.
INLINED Dense<Complex> phasesOf(const EigenMatrix& side, const Dense<Complex>& vectors,
                                const Dense<Complex>& moves) {
  const Dense<Complex> iterated = side.carriers<Complex>();
  return tabulate(vectors.columns(), 1, [&](Index j, Index /*only*/) INLINED_LAMBDA {
    return Complex{0, (inBasis(vectors, iterated, j, j) - inBasis(vectors, moves, j, j)).imaginary};
  });
}

INLINED void addPhases(const Dense<Complex>& phases, const Dense<Complex>& vectors,
                       const Dense<Complex>& moves) {
  for (Index j = 0; j < std::min(phases.rows(), moves.columns()); ++j) {
    for (Index i = 0; i < moves.rows(); ++i)
      moves(i, j) = moves(i, j) + phases(j, 0) * vectors(i, j);
  }
}

template <class Number>
INLINED void attach(const Solver& solver, unsigned options, void* matrix, void* shortVectors) {
  const Index count = solver.count();
  const Dense<Number> v(shortVectors, count, count);
  const Dense<Number> images = times(Dense<Number>(matrix, solver.length(), count), v);
  const EigenMatrix longSide = solver.side(true, options);
  const EigenMatrix shortSide = solver.side(false, options);
  const bool hasLong = longSide.columns() != 0;
  const bool hasShort = shortSide.columns() != 0;
  const EigenMatrix values = solver.values();
  const Dense<Number> u = hasLong ? longSide.constants<Number>(count) : directionsOf(images);
  const Dense<double> sigma = values.constants<double>(1);
  values.clearSlopes();
  for (Index j = 0; j < count; ++j) {
    // At zero it has a kink. U's sign says which side to take, and without U the slope is 0.
    if (hasLong || !(sigma(j, 0) <= 4 * values.rounding() * sigma(0, 0)))
      values.addSlope(j, 0, realOf(inBasis(u, images, j, j)));
  }
  if (count == 0 || (!hasLong && !hasShort)) return;

  const Gaps gaps = Gaps::among(sigma(0, 0), values.rounding());
  const Dense<Number> p = inBasis(u, images);
  const Dense<Number> shortMoves =
      hasShort ? combine(v, turnsOf(-1, p, sigma, gaps)) : Dense<Number>(0, 0);
  const Dense<Number> longMoves =
      hasLong ? movesOfLongSide(longSide, u, images, p, sigma, gaps) : Dense<Number>(0, 0);
  if constexpr (kIsComplex<Number>) {
    const Dense<Complex> phases =
        hasShort ? phasesOf(shortSide, v, shortMoves) : phasesOf(longSide, u, longMoves);
    steadyChoices(phases, shortMoves, longMoves, values.rounding());
    addPhases(phases, v, shortMoves);
    addPhases(phases, u, longMoves);
  }
  shortSide.setSlopes(shortMoves);
  longSide.setSlopes(longMoves);
}

}  // namespace

// The transformer makes a version of this for each type of solver, with all but the first three
// arguments fixed. `iterate` is differentiated, and `compute` is the same as plain code.
extern "C" void* revenant_eigen_svd(void* object, void* matrix, unsigned options,
                                    const EigenLayout* layout, Index vOffset, Index valuesOffset,
                                    Index objectBytes,
                                    void (*allocate)(void*, Index, Index, unsigned),
                                    void* (*iterate)(void*, void*, unsigned),
                                    void* (*compute)(void*, void*, unsigned)) {
  const Solver solver(*layout, object, vOffset, valuesOffset, matrix);
  const bool isComplex = layout->parts == 2;
  void* kept = isComplex ? tall<Complex>(solver).release() : tall<double>(solver).release();
  // The slopes need the short side. If it was not asked for, a first pass finds it.
  unsigned asked = options;
  if ((options & solver.option(false)) == 0) asked = solver.option(false, kFull);
  void* shortVectors = nullptr;
  for (;; asked = options) {
    if (asked == options && solver.hasChoice(options)) {
      iterate(object, matrix, asked);
    } else {
      allocate(object, solver.matrix().rows(), solver.matrix().columns(), asked);
      lend(object, objectBytes);
      solver.side(true, asked).lendToPlainCode();
      solver.side(false, asked).lendToPlainCode();
      solver.values().lendToPlainCode();
      compute(object, matrix, asked);
    }
    if (shortVectors == nullptr) {
      const EigenMatrix side = solver.side(false, asked);
      shortVectors = isComplex ? side.constants<Complex>(solver.count()).release()
                               : side.constants<double>(solver.count()).release();
    }
    if (asked == options) break;
  }
  if (isComplex) {
    attach<Complex>(solver, options, kept, shortVectors);
  } else {
    attach<double>(solver, options, kept, shortVectors);
  }
  return object;
}
