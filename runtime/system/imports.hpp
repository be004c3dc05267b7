// The slots through which other modules call the functions that they import.
#pragma once

#include <mutex>
#include <string_view>

#include "system/loaded_modules.hpp"

namespace revenant::detail {

struct Import {
  std::string_view name;
  void** slot;
  bool isReadOnly;
  // The module may have stored another function there since.
  bool isVariable;
};

MallocVector<Import> findImports(bool (*isWanted)(std::string_view name));
void bind(const Import& import, void* wrapper);

// Keeps one set of imports bound as modules come and go.
class ImportBinder {
 public:
  // Calls `bindNew`, under a lock, if any has since the last time. Returns the sum of its results.
  std::size_t update(std::size_t (*bindNew)());

 private:
  std::mutex mutex_;
  std::size_t changesSeen_ = 0;
  std::size_t count_ = 0;
};

}  // namespace revenant::detail
