#include <cerrno>
#include <cstdio>

#include "revenant/detail/file_abi.hpp"

namespace revenant::detail {

std::size_t revenant_call_reads_line(char* line, int room, std::FILE* file) noexcept {
  if (room <= 0) return 0;
  int length = 0;
  int last = 0;
  flockfile(file);
  while (length < room - 1 && last != '\n' && (last = getc_unlocked(file)) != EOF) {
    line[length++] = static_cast<char>(last);
  }
  const bool fails = last == EOF && (length == 0 || (feof_unlocked(file) == 0 && errno != EAGAIN));
  funlockfile(file);
  if (fails) return 0;
  line[length] = '\0';
  return length + 1;
}

}  // namespace revenant::detail
