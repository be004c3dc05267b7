// On one thread, blocks that depend on each other are no data race, and the plain loop is right. So
// there every touch is checked against those of the earlier blocks.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <vector>

#include "parallel/loop.hpp"

namespace revenant::detail {

class EveryTouch final : public TouchCheck, public Attachment {
 public:
  // It keeps its room, which the next loop is likely to need.
  void beginLoop();
  void check(Task& worker, std::uintptr_t address, std::size_t bytes, bool writes,
             Spacing spacing) override;
  // What the block leaves alive counts as written.
  void endBlock(std::span<const Survivor> survivors);
  [[nodiscard]] bool hasFoundDependence() const { return conflicts_ != 0; }

 private:
  static constexpr std::size_t kWordsPerPage = 16;

  // A bit for each float's cell.
  struct Use {
    std::array<std::uint64_t, kWordsPerPage> touched{}, written{};
  };
  struct Page {
    std::size_t block = 0;
    // The first holds the blocks before `block`, and the second that one too.
    Use earlier, all;
  };

  void add(std::uintptr_t address, std::size_t bytes, bool writes, Spacing spacing);
  Page& pageAt(std::uintptr_t number);

  std::vector<Page> pages_;
  absl::flat_hash_map<std::uintptr_t, std::size_t> indexOf_;
  // Some that this block has used: a page's number, and its index.
  std::array<std::pair<std::uintptr_t, std::size_t>, 32> recent_{};
  std::size_t block_ = 0;
  std::uint64_t conflicts_ = 0;
};

}  // namespace revenant::detail
