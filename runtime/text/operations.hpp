// What the operations on text have in common.
#pragma once

#include <printf.h>

#include <cwchar>
#include <string>
#include <vector>

#include "revenant/detail/text_abi.hpp"
#include "task/task.hpp"

namespace revenant::detail {

template <void (*step)(Task&, const TextEvent&)>
void attempt(TaskState* state, void* arguments) {
  Task& task = Task::of(state);
  task.attempt([&] { step(task, *static_cast<const TextEvent*>(arguments)); });
}

// Conversions are spelled in ASCII, so a wide format needs no decoding.
inline std::string formatOf(const TextEvent& event) {
  if (!event.isWide) return static_cast<const char*>(event.format);
  const auto* wide = static_cast<const wchar_t*>(event.format);
  std::string narrow(std::wcslen(wide), '?');
  for (std::size_t k = 0; k < narrow.size(); ++k) {
    if (wide[k] < 0x80) narrow[k] = static_cast<char>(wide[k]);
  }
  return narrow;
}

// As glibc's PA_ constants.
inline std::vector<int> argumentTypesOf(const char* format) {
  std::vector<int> types(parse_printf_format(format, 0, nullptr));
  parse_printf_format(format, types.size(), types.data());
  return types;
}

// A replay gets back what the first pass had here.
template <class T>
void logAll(Task& task, std::vector<T>& all) {
  std::size_t count = all.size();
  revenant_log(&task, &count, sizeof count);
  all.resize(count);
  if (count != 0) revenant_log(&task, all.data(), count * sizeof(T));
}

}  // namespace revenant::detail
