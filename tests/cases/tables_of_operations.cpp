// C's tables of operations. Each function reaches its call in another way, and all have one type.
#include <cmath>
#include <cstring>
#include <vector>

namespace {

using Operation = double (*)(double);

template <int Way>
double wave(double x) {
  return std::sin(Way * x);
}

struct Table {
  const char* name;
  Operation first, second;
  void (*install)(struct Solver*, Operation);
};
struct LongerTable {
  const char* name;
  Operation first, second;
  long more[3];
};
struct Solver {
  double scale;
  long steps[4];
  Operation copied, installed, returned, listed, punned;
};
struct Slot {
  char tag;
  double weight;
  Operation target;
};
struct Head {
  Operation only;
  float unused;
};

[[gnu::noinline]] void install(Solver* solver, Operation operation) {
  solver->installed = operation;
}

Table table{"global", wave<1>, wave<2>, install};
LongerTable longer{"longer", wave<3>, wave<4>, {}};
Head head{wave<5>, 0};
Operation list[]{wave<6>, wave<7>};

[[gnu::noinline]] Operation choose(bool isFirst) { return isFirst ? wave<8> : wave<9>; }
[[gnu::noinline]] void set(Operation* place, Operation operation) { *place = operation; }
[[gnu::noinline]] double both(const Table* of, double x) { return of->first(x) * of->second(x); }
[[gnu::noinline]] double through(const Slot* slot, double x) { return slot->target(x); }

[[gnu::noinline]] double run(const Solver* solver, double x) {
  return solver->copied(x) + solver->installed(x) + solver->returned(x) + solver->listed(x) +
         solver->punned(x);
}

}  // namespace

double objective(const std::vector<double>& x) {
  Table alike{};
  std::memcpy(&alike, &longer, sizeof alike);
  Slot slot{};
  set(&slot.target, wave<10>);
  Solver solver{};
  solver.copied = head.only;
  table.install(&solver, wave<11>);
  solver.returned = choose(x[0] > 0);
  solver.listed = list[x.size() % 2];
  solver.punned = slot.target;
  const Solver again = solver;
  return both(&table, x[0]) + both(&alike, x[1]) + through(&slot, x[2]) + run(&again, x[0] * x[2]);
}

std::vector<double> point() { return {0.3, 0.7, -0.4}; }
