// A library that uses the collector, and is not compiled with Revenant.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

// Each returns a collected object that holds the number 3.
double* native_new(void);
double* native_new_by_pointer(void);
double* native_new_from_list(void);
void native_free(double* object);

#ifdef __cplusplus
}
#endif
