// The Boehm collector's functions, as the program sees them. This file is compiled twice.
//
// In the plugin's bitcode, `revenant_wrap_NAME` replaces NAME everywhere, since finalizers, which
// allocate and free too, are plain code (see emit/wrappers.hpp). In a program that calls none of
// them, all of it is dropped.
//
// In the runtime, it serves the code that the plugin never sees (see task/collector_imports.hpp).
// It then refers to the collector weakly, and so never loads it.
#ifdef REVENANT_BUILDING_RUNTIME
#define GC_API extern __attribute__((weak, visibility("default")))
#define REAL(name) extern "C" [[gnu::weak]] decltype(name) revenant_real_##name asm(#name)
#define WRAPPED(name) revenant_wrap_##name
#else
#define REAL(name) extern "C" decltype(name) revenant_real_##name
#define WRAPPED(name) name
#endif

// Without this, some functions are macros for others.
#define GC_THREADS
#include <gc/gc.h>
#include <gc/gc_disclaim.h>
#include <gc/gc_gcj.h>
#include <gc/gc_inline.h>
#include <gc/gc_mark.h>
#include <gc/gc_typed.h>
#include <gc/javaxfc.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>

#include "revenant/detail/collector_abi.hpp"

using namespace revenant::detail;
using std::size_t;

#ifdef REVENANT_BUILDING_RUNTIME
#pragma GCC visibility push(default)
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and parameter lists.
REAL(GC_free);
REAL(GC_debug_free);
REAL(GC_malloc_uncollectable);
REAL(GC_register_finalizer_no_order);

namespace {

void setFinalizer(void* block, Collector::Finalizer finalizer) {
  char* object = static_cast<char*>(GC_base(block));
  if (object == nullptr) return;
  void* offset = reinterpret_cast<void*>(static_cast<char*>(block) - object);
  revenant_real_GC_register_finalizer_no_order(object, finalizer, offset, nullptr, nullptr);
}

constexpr Collector kCollector{
    .reclaimEnd = GC_EVENT_RECLAIM_END,
    .listener = [] { return reinterpret_cast<Collector::Listener>(GC_get_on_collection_event()); },
    .setListener =
        [](Collector::Listener listener) {
          GC_set_on_collection_event(reinterpret_cast<GC_on_collection_event_proc>(listener));
        },
    .withLock = GC_call_with_alloc_lock,
    .isMarked =
        [](void* block) {
          // A heap block with nothing alive in it is already free, and has no marks to read.
          const void* object = GC_base(block);
          return object != nullptr && GC_is_marked(object) != 0;
        },
    .setFinalizer = setFinalizer,
    .addRoots =
        [](size_t count) {
          return static_cast<void**>(revenant_real_GC_malloc_uncollectable(count * sizeof(void*)));
        },
    .dropRoots = [](void* roots) { revenant_real_GC_free(roots); },
    .free = [](void* block) { revenant_real_GC_free(GC_base(block)); },
    .collectEarly =
        [] {
          if (GC_get_bytes_since_gc() > GC_get_heap_size() / 8) GC_gcollect();
        },
    .deferFinalizers =
        [](bool defers) {
          const bool deferred = GC_get_finalize_on_demand() != 0;
          GC_set_finalize_on_demand(defers ? 1 : 0);
          return deferred;
        },
    .runFinalizers =
        [] {
          if (GC_should_invoke_finalizers() != 0) GC_invoke_finalizers();
        },
};

// The collector would leave the hook registered, for the next object at this address.
void unhook(void* block) {
  if (revenant_finalizer_in_use() != nullptr) setFinalizer(block, nullptr);
}

template <bool isDebugging>
void realFree(void* block) {
  isDebugging ? revenant_real_GC_debug_free(block) : revenant_real_GC_free(block);
}

template <bool isDebugging>
void freeOrHold(void* block) {
  if (block == nullptr) return;
  unhook(block);
  const auto freeRooted = [](void* root, size_t, size_t) {
    realFree<isDebugging>(*static_cast<void**>(root));
    revenant_real_GC_free(root);
  };
  if (revenant_collected_free(&kCollector, block, freeRooted)) realFree<isDebugging>(block);
}

// The program must not find the hook: gc_cleanup, for one, gives way to any finalizer that it
// finds. Its own finalizer goes back in with no order, which the registration that follows
// corrects.
void hideHook(void* block) {
  const Collector::Finalizer hook = revenant_finalizer_in_use();
  void* object = hook != nullptr ? GC_base(block) : nullptr;
  if (object == nullptr) return;
  GC_finalization_proc old = nullptr;
  void* data = nullptr;
  revenant_real_GC_register_finalizer_no_order(object, nullptr, nullptr, &old, &data);
  if (old != hook)
    revenant_real_GC_register_finalizer_no_order(object, old, data, nullptr, nullptr);
}

void* bornEach(void* list, size_t bytes) {
  for (void* each = list; each != nullptr; each = GC_NEXT(each)) {
    revenant_collected_birth(&kCollector, each, bytes);
  }
  return list;
}

}  // namespace

