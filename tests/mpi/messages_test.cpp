#include <array>
#include <list>
#include <memory>

#include "oracle.hpp"

namespace {

TEST(Messages, PassAlongAChain) {
  expectExactDerivatives([](const Vector& x) {
    Vector carried = x;
    if (rankIn() > 0) {
      MPI_Recv(carried.data(), 4, MPI_DOUBLE, rankIn() - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    for (int k = 0; k < 4; ++k) carried[k] *= x[3 - k];
    if (nextRank() > 0) MPI_Ssend(carried.data(), 4, MPI_DOUBLE, nextRank(), 0, MPI_COMM_WORLD);
    return mix(carried);
  });
}

TEST(Messages, InMemoryFromMpi) {
  expectExactDerivatives([](Vector x) {
    for (int round = 0; round < 3; ++round) {
      double* buffer = nullptr;
      MPI_Alloc_mem(4 * sizeof(double), MPI_INFO_NULL, static_cast<void*>(&buffer));
      for (int k = 0; k < 4; ++k) buffer[k] = k == round ? 2 : x[k] * x[3 - k];
      MPI_Sendrecv_replace(buffer, 4, MPI_DOUBLE, nextRank(), 0, previousRank(), 0, MPI_COMM_WORLD,
                           MPI_STATUS_IGNORE);
      for (int k = 0; k < 4; ++k) x[k] = std::sin(x[k] * buffer[k]);
      MPI_Free_mem(buffer);
    }
    return mix(x);
  });
}

TEST(Messages, NullRankLeavesTheBufferAndItsDerivatives) {
  expectExactDerivatives([](Vector x) {
    const int up = nextRank() > 0 ? nextRank() : MPI_PROC_NULL;
    const int down = rankIn() > 0 ? rankIn() - 1 : MPI_PROC_NULL;
    MPI_Status status;
    MPI_Sendrecv(&x[2], 2, MPI_DOUBLE, up, 1, &x[0], 2, MPI_DOUBLE, down, 1, MPI_COMM_WORLD,
                 &status);
    MPI_Sendrecv_replace(&x[1], 2, MPI_DOUBLE, down, 2, up, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return mix(x) * (status.MPI_SOURCE == down ? 1 : 2);
  });
}

TEST(Messages, ShortMessageOverwritesOnlyItsPart) {
  expectExactDerivatives([](Vector x) {
    const double square = x[0] * x[0];
    MPI_Status status;
    MPI_Sendrecv(&square, 1, MPI_DOUBLE, nextRank(), 7, x.data(), 4, MPI_DOUBLE, previousRank(),
                 MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    int count = 0;
    MPI_Get_count(&status, MPI_DOUBLE, &count);
    return mix(x) * count * status.MPI_TAG;
  });
}

// Each end sees a constant where the other sees an active number.
TEST(Messages, EndsMayDisagreeOnWhatIsActive) {
  expectExactDerivatives([](Vector x) {
    static const double constant = 2.5;
    double unused = 0;
    MPI_Sendrecv(&constant, 1, MPI_DOUBLE, nextRank(), 0, &x[0], 1, MPI_DOUBLE, previousRank(), 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&x[1], 1, MPI_DOUBLE, nextRank(), 0, &unused, 1, MPI_DOUBLE, previousRank(), 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return mix(x);
  });
}

TEST(Messages, ProbedFromAnySource) {
  expectExactDerivatives([](const Vector& x) {
    MPI_Request request;
    MPI_Isend(x.data(), 1 + rankIn() % 4, MPI_DOUBLE, 0, rankIn(), MPI_COMM_WORLD, &request);
    std::vector<Vector> parts(sizeOf());
    for (int k = 0; rankIn() == 0 && k < sizeOf(); ++k) {
      MPI_Status status;
      int count = 0;
      MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
      MPI_Get_count(&status, MPI_DOUBLE, &count);
      parts[status.MPI_TAG].resize(count);
      MPI_Recv(parts[status.MPI_TAG].data(), count, MPI_DOUBLE, status.MPI_SOURCE, MPI_ANY_TAG,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    double product = 1;
    for (const Vector& part : parts) product *= 1 + mix(part);
    return product;
  });
}

// Its requests are copied about, and its buffers are freed long before the reverse sweep.
class Mail {
 public:
  [[gnu::noinline]] explicit Mail(const Vector& x) : out_(x), in_(4) {
    std::list<MPI_Request> started;
    for (int k = 0; k < 4; ++k) {
      MPI_Request request;
      MPI_Irecv(&in_[k], 1, MPI_DOUBLE, k % 2 == 0 ? MPI_ANY_SOURCE : previousRank(), MPI_ANY_TAG,
                MPI_COMM_WORLD, &request);
      started.push_front(request);
      out_[k] *= x[0];
      MPI_Issend(&out_[k], 1, MPI_DOUBLE, nextRank(), k / 2, MPI_COMM_WORLD, &request);
      started.push_back(request);
    }
    requests.assign(started.begin(), started.end());
    requests.push_back(MPI_REQUEST_NULL);
  }
  [[nodiscard]] double result() const { return mix(in_); }

  std::vector<MPI_Request> requests;

 private:
  Vector out_, in_;
};

TEST(Messages, EveryWayToFinishRequests) {
  for (int way = 0; way < 9; ++way) {
    SCOPED_TRACE(way);
    expectExactDerivatives([way](const Vector& x) {
      const auto mail = std::make_unique<Mail>(x);
      MPI_Request* all = mail->requests.data();
      std::array<MPI_Status, 9> statuses{};
      std::array<int, 9> indices{};
      int flag = 0;
      int index = 0;
      for (int k = 0; k < 9; ++k, flag = 0) {
        while (way == 0 && flag == 0) MPI_Test(&all[k], &flag, MPI_STATUS_IGNORE);
        while (way == 1 && flag == 0) MPI_Request_get_status(all[k], &flag, MPI_STATUS_IGNORE);
        if (way == 1 || way == 2) MPI_Wait(&all[k], &statuses[k]);
      }
      if (way == 3) MPI_Waitall(9, all, statuses.data());
      while (way == 4 && flag == 0) MPI_Testall(9, all, &flag, MPI_STATUSES_IGNORE);
      while (way == 5 && index != MPI_UNDEFINED) MPI_Waitany(9, all, &index, MPI_STATUS_IGNORE);
      while (way == 6 && (flag == 0 || index != MPI_UNDEFINED)) {
        MPI_Testany(9, all, &index, &flag, MPI_STATUS_IGNORE);
      }
      while (way >= 7 && index != MPI_UNDEFINED) {
        (way == 7 ? MPI_Waitsome : MPI_Testsome)(9, all, &index, indices.data(), statuses.data());
      }
      return mail->result() * (way == 3 ? 1 + statuses[0].MPI_TAG : 1);
    });
  }
}

TEST(Messages, CancelledReceiveAndFreedSend) {
  expectExactDerivatives([](Vector x) {
    MPI_Request request;
    MPI_Status status;
    int wasCancelled = 0;
    MPI_Irecv(&x[0], 1, MPI_DOUBLE, previousRank(), 99, MPI_COMM_WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &wasCancelled);
    MPI_Isend(&x[1], 1, MPI_DOUBLE, nextRank(), 0, MPI_COMM_WORLD, &request);
    MPI_Request_free(&request);
    MPI_Recv(&x[2], 1, MPI_DOUBLE, previousRank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    return mix(x) * wasCancelled;
  });
}

// The barrier is right only if a synchronous send ends after its receive has begun.
TEST(Messages, SparseExchangeWithANonblockingBarrier) {
  expectExactDerivatives([](const Vector& x) {
    Vector in(4);
    std::vector<MPI_Request> barrier(1, MPI_REQUEST_NULL);
    MPI_Request sending;
    MPI_Issend(x.data(), 4, MPI_DOUBLE, nextRank(), 5, MPI_COMM_WORLD, &sending);
    for (int isSent = 0, isOver = 0; isOver == 0;) {
      int hasCome = 0;
      MPI_Iprobe(MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, &hasCome, MPI_STATUS_IGNORE);
      if (hasCome != 0) {
        MPI_Recv(in.data(), 4, MPI_DOUBLE, MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      }
      MPI_Test(isSent != 0 ? barrier.data() : &sending, isSent != 0 ? &isOver : &isSent,
               MPI_STATUS_IGNORE);
      if (isSent != 0 && isOver == 0 && barrier[0] == MPI_REQUEST_NULL) {
        MPI_Ibarrier(MPI_COMM_WORLD, barrier.data());
      }
    }
    return mix(in);
  });
}

TEST(Messages, LargeEnoughToNeedBothEnds) {
  expectExactDerivatives([](const Vector& x) {
    Vector field(50000);
    for (std::size_t k = 0; k < field.size(); ++k) field[k] = x[k % 4] * (1 + 1e-5 * k);
    MPI_Sendrecv_replace(field.data(), 50000, MPI_DOUBLE, nextRank(), 0, previousRank(), 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return mix(Vector{field[0], field[25001], field[49999]});
  });
}

TEST(Messages, CommunicatorsMadeAndFreedInside) {
  expectExactDerivatives([](const Vector& x) {
    MPI_Comm copy, reversed, half, ring;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_split(copy, 0, -rankIn(), &reversed);
    MPI_Comm_split(reversed, rankIn() % 2, 0, &half);
    const int size = sizeOf();
    const int isPeriodic = 1;
    MPI_Cart_create(reversed, 1, &size, &isPeriodic, 0, &ring);
    int from = 0;
    int to = 0;
    MPI_Cart_shift(ring, 0, 1, &from, &to);

    // The same ranks and the same tag, received in the other order.
    Vector in(4);
    std::array<MPI_Request, 2> requests{};
    MPI_Isend(&x[0], 1, MPI_DOUBLE, nextRank(), 0, copy, &requests[0]);
    MPI_Isend(&x[1], 1, MPI_DOUBLE, nextRank(), 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Recv(&in[1], 1, MPI_DOUBLE, previousRank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(&in[0], 1, MPI_DOUBLE, previousRank(), 0, copy, MPI_STATUS_IGNORE);
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    MPI_Sendrecv(&x[2], 1, MPI_DOUBLE, to, 0, &in[2], 1, MPI_DOUBLE, from, 0, ring,
                 MPI_STATUS_IGNORE);
    MPI_Allreduce(&x[3], &in[3], 1, MPI_DOUBLE, MPI_SUM, half);
    for (MPI_Comm* each : {&copy, &reversed, &half, &ring}) MPI_Comm_free(each);
    return mix(in);
  });
}

TEST(Messages, OtherKindsOfCommunicator) {
  expectExactDerivatives([](Vector x) {
    const int size = sizeOf();
    const int own = rankIn();
    const int next = nextRank();
    const int previous = previousRank();
    const int one = 1;
    const std::vector<int> noEdges(size, 0);
    MPI_Group group;
    MPI_Comm_group(MPI_COMM_WORLD, &group);
    std::array<MPI_Comm, 9> made{};
    MPI_Comm_dup_with_info(MPI_COMM_WORLD, MPI_INFO_NULL, &made[0]);
    MPI_Comm_split_type(made[0], MPI_COMM_TYPE_SHARED, -own, MPI_INFO_NULL, &made[1]);
    MPI_Comm_create(MPI_COMM_WORLD, group, &made[2]);
    MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &made[3]);
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, &one, 0, &made[4]);
    MPI_Cart_sub(made[4], &one, &made[5]);
    MPI_Graph_create(MPI_COMM_WORLD, size, noEdges.data(), &one, 0, &made[6]);
    MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &own, &one, &next, &one, MPI_INFO_NULL, 0, &made[7]);
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &previous, &one, 1, &next, &one,
                                   MPI_INFO_NULL, 0, &made[8]);
    MPI_Group_free(&group);
    for (std::size_t k = 0; k < made.size(); ++k) {
      double shared = x[k % 4];
      MPI_Bcast(&shared, 1, MPI_DOUBLE, 0, made[k]);
      x[(k + 1) % 4] += std::sin(shared);
      MPI_Comm_free(&made[k]);
    }
    return mix(x);
  });
}

TEST(Messages, BufferedAndReadySends) {
  std::vector<char> room(1024);
  MPI_Buffer_attach(room.data(), static_cast<int>(room.size()));
  expectExactDerivatives([](const Vector& x) {
    Vector in(4);
    std::array<MPI_Request, 6> requests{};
    for (int k = 0; k < 4; ++k)
      MPI_Irecv(&in[k], 1, MPI_DOUBLE, previousRank(), k, MPI_COMM_WORLD, &requests[k]);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Bsend(&x[0], 1, MPI_DOUBLE, nextRank(), 0, MPI_COMM_WORLD);
    MPI_Rsend(&x[1], 1, MPI_DOUBLE, nextRank(), 1, MPI_COMM_WORLD);
    MPI_Ibsend(&x[2], 1, MPI_DOUBLE, nextRank(), 2, MPI_COMM_WORLD, &requests[4]);
    MPI_Irsend(&x[3], 1, MPI_DOUBLE, nextRank(), 3, MPI_COMM_WORLD, &requests[5]);
    MPI_Waitall(6, requests.data(), MPI_STATUSES_IGNORE);
    return mix(in);
  });
  void* detached = nullptr;
  int bytes = 0;
  MPI_Buffer_detach(static_cast<void*>(&detached), &bytes);
}

}  // namespace
