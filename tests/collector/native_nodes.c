#include "native_nodes.h"

#include <gc/gc.h>

static void* (*volatile allocate)(size_t) = GC_malloc;

static double* filled(double* object) {
  *object = 3;
  return object;
}

double* native_new(void) { return filled(GC_MALLOC(sizeof(double))); }

double* native_new_by_pointer(void) { return filled(allocate(sizeof(double))); }

double* native_new_from_list(void) {
  static void* list;
  if (list == NULL) list = GC_malloc_many(sizeof(double));
  void* first = list;
  list = GC_NEXT(first);
  return filled(first);
}

void native_free(double* object) { GC_FREE(object); }
