// A window that the ranks of a machine share may hold constants, but passes no derivative on.
#include <gmock/gmock.h>

#include "oracle.hpp"

namespace {

class SharedWindow : public testing::Test {
 protected:
  void SetUp() override {
    MPI_Win_allocate_shared(rankIn() == 0 ? sizeof *number : 0, sizeof *number, MPI_INFO_NULL,
                            MPI_COMM_WORLD, &number, &window);
    MPI_Aint bytes = 0;
    int unit = 0;
    MPI_Win_shared_query(window, 0, &bytes, &unit, &number);
    if (rankIn() == 0) *number = 3;
    MPI_Barrier(MPI_COMM_WORLD);
  }
  void TearDown() override { MPI_Win_free(&window); }

  double* number = nullptr;
  MPI_Win window = MPI_WIN_NULL;
};

TEST_F(SharedWindow, HoldsAConstant) {
  const auto f = [this](double x) { return MPI_Barrier(MPI_COMM_WORLD), *number * x; };
  EXPECT_EQ(revenant::gradient(f, 1.5).gradient, 3);
}

TEST_F(SharedWindow, AnActiveNumberIsRefusedOnEveryRank) {
  const auto isRefused = testing::ThrowsMessage<revenant::Error>(
      testing::AllOf(testing::HasSubstr("windows_test.cpp:"), testing::HasSubstr("shared memory")));
  for (const bool receives : {false, true}) {
    const auto f = [=, this](double x) {
      if (!receives && rankIn() == 0) *number = x * x;
      if (receives && rankIn() == 1) MPI_Send(&x, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
      if (receives && rankIn() == 0)
        MPI_Recv(number, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      MPI_Barrier(MPI_COMM_WORLD);
      return *number;
    };
    EXPECT_THAT([&] { revenant::gradient(f, 1.5); }, isRefused);
    EXPECT_THAT([&] { revenant::tangent(f, 1.5, 1.0); }, isRefused);
  }
}

}  // namespace
