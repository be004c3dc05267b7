#include <gtest/gtest.h>

#include <cmath>
#include <memory>
#include <revenant/revenant.hpp>
#include <vector>

#include "errors.hpp"
#include "native_library.hpp"
#include "stiff_solver.hpp"

namespace {

struct Node {
  double stiffness;
  float weight;
  int id;
};

struct Mesh {
  Mesh() {
    for (int k = 0; k < 3; ++k) nodes.push_back(std::make_unique<Node>(Node{2.0 + k, 0.5F, k}));
  }
  std::vector<std::unique_ptr<Node>> nodes;
  std::vector<double> u{1, 2, 3};
};

double energy(const Mesh& mesh) {
  double sum = 0;
  for (const auto& node : mesh.nodes) {
    sum += node->weight * node->stiffness * mesh.u[node->id] * mesh.u[node->id];
  }
  return sum;
}

double scale = 2;

TEST(Record, FindsInputsInsideTheCallersStructures) {
  const Mesh mesh;
  double local = 3;
  auto run = revenant::record([&] { return scale * local * energy(mesh); });
  run.backward();
  EXPECT_EQ(run.value(), 6 * 25);
  EXPECT_EQ(run.adjoint(&mesh.nodes[2]->stiffness), 6 * 4.5);
  EXPECT_EQ(run.adjoint(&mesh.nodes[1]->weight), 6 * 12.0F);
  EXPECT_EQ(run.adjoint(&mesh.u[1]), 6 * 6);
  EXPECT_EQ(run.adjoint(&local), 2 * 25);
  EXPECT_EQ(run.adjoint(&scale), 3 * 25);
}

TEST(Record, SweepsAgainFromOutputsLeftInMemory) {
  Mesh mesh;
  auto run = revenant::record([&] {
    for (const auto& node : mesh.nodes) mesh.u[node->id] *= node->stiffness * mesh.u[0];
  });
  EXPECT_PRED2(mentions, errorOf([&] { run.backward(); }), "seed an output first");
  run.seed(&mesh.u[1], 1.0);
  run.backward();
  // u1 k1 (k0 u0^2), by the values that they had when the run began.
  EXPECT_EQ(run.adjoint(mesh.u.data()), 24);
  EXPECT_EQ(run.adjoint(&mesh.u[1]), 6);
  run.backward();
  EXPECT_EQ(run.adjoint(&mesh.u[1]), 6);
  run.clear();
  EXPECT_EQ(run.adjoint(&mesh.u[1]), 0);
  run.seed(mesh.u.data(), 0.5);
  run.seed(mesh.u.data(), 1.0);
  run.backward();
  EXPECT_EQ(run.adjoint(&mesh.nodes[0]->stiffness), 1.5);
  EXPECT_EQ(run.adjoint(&mesh.u[1]), 0);
}

TEST(Record, KeepsInputsThatTheCallFreesAndOutputsThatItAllocates) {
  Mesh mesh;
  const double* stiffness = &mesh.nodes[1]->stiffness;
  const double* oldU = mesh.u.data();
  auto run = revenant::record([&] {
    const double k = mesh.nodes[1]->stiffness;
    mesh.nodes.clear();
    mesh.nodes.push_back(std::make_unique<Node>(Node{k * k, 1, 0}));
    mesh.u = std::vector<double>(4, mesh.u[2] * mesh.nodes[0]->stiffness);
  });
  run.seed(&mesh.u[3], 1.0);
  run.backward();
  EXPECT_EQ(run.adjoint(stiffness), 18);
  EXPECT_EQ(run.adjoint(oldU + 2), 9);
  EXPECT_PRED2(mentions, errorOf([&] { static_cast<void>(run.adjoint(mesh.u.data())); }),
               "allocated by the recorded call");
}

TEST(Record, OutlivesLaterRunsAndChangesToItsInputs) {
  std::vector<double> a(1000, 2.0);
  const auto squares = [&] {
    double sum = 0;
    for (const double each : a) sum += each * each;
    return sum;
  };
  auto first = revenant::record(squares);
  a[7] = 5;
  auto second = revenant::record(squares);
  a[7] = 0;
  second.backward();
  first.backward();
  EXPECT_EQ(first.adjoint(&a[7]), 4);
  EXPECT_EQ(second.adjoint(&a[7]), 10);
}

TEST(Record, SaysWhenItIsMisused) {
  double x = 1;
  auto run = revenant::record([&] { return x; });
  EXPECT_PRED2(mentions, errorOf([&] { static_cast<void>(run.adjoint(&x)); }), "call backward()");
  EXPECT_PRED2(mentions, errorOf([&] { run.seed(static_cast<double*>(nullptr), 1); }), "null");
}

TEST(Record, RefusesToGiveTheCallersMemoryToALibrary) {
  const Mesh mesh;
  EXPECT_PRED2(mentions, errorOf([&] {
                 static_cast<void>(revenant::record([&] { return native::sum(mesh.u.data(), 3); }));
               }),
               "native::sum");
}

TEST(Record, RefusesOnlyTheInputsThatReachALibrary) {
  double lost = 2;
  double fine = 3;
  auto run = revenant::record([&] { return native::square(lost) + fine * fine; });
  run.backward();
  EXPECT_EQ(run.adjoint(&fine), 6);
  EXPECT_PRED2(mentions, errorOf([&] { static_cast<void>(run.adjoint(&lost)); }), "native::square");
}

// The library returns at once for an argument of 0, which only `offset` can move.
TEST(Record, ALibrarysSpecialCaseRefusesOnlyTheInputsThatItDrops) {
  double factor = 3;
  double offset = 0;
  const auto f = [&] { return factor * std::cyl_bessel_j(0, factor * offset); };
  auto run = revenant::record(f);
  for (int sweep = 0; sweep < 2; ++sweep) {
    run.backward();
    EXPECT_EQ(run.adjoint(&factor), 1);
    EXPECT_PRED2(mentions, errorOf([&] { static_cast<void>(run.adjoint(&offset)); }),
                 "special case");
    run.clear();
  }
  for (const auto& [input, isSeeded] :
       {std::pair{&factor, true}, {&offset, true}, {&factor, false}, {&offset, false}}) {
    auto marked = revenant::record_marked([&] {
      revenant::input("x", input);
      const double result = f();
      revenant::output("y", &result);
      return result;
    });
    if (isSeeded) marked.seed("y", 0, 1);
    marked.backward();
    if (input == &factor) {
      EXPECT_EQ(marked.adjoints("x")[0], 1);
    } else {
      EXPECT_PRED2(mentions, errorOf([&] { static_cast<void>(marked.adjoints("x")); }),
                   "special case");
    }
  }
}

TEST(Record, JudgesAdaptiveStepsForEachInput) {
  const std::vector<double> rates{2, 500};
  auto run = revenant::record(
      [&] { return stiff::solve(rates[0], 1e-10) + stiff::solve(rates[1], 1e-6); });
  for (int sweep = 0; sweep < 2; ++sweep) {
    run.clear();
    run.backward();
    EXPECT_NEAR(run.adjoint(rates.data()), stiff::exactSlope(2), 1e-7);
    EXPECT_PRED2(mentions, errorOf([&] { static_cast<void>(run.adjoint(&rates[1])); }),
                 "the size of an adaptive step");
  }
}

TEST(Record, JudgesAShortcutBesideACoarseRounding) {
  const std::vector<double> x{0, 1.234};
  auto run = revenant::record(
      [&] { return (x[0] == 0 ? 1 : std::expm1(x[0]) / x[0]) + std::round(x[1] * 100) / 100; });
  run.backward();
  EXPECT_PRED2(mentions, errorOf([&] { static_cast<void>(run.adjoint(x.data())); }),
               "patches a formula");
}

TEST(Record, JudgesEachShortcutInItsOwnUnits) {
  const std::vector<double> x{0, 0};
  for (const bool isNamed : {false, true}) {
    auto run = revenant::record([&] {
      double input = x[0];
      revenant::input("input", &input);
      const double zero = isNamed ? input : x[0];
      double sum = x[1];
      for (const double large : std::vector{1e12 * (zero + 1), 0 * zero}) {
        if (large != 0) sum += large * std::exp(x[1]);
      }
      return sum + (zero == 0 ? 1 : std::expm1(zero) / zero);
    });
    run.backward();
    EXPECT_PRED2(mentions, errorOf([&] {
                   static_cast<void>(isNamed ? run.adjoints("input")[0] : run.adjoint(x.data()));
                 }),
                 "patches a formula");
    EXPECT_EQ(run.adjoint(&x[1]), 1e12 + 1);
  }
}

TEST(Record, JudgesCancellationsForEachInput) {
  std::vector<double> x{1e-5, 2e-8, 2e-8};
  auto run = revenant::record([&] {
    revenant::input("named", &x[2]);
    double sum = 0;
    for (const double each : x) sum += (std::exp(each) - 1) / each;
    return sum;
  });
  run.backward();
  EXPECT_NEAR(run.adjoint(x.data()), 0.5, 1e-4);
  EXPECT_PRED2(mentions, errorOf([&] { static_cast<void>(run.adjoint(&x[1])); }), "nearly 0 / 0");
  EXPECT_PRED2(mentions, errorOf([&] { static_cast<void>(run.adjoints("named")); }),
               "nearly 0 / 0");
}

TEST(Record, JudgesAdaptiveStepsForANamedInput) {
  const auto runAt = [](double rate, double tolerance) {
    auto run = revenant::record([=]() mutable {
      revenant::input("rate", &rate);
      return stiff::solve(rate, tolerance);
    });
    run.backward();
    return run.adjoints("rate")[0];
  };
  EXPECT_NEAR(runAt(2, 1e-10), stiff::exactSlope(2), 1e-7);
  EXPECT_PRED2(mentions, errorOf([&] { runAt(500, 1e-6); }), "the size of an adaptive step");
}

}  // namespace
