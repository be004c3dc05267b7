// A recorded run that keeps a log, dumps its results and asks the C library about its surroundings.
// None of that is a reason to refuse it.
#define _DEFAULT_SOURCE
#include <revenant/revenant.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { kRoom = 256, kCells = 4 };

struct Settings {
  char name[12];
  double rate;
};

static double simulate(void* context) {
  const struct Settings* settings = context;
  char text[kRoom];
  FILE* log = fopen("run.log", "w");
  gethostname(text, sizeof text);
  fputs(text, log);
  fputs(getcwd(text, sizeof text), log);
  const time_t now = time(NULL);
  fputs(ctime(&now), log);
  // No table knows this function.
  fprintf(log, "group %d\n", getpgrp());

  double cells[kCells];
  for (int k = 0; k < kCells; ++k) cells[k] = k * settings->rate * settings->rate;
  char* path = strdup(settings->name);
  FILE* dump = fopen(path, "wb");
  fwrite(cells, sizeof *cells, kCells, dump);
  fclose(dump);
  struct stat status;
  stat(path, &status);
  free(path);
  fclose(log);

  log = fopen("run.log", "r");
  const int hasLog = fgets(text, sizeof text, log) != NULL;
  fclose(log);
  return hasLog && status.st_size == sizeof cells ? cells[kCells - 1] : 0;
}

int main(void) {
  struct Settings settings = {"cells.bin", 2};
  revenant_run* run = NULL;
  double slope = 0;
  if (revenant_record(simulate, &settings, NULL, &run) || revenant_run_backward(run) ||
      revenant_run_adjoint(run, &settings.rate, &slope, 1)) {
    puts(revenant_error_message());
  }
  revenant_run_free(run);
  printf("slope %g\n", slope);
}