#define ALLOCATOR(name, parameters, arguments, bytes)                                    \
  REAL(name);                                                                            \
  extern "C" void* revenant_wrap_##name parameters {                                     \
    return revenant_collected_birth(&kCollector, revenant_real_##name arguments, bytes); \
  }
#define SIZED_ALLOCATOR(name) ALLOCATOR(name, (size_t bytes), (bytes), bytes)
#define TYPED_ALLOCATOR(name, Type) ALLOCATOR(name, (size_t bytes, Type type), (bytes, type), bytes)
#define ALLOCATORS(name)     \
  SIZED_ALLOCATOR(GC_##name) \
  ALLOCATOR(GC_debug_##name, (size_t bytes, const char* file, int line), (bytes, file, line), bytes)

ALLOCATORS(malloc)
ALLOCATORS(malloc_atomic)
ALLOCATORS(malloc_uncollectable)
ALLOCATORS(malloc_atomic_uncollectable)
ALLOCATORS(malloc_ignore_off_page)
ALLOCATORS(malloc_atomic_ignore_off_page)
SIZED_ALLOCATOR(GC_debug_malloc_replacement)
TYPED_ALLOCATOR(GC_malloc_kind, int)
TYPED_ALLOCATOR(GC_malloc_kind_global, int)
TYPED_ALLOCATOR(GC_generic_malloc, int)
TYPED_ALLOCATOR(GC_generic_malloc_ignore_off_page, int)
TYPED_ALLOCATOR(GC_generic_malloc_uncollectable, int)
TYPED_ALLOCATOR(GC_generic_or_special_malloc, int)
TYPED_ALLOCATOR(GC_gcj_malloc, void*)
TYPED_ALLOCATOR(GC_gcj_malloc_ignore_off_page, void*)
TYPED_ALLOCATOR(GC_malloc_explicitly_typed, GC_descr)
TYPED_ALLOCATOR(GC_malloc_explicitly_typed_ignore_off_page, GC_descr)
ALLOCATOR(GC_calloc_explicitly_typed, (size_t count, size_t bytes, GC_descr type),
          (count, bytes, type), count* bytes)
ALLOCATOR(GC_memalign, (size_t alignment, size_t bytes), (alignment, bytes), bytes)
// The old chunk dies at the next collection, or when a birth takes its place.
ALLOCATOR(GC_debug_realloc, (void* block, size_t bytes, const char* file, int line),
          (block, bytes, file, line), bytes)
ALLOCATOR(GC_debug_realloc_replacement, (void* block, size_t bytes), (block, bytes), bytes)

#define REGISTRAR(name, resurrects)                                                             \
  REAL(name);                                                                                   \
  extern "C" void revenant_wrap_##name(void* block, GC_finalization_proc finalizer, void* data, \
                                       GC_finalization_proc* oldFinalizer, void** oldData) {    \
    if (!revenant_collector_finalizes(oldFinalizer, oldData)) return;                           \
    if (resurrects) revenant_expect_resurrection();                                             \
    hideHook(block);                                                                            \
    revenant_real_##name(block, finalizer, data, oldFinalizer, oldData);                        \
  }
#define REGISTRARS(name, resurrects) \
  REGISTRAR(GC_##name, resurrects)   \
  REGISTRAR(GC_debug_##name, resurrects)

// What an ordered finalizer can reach is not finalized before it has run.
REGISTRARS(register_finalizer, false)
REGISTRARS(register_finalizer_ignore_self, false)
REGISTRARS(register_finalizer_unreachable, false)
REGISTRARS(register_finalizer_no_order, true)

REAL(GC_malloc_many);
REAL(GC_generic_malloc_many);
REAL(GC_finalized_malloc);
REAL(GC_realloc);
REAL(GC_posix_memalign);
REAL(GC_size);
REAL(GC_register_long_link);
REAL(GC_finalize_all);
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

void revenant_wrap_GC_free(void* block) { freeOrHold<false>(block); }
void revenant_wrap_GC_debug_free(void* block) { freeOrHold<true>(block); }

void* revenant_wrap_GC_malloc_many(size_t bytes) {
  return bornEach(revenant_real_GC_malloc_many(bytes), bytes);
}

void revenant_wrap_GC_generic_malloc_many(size_t bytes, int kind, void** list) {
  revenant_real_GC_generic_malloc_many(bytes, kind, list);
  bornEach(*list, bytes);
}

// The object begins a word earlier, with its finalizer.
void* revenant_wrap_GC_finalized_malloc(size_t bytes, const GC_finalizer_closure* finalizer) {
  void* block = revenant_real_GC_finalized_malloc(bytes, finalizer);
  revenant_collected_birth(&kCollector, GC_base(block), bytes + sizeof(void*));
  return block;
}

// Only the bytes that were asked for have derivatives.
size_t revenant_wrap_GC_size(const void* block) {
  return revenant_collected_size(block, revenant_real_GC_size(block));
}

int revenant_wrap_GC_register_long_link(void** link, const void* object) {
  revenant_expect_resurrection();
  return revenant_real_GC_register_long_link(link, object);
}

void revenant_wrap_GC_finalize_all() {
  revenant_expect_resurrection();
  revenant_real_GC_finalize_all();
}

// A birth, a copy and a death. Spare room keeps a block that grows by steps from costing the
// square; it is kept clear, as the collector promises.
void* revenant_model_GC_realloc(void* block, size_t bytes) {
  if (block == nullptr) return WRAPPED(GC_malloc)(bytes);
  if (bytes == 0) {
    WRAPPED(GC_free)(block);
    return nullptr;
  }
  const size_t room = WRAPPED(GC_size)(block);
  if (bytes < room && bytes >= room / 2) {
    std::memset(static_cast<char*>(block) + bytes, 0, room - bytes);
    return block;
  }
  void* moved = WRAPPED(GC_generic_or_special_malloc)(
      bytes >= room ? std::max(bytes, room + room / 2) : bytes,
      GC_get_kind_and_size(block, nullptr));
  if (moved == nullptr) return nullptr;
  std::memcpy(moved, block, std::min(bytes, room));
  WRAPPED(GC_free)(block);
  return moved;
}

void* revenant_wrap_GC_realloc(void* block, size_t bytes) {
  return revenant_collector_is_watched() ? revenant_model_GC_realloc(block, bytes)
                                         : revenant_real_GC_realloc(block, bytes);
}

// GC_PTR_STORE_AND_DIRTY.
void revenant_model_GC_ptr_store_and_dirty(void* field, const void* pointer) {
  *static_cast<const void**>(field) = pointer;
  GC_end_stubborn_change(field);
}

int revenant_model_GC_posix_memalign(void** block, size_t alignment, size_t bytes) {
  if (alignment < sizeof(void*) || !std::has_single_bit(alignment)) return EINVAL;
  *block = WRAPPED(GC_memalign)(alignment, bytes);
  return *block != nullptr ? 0 : ENOMEM;
}

int revenant_wrap_GC_posix_memalign(void** block, size_t alignment, size_t bytes) {
  const int error = revenant_real_GC_posix_memalign(block, alignment, bytes);
  if (error == 0) revenant_collected_birth(&kCollector, *block, bytes);
  return error;
}
}

#ifdef REVENANT_BUILDING_RUNTIME
#pragma GCC visibility pop
#endif
