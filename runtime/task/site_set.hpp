// Some sites, which the tasks of one run add to at once.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <mutex>

#include "revenant/detail/abi.hpp"

namespace revenant::detail {

class SiteSet {
 public:
  void insert(const Site& site) {
    const std::scoped_lock lock(mutex_);
    sites_.insert(&site);
  }
  [[nodiscard]] bool contains(const Site& site) {
    const std::scoped_lock lock(mutex_);
    return sites_.contains(&site);
  }

  // These two are for when no sweep is under way.
  [[nodiscard]] const absl::flat_hash_set<const Site*>& all() const { return sites_; }
  void clear() noexcept { sites_.clear(); }

 private:
  std::mutex mutex_;
  absl::flat_hash_set<const Site*> sites_;
};

}  // namespace revenant::detail
