// Memory for a search's own lists. In malloc's, a stale word could lead another thread's search to
// them, and the two would grow on each other's lists without end.
#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>

#include <memory_resource>

#include "system/mapping.hpp"

namespace revenant::detail {

class UnsearchedMemory : std::pmr::memory_resource {
 public:
  std::pmr::memory_resource* pool() { return &pool_; }

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    Mapping mapping(bytes + alignment);
    void* block = reinterpret_cast<void*>(roundUp(addressOf(mapping.data()), alignment));
    mappings_.emplace(block, std::move(mapping));
    return block;
  }
  void do_deallocate(void* block, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    mappings_.erase(block);
  }
  [[nodiscard]] bool do_is_equal(const memory_resource& other) const noexcept override {
    return this == &other;
  }

  absl::flat_hash_map<void*, Mapping> mappings_;
  // Blocks of up to a megabyte are used again, so that a repeated search maps nothing.
  std::pmr::unsynchronized_pool_resource pool_{{.largest_required_pool_block = 1U << 20U}, this};
};

template <class Value>
using ByAddress =
    absl::btree_map<std::uintptr_t, Value, std::less<>,
                    std::pmr::polymorphic_allocator<std::pair<const std::uintptr_t, Value>>>;

}  // namespace revenant::detail
