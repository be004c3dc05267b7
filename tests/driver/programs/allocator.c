/* A malloc of the program's own. */
#include <stddef.h>

/* NOLINTBEGIN(*-reserved-identifier,*-naming): they are glibc's. */
void* __libc_malloc(size_t bytes);
void __libc_free(void* block);
/* NOLINTEND(*-reserved-identifier,*-naming) */

void* malloc(size_t bytes) { return __libc_malloc(bytes); }
void free(void* block) { __libc_free(block); }
