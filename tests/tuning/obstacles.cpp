// Each "line:" comment holds a pattern that --explain must print for its line, and each "not:" one
// that it must not.
#include <cmath>
#include <revenant/revenant.hpp>
#include <vector>

using Vector = std::vector<double>;

[[gnu::noinline]] void multiply(const double* a, const double* x, double* y, int n) {
  for (int i = 0; i < n; ++i) {
    double sum = 0;
    for (int j = 0; j < n; ++j) {
      sum += a[i * n + j] * x[j];  // line: saved: .*overlaps  // not: operands
    }
    y[i] = sum;  // line: active: a write
  }
}

[[gnu::noinline]] void inOneArray(double* work, long n) {
  for (long k = 0; k < n; ++k) {
    work[2 * n + k] = work[k] * work[n + k];  // line: taped: +16 bytes in each .*one large work
  }
}

struct Field {
  double* values;
  long count;
  char* flags;
};

[[gnu::noinline]] double throughAliases(Field& field) {
  double sum = 0;
  for (long k = 0; k < field.count; ++k) {  // line: not counted, because of a possible alias
    field.flags[k] = 1;                     // line: writes no active number
    sum += field.values[k];                 // line: which block.*possible alias
  }
  return sum;
}

[[gnu::noinline]] double withOwnFields(const Field& field) {
  field.flags[field.count - 1] = 1;  // not: active
  return field.values[0];            // line: active: a read
}

// inOneArray and throughAliases, with the hints followed.
[[gnu::noinline]] double mended(const double* a, const double* b, double* c, char* flags, long n) {
  for (long k = 0; k < n; ++k) {  // not: hint
    c[k] = a[k] * b[k];           // line: saved  // not: each iteration
  }
  for (long k = 0; k < n; ++k) flags[k] = 1;  // not: active
  return c[0];
}

[[gnu::noinline]] double halve(double x) {
  while (x > 1e-3) {  // line: how often the loop ran.*is not counted: its number
    x = std::sin(x) / 2;
  }
  return x;
}

[[gnu::noinline]] double withACall(const Vector& x) {
  double sum = 0;
  for (const double each : x) {
    sum += each * halve(each);  // line: active: .*a call.*the loop makes a call
  }
  return sum;
}

[[gnu::noinline]] double branch(double x) {
  if (std::sin(x) > 0.5) {  // line: which way it branched
    return std::exp(x);
  }
  return std::log(x);
}

int main() {
  constexpr int kSize = 12;
  const auto f = [](Vector x) {
    const int n = static_cast<int>(std::sqrt(x.size()));
    Vector y(n);
    std::vector<char> flags(n);
    multiply(x.data(), x.data(), y.data(), n);
    inOneArray(y.data(), n / 3);
    std::vector<Field> fields(n, {y.data(), n, flags.data()});
    std::vector<char> otherFlags(n);
    return mended(x.data(), &x[n], y.data(), otherFlags.data(), n) + throughAliases(fields.back()) +
           withOwnFields({y.data(), n, otherFlags.data()}) + withACall(x) + branch(x[0]);
  };
  return revenant::check_gradient(f, Vector(kSize * kSize, 0.3)) ? 0 : 1;
}
