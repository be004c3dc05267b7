// Linear algebra for models that attach derivatives to a library's results. A matrix holds either
// constants, or *carriers*: numbers whose slopes matter and whose values do not. All of this is
// inlined, so that the analyses can tell the two apart.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <new>
#include <type_traits>

#include "bitcode/marks.hpp"
#include "revenant/passive.h"

namespace revenant::detail::slopes {

using Index = std::ptrdiff_t;

// std::complex would call the library to repair a product that is not a number.
struct Complex {
  double real = 0;
  double imaginary = 0;
};

INLINED Complex operator+(Complex a, Complex b) {
  return {a.real + b.real, a.imaginary + b.imaginary};
}
INLINED Complex operator-(Complex a, Complex b) {
  return {a.real - b.real, a.imaginary - b.imaginary};
}
INLINED Complex operator*(Complex a, double b) { return {a.real * b, a.imaginary * b}; }
INLINED Complex operator*(Complex a, Complex b) {
  return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

INLINED double realOf(double a) { return a; }
INLINED double realOf(Complex a) { return a.real; }
INLINED double conjugate(double a) { return a; }
INLINED Complex conjugate(Complex a) { return {a.real, -a.imaginary}; }
INLINED double sizeOf(double a) { return __builtin_fabs(a); }
INLINED double sizeOf(Complex a) { return sizeOf(a.real) + sizeOf(a.imaginary); }
INLINED double inverseOf(double a) { return 1 / a; }
INLINED Complex inverseOf(Complex a) {
  const Complex unit = a * (1 / sizeOf(a));
  return conjugate(unit) * (1 / (realOf(unit * conjugate(unit)) * sizeOf(a)));
}

INLINED double constant(double a) { return revenant_stop_gradient(a); }
INLINED Complex constant(Complex a) { return {constant(a.real), constant(a.imaginary)}; }

template <class Number>
inline constexpr bool kIsComplex = std::is_same_v<Number, Complex>;

// By columns. It starts as zeros.
template <class Number>
class Dense {
 public:
  INLINED Dense(Index rows, Index columns)
      : Dense(std::calloc(rows * columns + 1, sizeof(Number)), rows, columns) {
    if (entries_ == nullptr) throw std::bad_alloc();
  }
  // Takes back what release() gave.
  INLINED Dense(void* entries, Index rows, Index columns)
      : entries_(static_cast<Number*>(entries)), rows_(rows), columns_(columns) {}
  INLINED Dense(Dense&& other) noexcept : Dense(other.release(), other.rows_, other.columns_) {}
  INLINED ~Dense() { std::free(entries_); }

  INLINED void* release() {
    void* entries = entries_;
    entries_ = nullptr;
    return entries;
  }

  INLINED Number& operator()(Index i, Index j) const { return entries_[i + j * rows_]; }
  [[nodiscard]] INLINED Index rows() const { return rows_; }
  [[nodiscard]] INLINED Index columns() const { return columns_; }

 private:
  Number* entries_;
  Index rows_, columns_;
};

template <class Entry>
INLINED auto tabulate(Index rows, Index columns, const Entry& entry) {
  Dense<decltype(entry(0, 0))> made(rows, columns);
  for (Index j = 0; j < columns; ++j) {
    for (Index i = 0; i < rows; ++i) made(i, j) = entry(i, j);
  }
  return made;
}

template <class Number>
INLINED Dense<Number> conjugateTranspose(const Dense<Number>& a) {
  return tabulate(a.columns(), a.rows(),
                  [&](Index i, Index j) INLINED_LAMBDA { return conjugate(a(j, i)); });
}

template <class Number>
INLINED Dense<Number> times(const Dense<Number>& carriers, const Dense<Number>& constants) {
  Dense<Number> product(carriers.rows(), constants.columns());
  for (Index j = 0; j < constants.columns(); ++j) {
    for (Index k = 0; k < constants.rows(); ++k) {
      const Number factor = constants(k, j);
      for (Index i = 0; i < carriers.rows(); ++i)
        product(i, j) = product(i, j) + carriers(i, k) * factor;
    }
  }
  return product;
}

// The conjugate transpose of `constants`, times `carriers`.
template <class Number>
INLINED Dense<Number> inBasis(const Dense<Number>& constants, const Dense<Number>& carriers) {
  return conjugateTranspose(times(conjugateTranspose(carriers), constants));
}

template <class Number>
INLINED Dense<Number> combine(const Dense<Number>& constants, const Dense<Number>& carriers) {
  return inBasis(conjugateTranspose(constants), carriers);
}

// One entry of inBasis.
template <class Number>
INLINED Number inBasis(const Dense<Number>& constants, const Dense<Number>& carriers, Index i,
                       Index j) {
  Number sum{};
  for (Index k = 0; k < constants.rows(); ++k)
    sum = sum + carriers(k, j) * conjugate(constants(k, i));
  return sum;
}

}  // namespace revenant::detail::slopes
