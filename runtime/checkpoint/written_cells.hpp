// The cells that a task's advancing twins write while this lasts. Comparing values would miss one
// that gets the number that it held already, with another derivative.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "task/cell_bits.hpp"
#include "task/task.hpp"

namespace revenant::detail {

class WrittenCells final : public TouchCheck {
 public:
  explicit WrittenCells(Task& task) : task_(task) {
    task.touchCheck = this;
    task.checksReads = false;
  }
  WrittenCells(const WrittenCells&) = delete;
  WrittenCells& operator=(const WrittenCells&) = delete;
  ~WrittenCells() override {
    task_.touchCheck = nullptr;
    task_.checksReads = true;
  }

  [[nodiscard]] bool contains(std::uintptr_t address) const {
    const std::uintptr_t cell = address / kBytesPerBit;
    const auto word = words_.find(cell / 64);
    return word != words_.end() && (word->second >> cell % 64 & 1) != 0;
  }

 private:
  void check(Task& /*task*/, std::uintptr_t address, std::size_t bytes, bool writes,
             Spacing spacing) override {
    if (!writes) return;
    forEachWord(address, bytes, spacing,
                [&](std::uintptr_t word, std::uint64_t bits) { words_[word] |= bits; });
  }

  Task& task_;
  absl::flat_hash_map<std::uintptr_t, std::uint64_t> words_;
};

}  // namespace revenant::detail
