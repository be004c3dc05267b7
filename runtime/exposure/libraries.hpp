// Where each module keeps its data, and which of that belongs to code without twins.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "revenant/detail/exposure_abi.hpp"
#include "system/address_span.hpp"

namespace revenant::detail {

struct Library {
  AddressSpan image;
  // One thread's.
  AddressSpan threadLocals;
  // Functions and tables of them.
  std::vector<AddressSpan> code;
  // In order: what compiled code has reported, and the rest of the data.
  std::vector<Global> globals;
  std::vector<AddressSpan> ownData;
  std::vector<const Library*> needed;
  // What it uses by name in each compiled module.
  std::vector<std::pair<const Library*, std::span<const void* const>>> named;
  bool isSystem;
  bool canStartThreads;
};

class Libraries {
 public:
  // Takes in new modules, and the calling thread's variables.
  void update();
  [[nodiscard]] const Library* around(std::uintptr_t address) const;
  // Narrows `span` to the pages between them.
  void exclude(AddressSpan& span, std::uintptr_t address) const;

 private:
  std::vector<Library> all_;
  // Each image, and each block of thread-local variables, in order.
  std::vector<std::pair<AddressSpan, const Library*>> places_;
  std::size_t changesSeen_ = 0;
  std::uint64_t thread_ = 0;
};

}  // namespace revenant::detail
