// The slots through which other modules call the functions that they import.
#pragma once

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

}  // namespace revenant::detail
