// One source for two programs of a job. One puts a number into fields of other types and into text,
// and the other takes it out, so neither's analysis sees both ends. A third passes the fields on.
#include <mpi.h>
#include <revenant/revenant.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct Message {
  uint64_t whole;
  uint32_t low, high;
  char text[32];
};

__attribute__((noinline, unused)) static void assign(struct Message* to,
                                                     const struct Message* from) {
  to->whole = from->whole;
  to->low = from->low;
  to->high = from->high;
}

#ifdef SENDS
static const double kSlope = 2 + 3 * 5;

static double f(const double* x, size_t count, void* uses_text) {
  (void)count, (void)uses_text;
  struct Message message = {0};
  const double numbers[2] = {x[0], 5 * x[0]};
  memcpy(&message, numbers, sizeof numbers);
  snprintf(message.text, sizeof message.text, "%g", x[0]);
  MPI_Send(&message, sizeof message, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  return 0;
}
#elif defined RELAYS
static const double kSlope = 0;

static double f(const double* x, size_t count, void* uses_text) {
  (void)x, (void)count;
  struct Message message;
  MPI_Recv(&message, sizeof message, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  struct Message passed = {0};
  assign(&passed, &message);
  MPI_Send(uses_text != NULL ? &message : &passed, sizeof passed, MPI_BYTE, 2, 0, MPI_COMM_WORLD);
  return 0;
}
#else
static const double kSlope = 0;

static double f(const double* x, size_t count, void* uses_text) {
  (void)x, (void)count;
  struct Message message;
  MPI_Recv(&message, sizeof message, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD,
           MPI_STATUS_IGNORE);
  if (uses_text != NULL) return strtod(message.text, NULL);
  struct Message kept;
  assign(&kept, &message);
  double numbers[2];
  memcpy(numbers, &kept, sizeof numbers);
  return 2 * numbers[0] + 3 * numbers[1];
}
#endif

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  double x = 1.5;
  double value = 0;
  double slope = -1;
  const int refuses_text = revenant_gradient(f, &x, &x, 1, &value, &slope) != REVENANT_OK &&
                           strstr(revenant_error_message(), "no derivative") != NULL;
  const int follows_fields =
      revenant_gradient(f, NULL, &x, 1, &value, &slope) == REVENANT_OK && slope == kSlope;
  printf("refuses text: %d; slope through fields: %g, for %g\n", refuses_text, slope, kSlope);
  MPI_Finalize();
  return !(refuses_text && follows_fields);
}
