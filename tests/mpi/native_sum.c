/* A library that Revenant does not compile, and whose use of MPI the link cannot see. */
#include <mpi.h>

__attribute__((visibility("default"))) double native_sum(double term, int is_shared) {
  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, &term, 1, MPI_DOUBLE, MPI_SUM,
                 is_shared ? MPI_COMM_WORLD : MPI_COMM_SELF, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  return term;
}
