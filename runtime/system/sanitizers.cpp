#include "system/sanitizers.hpp"

#include <cstddef>

// NOLINTBEGIN(*-reserved-identifier,*-naming): see LLVM's sanitizer/allocator_interface.h.
extern "C" {
#pragma GCC visibility push(default)
[[gnu::weak]] int __sanitizer_install_malloc_and_free_hooks(void (*allocated)(const volatile void*,
                                                                              std::size_t),
                                                            void (*freed)(const volatile void*));
[[gnu::weak]] const void* __sanitizer_get_allocated_begin(const void* address);
[[gnu::weak]] int __sanitizer_get_ownership(const volatile void* block);
[[gnu::weak]] std::size_t __sanitizer_get_allocated_size(const volatile void* block);
#pragma GCC visibility pop
}
// NOLINTEND(*-reserved-identifier,*-naming)

namespace revenant::detail {

bool hasSanitizer() { return &__sanitizer_get_allocated_begin != nullptr; }

void hearOfSanitizersFrees(void (*isFreed)(const volatile void* block)) {
  __sanitizer_install_malloc_and_free_hooks([](const volatile void*, std::size_t) {}, isFreed);
}

std::optional<AddressSpan> sanitizersBlockAround(std::uintptr_t address) {
  if (!hasSanitizer()) return std::nullopt;
  const void* block = __sanitizer_get_allocated_begin(reinterpret_cast<const void*>(address));
  if (block == nullptr || __sanitizer_get_ownership(block) == 0) return std::nullopt;
  return {{addressOf(block), addressOf(block) + __sanitizer_get_allocated_size(block)}};
}

}  // namespace revenant::detail
