// Whatever goes wrong on one rank, all throw, and the next gradient is right.
#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <stdexcept>

#include "../api/errors.hpp"
#include "../api/stiff_solver.hpp"
#include "traffic.hpp"

extern "C" double relax_in_c(const double* x);

namespace {

using testing::AllOf;
using testing::HasSubstr;

class Failures : public testing::Test {
 protected:
  // Only neighbours talk, so no rank sees all the others.
  static double chain(Vector x) {
    for (int k = 0; k < 3; ++k) {
      MPI_Sendrecv_replace(&x[k], 1, MPI_DOUBLE, nextRank() > 0 ? nextRank() : MPI_PROC_NULL, 0,
                           rankIn() > 0 ? rankIn() - 1 : MPI_PROC_NULL, 0, MPI_COMM_WORLD,
                           MPI_STATUS_IGNORE);
      x[k + 1] *= x[k];
    }
    return mix(x);
  }

  // Brings the ranks back into step after tests in which they took different numbers of gradients.
  void SetUp() override { revenant::gradient(total, 1.0); }
  void TearDown() override { expectExactDerivatives(chain); }

  template <class F>
  static std::string gradientError(F f) {
    return errorOf([&] { revenant::gradient(f, point()); });
  }
  template <class F>
  static std::string tangentError(F f) {
    return errorOf([&] { revenant::tangent(f, point(), point(1)); });
  }
  template <class F, class Matcher>
  static void expectRefusal(F f, const Matcher& matcher) {
    EXPECT_THAT(gradientError(f), matcher);
    EXPECT_THAT(tangentError(f), matcher);
  }
  static bool isLast() { return nextRank() == 0; }
};

TEST_F(Failures, TapeLimitOnOneRank) {
  revenant::set_tape_limit(isLast() ? 64 : 0);
  const std::string error = gradientError(chain);
  revenant::set_tape_limit(0);
  EXPECT_THAT(error, HasSubstr("the tape passed its limit"));
  if (!isLast()) EXPECT_THAT(error, HasSubstr("on rank " + std::to_string(sizeOf() - 1)));
}

// Only the last rank has the test, and only the first rank's inputs can move its zero.
TEST_F(Failures, AShortcutOnOneRankIsProbedByAll) {
  for (const bool isCollective : {false, true}) {
    double slope = 0;
    const auto f = [&](const Vector& x) {
      double zero = rankIn() == 0 ? slope * (x[0] - revenant::stop_gradient(x[0])) : 0;
      if (isCollective) {
        MPI_Bcast(&zero, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
      } else {
        if (rankIn() > 0)
          MPI_Recv(&zero, 1, MPI_DOUBLE, rankIn() - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (!isLast()) MPI_Send(&zero, 1, MPI_DOUBLE, rankIn() + 1, 0, MPI_COMM_WORLD);
      }
      if (!isLast()) return mix(x);
      return mix(x) + (zero != 0 ? zero * x[1] : 0);
    };
    expectExactDerivatives(f);
    slope = 1;
    expectRefusal(f, HasSubstr("skips"));
  }
}

// The first rank's test is harmless, but its numbers are in far larger units.
TEST_F(Failures, AShortcutIsNotExcusedByAnotherRanks) {
  const auto f = [&](const Vector& x) {
    double zero = x[0] - revenant::stop_gradient(x[0]);
    MPI_Bcast(&zero, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    double sum = 0;
    for (const double large :
         Vector(rankIn() == 0 ? Vector{1e12 * (zero + 1), 0 * zero} : Vector())) {
      if (large != 0) sum += large * x[1];
    }
    return isLast() ? sum + (zero == 0 ? 1 : std::expm1(zero) / zero) : sum;
  };
  EXPECT_THAT(gradientError(f), HasSubstr("cannot differentiate a test"));
}

TEST_F(Failures, ACancellationOnOneRankIsJudgedByAll) {
  const auto f = [&](double x) {
    MPI_Bcast(&x, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    return isLast() ? (std::exp(x) - 1) / x : 0;
  };
  EXPECT_NEAR(revenant::gradient(f, 1e-5).gradient, rankIn() == 0 ? 0.5 : 0, 1e-4);
  EXPECT_THAT([&] { revenant::gradient(f, 2e-8); },
              testing::ThrowsMessage<revenant::Error>(HasSubstr("nearly 0 / 0")));
}

// Only the last rank integrates, at a rate that only the first rank's input moves.
TEST_F(Failures, AdaptiveStepsOnOneRankAreJudgedByAll) {
  double tolerance = 1e-10;
  const auto f = [&](double rate) {
    MPI_Bcast(&rate, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    return isLast() ? stiff::solve(rate, tolerance) : 0;
  };
  EXPECT_NEAR(revenant::gradient(f, 2.0).gradient, rankIn() == 0 ? stiff::exactSlope(2) : 0, 1e-7);
  tolerance = 1e-6;
  EXPECT_THAT([&] { revenant::gradient(f, 500.0); },
              testing::ThrowsMessage<revenant::Error>(HasSubstr("the size of an adaptive step")));
}

// The first rank takes a root of zero, and the last may square it.
TEST_F(Failures, AnInfiniteSlopeOnOneRankIsJudgedByAll) {
  bool isSquared = false;
  const auto f = [&](const Vector& x) {
    double root = rankIn() == 0 ? std::sqrt(x[0] - revenant::stop_gradient(x[0])) : 0;
    MPI_Bcast(&root, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    return mix(x) + (isLast() && isSquared ? root * root : 0);
  };
  expectExactDerivatives(f);
  isSquared = true;
  EXPECT_THAT(gradientError(f), HasSubstr("an infinite slope"));
}

TEST_F(Failures, AProductOverRanksDoesNotHideInfiniteSlopes) {
  if (sizeOf() == 1) GTEST_SKIP() << "one root has an infinite slope";
  const auto f = [](const Vector& x) {
    double root = rankIn() < 2 ? std::sqrt(x[0] - revenant::stop_gradient(x[0])) : 1;
    MPI_Allreduce(MPI_IN_PLACE, &root, 1, MPI_DOUBLE, MPI_PROD, MPI_COMM_WORLD);
    return root;
  };
  EXPECT_THAT(gradientError(f), HasSubstr("an infinite slope"));
  EXPECT_THAT(tangentError(f), HasSubstr("an infinite slope"));
}

// Finds the root of each number plus 3, and judges by all ranks' changes or by its own.
void relax(Vector& roots, const Vector& x, bool isShared) {
  for (double largest = 1; largest > 1e-13;) {
    double own = 0;
    for (std::size_t k = 0; k < x.size(); ++k) {
      const double next = (3 + x[k] + roots[k]) / (1 + roots[k]);
      own = std::max(own, std::abs(next - roots[k]));
      roots[k] = next;
    }
    if (isShared) {
      MPI_Allreduce(&own, &largest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    } else {
      largest = own;
    }
  }
}

TEST_F(Failures, AnIterationIsJudgedByTheInputsOfAllRanks) {
  for (const bool isShared : {false, true}) {
    Vector guess(point().size(), 1);
    const auto f = [&](Vector x) {
      MPI_Bcast(x.data(), static_cast<int>(x.size()), MPI_DOUBLE, 0, MPI_COMM_WORLD);
      Vector roots = guess;
      for (int solves = 0; solves < 2 && (isShared || isLast()); ++solves)
        relax(roots, x, isShared);
      return roots;
    };
    const auto mixed = [&](const Vector& x) { return mix(f(x)); };
    expectExactDerivatives(mixed);
    guess = f(point());
    expectRefusal(mixed, HasSubstr("an iteration"));
  }
}

TEST_F(Failures, ExceptionAtAnyPointOfSeededTraffic) {
  for (int seed = 0; seed < 40; ++seed) {
    const bool throws = rankIn() == seed % sizeOf() || (seed >= 30 && isLast());
    const auto f = [&](const Vector& x) {
      Traffic traffic(x, seed + 1);
      for (int half = 0; half < 8; ++half) {
        if (throws && half == (seed / 4 + rankIn()) % 8) throw revenant::Error("it diverged");
        half % 2 == 0 ? traffic.start() : traffic.finish();
      }
      return total(traffic.result());
    };
    EXPECT_THAT(gradientError(f), HasSubstr("it diverged")) << seed;
    if (seed % 3 == 0) EXPECT_THAT(tangentError(f), HasSubstr("it diverged")) << seed;
    if (seed % 2 == 0) expectExactDerivatives(chain);
  }
}

TEST_F(Failures, ThrowerKeepsItsOwnExceptionWhileCodeInCIsLeft) {
  const auto f = [](const Vector& x) {
    if (isLast()) throw std::domain_error("before any message");
    return relax_in_c(x.data());
  };
  if (isLast()) {
    EXPECT_THROW(revenant::gradient(f, point()), std::domain_error);
  } else {
    EXPECT_THAT(gradientError(f), HasSubstr("before any message"));
  }
}

TEST_F(Failures, DestructorThatCommunicatesIsNotThrownThrough) {
  struct Fence {
    ~Fence() { MPI_Barrier(MPI_COMM_WORLD); }
  };
  const auto f = [](const Vector& x) {
    if (isLast()) throw revenant::Error("it diverged");
    const Fence fence;
    return x[0];
  };
  expectRefusal(f, HasSubstr("it diverged"));
}

TEST_F(Failures, FunctionWithNoRuleIsRefusedByNameOnlyForActiveData) {
  for (const bool isActive : {true, false}) {
    const auto f = [isActive](const Vector& x) {
      Vector shared{isActive ? x[0] : 2.0};
      MPI_Request request;
      MPI_Ibcast(shared.data(), 1, MPI_DOUBLE, 0, MPI_COMM_WORLD, &request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      return shared[0] * x[1];
    };
    if (isActive) {
      expectRefusal(f, AllOf(HasSubstr("'MPI_Ibcast'"), HasSubstr("failures_test.cpp:")));
    } else {
      expectExactDerivatives(f);
    }
  }
}

TEST_F(Failures, ReductionWithNoRuleIsRefusedOnlyIfItsResultCounts) {
  MPI_Op op;
  MPI_Op_create([](void* in, void* into, int*,
                   MPI_Datatype*) { *static_cast<double*>(into) += *static_cast<double*>(in); },
                1, &op);
  const auto custom = [op](const Vector& x) {
    double sum = 0;
    MPI_Allreduce(&x[0], &sum, 1, MPI_DOUBLE, op, MPI_COMM_WORLD);
    return sum;
  };
  expectRefusal(custom, AllOf(HasSubstr("'MPI_Allreduce'"), HasSubstr("no rule")));
  expectExactDerivatives([&](const Vector& x) { return custom(x) > 0 ? x[1] : x[2]; });
  MPI_Op_free(&op);

  const auto prefix = [](const Vector& x) {
    double sum = 0;
    MPI_Exscan(&x[0], &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return isLast() ? sum : 0;
  };
  expectRefusal(prefix, HasSubstr("'MPI_Exscan'"));
}

double scale = 1;

TEST_F(Failures, OperatorThatUsesAnActiveVariableIsRefused) {
  MPI_Op op;
  MPI_Op_create(
      [](void* in, void* into, int*, MPI_Datatype*) {
        *static_cast<double*>(into) += scale * *static_cast<double*>(in);
      },
      1, &op);
  const auto scaledBy = [op](double factor) {
    scale = factor;
    double sum = 1;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, op, MPI_COMM_WORLD);
    return sum;
  };
  expectRefusal(
      [&](const Vector& x) { return scaledBy(x[0]); },
      AllOf(HasSubstr("an operator of the program's own"), HasSubstr("failures_test.cpp:")));
  expectExactDerivatives([&](const Vector& x) { return x[0] * scaledBy(2); });
  MPI_Op_free(&op);
}

TEST_F(Failures, WriteByAnAttributesCallbackIsRefused) {
  int key = 0;
  const auto doubles = [](MPI_Comm, int, void* number, void*) {
    *static_cast<double*>(number) *= 2;
    return MPI_SUCCESS;
  };
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, doubles, &key, nullptr);
  double number = 0;
  const auto errorOfFreeing = [&](auto errorOfMode) {
    MPI_Comm own;
    MPI_Comm_dup(MPI_COMM_WORLD, &own);
    MPI_Comm_set_attr(own, key, &number);
    return errorOfMode([&](const Vector& x) {
      number = x[0];
      MPI_Comm_free(&own);
      return number;
    });
  };
  EXPECT_THAT(errorOfFreeing([](auto f) { return gradientError(f); }), HasSubstr("calls back"));
  EXPECT_THAT(errorOfFreeing([](auto f) { return tangentError(f); }), HasSubstr("calls back"));
  MPI_Comm_free_keyval(&key);
}

TEST_F(Failures, MessageThatPartsANumbersLastTwoBytesIsRefused) {
  const auto copying = [](int first, int count, bool isSourceActive) {
    return [=](const Vector& x) {
      const double source = isSourceActive ? x[0] : 0.75;
      double target = isSourceActive ? 0.75 : x[0];
      MPI_Sendrecv(reinterpret_cast<const char*>(&source) + first, count, MPI_BYTE, 0, 0,
                   reinterpret_cast<char*>(&target) + first, count, MPI_BYTE, 0, 0, MPI_COMM_SELF,
                   MPI_STATUS_IGNORE);
      return total(target);
    };
  };
  for (const bool isSourceActive : {false, true}) {
    expectRefusal(copying(0, 7, isSourceActive), HasSubstr("last two bytes"));
    expectRefusal(copying(7, 1, isSourceActive), HasSubstr("last two bytes"));
  }
  EXPECT_EQ(revenant::gradient(copying(4, 4, true), point()).gradient[0], sizeOf());
}

TEST_F(Failures, ReductionOfIntegersIsRefusedOnlyIfTheyAreANumbersBits) {
  const auto greatest = [](int own) {
    int result = 0;
    MPI_Allreduce(&own, &result, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    return result;
  };
  expectRefusal(
      [=](const Vector& x) -> double {
        return std::bit_cast<float>(greatest(std::bit_cast<int>(static_cast<float>(x[0]))));
      },
      AllOf(HasSubstr("'MPI_Allreduce'"), HasSubstr("no rule")));
  expectExactDerivatives([=](const Vector& x) { return x[1] * greatest(x[0] > 0.1 ? 3 : 2); });
}

TEST_F(Failures, PersistentRequest) {
  static double buffer = 0;
  static MPI_Request request;
  MPI_Send_init(&buffer, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &request);
  const auto f = [](const Vector& x) {
    buffer = x[0];
    if (isLast()) MPI_Start(&request);
    return total(x[1]);
  };
  expectRefusal(f, HasSubstr("'MPI_Start'"));
  MPI_Request_free(&request);
}

TEST_F(Failures, BadArgumentsOnOneRank) {
  const auto misuse = [](int count, int room, int target, MPI_Datatype type, const char* cause) {
    const auto f = [=](const Vector& x) {
      Vector in(4);
      MPI_Sendrecv(x.data(), isLast() ? count : 2, isLast() ? type : MPI_DOUBLE,
                   isLast() ? target : nextRank(), 0, in.data(), room, MPI_DOUBLE, previousRank(),
                   0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      return mix(in);
    };
    expectRefusal(
        f, AllOf(HasSubstr("failures_test.cpp:"), HasSubstr("'MPI_Sendrecv'"), HasSubstr(cause)));
  };
  misuse(-1, 4, 0, MPI_DOUBLE, "count is negative");
  misuse(2, 4, 77, MPI_DOUBLE, "there is no rank 77");
  misuse(2, 4, 0, MPI_DATATYPE_NULL, "MPI_DATATYPE_NULL");
  misuse(3, 2, 0, MPI_DOUBLE, "24 bytes came for a buffer of 16");
  misuse(1000, 4, 0, MPI_DOUBLE, "beyond the buffer's allocation");
}

TEST_F(Failures, MessageThatIsNotReceived) {
  const auto f = [](const Vector& x) {
    if (isLast()) MPI_Send(&x[0], 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    return total(x[1]);
  };
  expectRefusal(f, HasSubstr("did not receive"));
}

TEST_F(Failures, ReceiveThatIsLeftPending) {
  static double never = 0;
  const auto f = [](const Vector& x) {
    MPI_Request request;
    if (isLast()) MPI_Irecv(&never, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &request);
    return total(x[1]);
  };
  expectRefusal(f, HasSubstr("still pending"));
}

void waitUnseen(MPI_Request* request) { MPI_Wait(request, MPI_STATUS_IGNORE); }
REVENANT_PASSIVE(waitUnseen);

TEST_F(Failures, ReceiveThatAPassiveFunctionWaitsFor) {
  const auto f = [](Vector x) {
    for (int k = 0; k < 2; ++k) {
      MPI_Request request;
      MPI_Irecv(&x[k], 1, MPI_DOUBLE, previousRank(), 0, MPI_COMM_WORLD, &request);
      MPI_Send(&x[3], 1, MPI_DOUBLE, nextRank(), 0, MPI_COMM_WORLD);
      MPI_Barrier(MPI_COMM_WORLD);
      if (k == 0) waitUnseen(&request);
      MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    return mix(x);
  };
  expectRefusal(f, testing::AnyOf(HasSubstr("waited for outside"), HasSubstr("still pending")));
}

TEST_F(Failures, MessageFromOutsideTheRun) {
  double early = 1;
  MPI_Request request;
  MPI_Isend(&early, 1, MPI_DOUBLE, nextRank(), 3, MPI_COMM_WORLD, &request);
  const auto receive = [](double* into) {
    MPI_Recv(into, 1, MPI_DOUBLE, previousRank(), 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  };
  for (int way = 0; way < 4; ++way) {
    const auto f = [&](Vector x) {
      MPI_Request pending = MPI_REQUEST_NULL;
      if (way == 0) receive(x.data());
      MPI_Irecv(x.data(), 1, MPI_DOUBLE, previousRank(), 3, MPI_COMM_WORLD, &pending);
      int index = 0;
      if (way == 1) MPI_Wait(&pending, MPI_STATUS_IGNORE);
      if (way == 2) MPI_Waitany(1, &pending, &index, MPI_STATUS_IGNORE);
      for (int isDone = 0; isDone == 0;) MPI_Test(&pending, &isDone, MPI_STATUS_IGNORE);
      return x[0];
    };
    expectRefusal(f, HasSubstr("sent from outside differentiated code"));
  }
  double late = 0;
  receive(&late);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQ(late, early);
}

TEST_F(Failures, RankThatStaysOutsideTheRunIsNotWaitedForWithoutEnd) {
  const auto sends = [](Vector x) {
    if (rankIn() == 0) MPI_Send(&x[0], 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
    if (rankIn() == 1) MPI_Recv(&x[1], 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return x[1];
  };
  const auto receives = [](Vector x) {
    if (rankIn() == 1) MPI_Ssend(&x[0], 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    if (rankIn() == 0)
      MPI_Recv(&x[1], 1, MPI_DOUBLE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return x[1];
  };
  const auto expectTimeout = [](auto f) {
    // The others stay in a plain call until rank 0 has given up.
    if (rankIn() != 0) MPI_Barrier(MPI_COMM_WORLD);
    if (rankIn() == 0) setenv("REVENANT_MPI_TIMEOUT", "0.05", 1);
    const std::string error = gradientError(f);
    unsetenv("REVENANT_MPI_TIMEOUT");
    if (rankIn() == 0) MPI_Barrier(MPI_COMM_WORLD);
    if (rankIn() < 2) EXPECT_THAT(error, HasSubstr("rank 0 has waited 0.05 seconds"));
  };
  expectTimeout(sends);
  expectTimeout(receives);
}

TEST_F(Failures, RanksAskForDifferentThings) {
  EXPECT_THAT(isLast() ? tangentError(chain) : gradientError(chain),
              HasSubstr("another kind of derivative"));
  const auto uneven = [](const Vector& x) { return Vector(isLast() ? 2 : 1, total(x[0])); };
  EXPECT_THAT(errorOf([&] { revenant::jacobian(uneven, point()); }),
              HasSubstr("another number of results"));
  const auto mismatched = [](Vector x) {
    if (isLast()) MPI_Barrier(MPI_COMM_WORLD);
    return total(x[0]);
  };
  expectRefusal(mismatched, HasSubstr("another collective call"));
}

TEST_F(Failures, ReverseSweepFailsOnOneRankAndIsTriedAgain) {
  double term = 2;
  double sum = 0;
  auto run = revenant::record([&] { sum = total(term * term); });
  if (!isLast()) run.seed(&sum, 1);
  EXPECT_THAT(errorOf([&] { run.backward(); }), HasSubstr("seed an output first"));
  if (isLast()) run.seed(&sum, 1);
  run.backward();
  EXPECT_EQ(run.adjoint(&term), 4 * sizeOf());
}

}  // namespace
