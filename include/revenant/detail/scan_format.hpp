// What a format of the scanf family writes. The transformer reads literal ones, and the runtime the
// rest. Not for users.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

namespace revenant::detail {

struct Scanned {
  // Counted from the first after the format.
  unsigned argument;
  unsigned bytes;  // 0 if the format does not tell.
  bool isNumber;
  // Characters and a zero.
  bool isText;
  // It is written if the call returns at least this.
  unsigned assigned;
};

inline std::vector<Scanned> conversionsOf(std::string_view format) {
  const auto skip = [&](std::size_t count) {
    const std::string_view skipped = format.substr(0, count);
    format.remove_prefix(skipped.size());
    return skipped;
  };
  const auto skipAll = [&](const char* letters) { return skip(format.find_first_not_of(letters)); };
  std::vector<Scanned> all;
  for (unsigned assigned = 0; skip(format.find('%')), !skip(1).empty();) {
    const std::string flags(skipAll("0123456789$*m'"));
    const std::string_view size = skipAll("hlLqjzt");
    const std::string_view letter = skip(1);
    if (letter == "[") skip(format.find(']', format.substr(0, 1) == "^" ? 2 : 1));
    if (letter.empty() || letter == "%" || flags.find('*') != std::string::npos) continue;
    if (letter != "n") ++assigned;
    const bool isNumber = letter.find_first_of("aefgAEFG") == 0;
    unsigned bytes = isNumber && size != "l" ? 16 : 8;
    if (size.empty() || size[0] == 'h') bytes = 4 >> std::min<std::size_t>(size.size(), 2);
    if (!isNumber && letter.find_first_of("diouxXn") != 0) bytes = 0;
    const bool isAddress = letter == "p" || flags.find('m') != std::string::npos;
    if (isAddress) {
      bytes = sizeof(void*);
    } else if (letter == "c" && size.empty()) {
      bytes = std::max(1UL, std::strtoul(flags.c_str() + (flags.find('$') + 1), nullptr, 10));
    }
    const bool isText = (letter == "s" || letter == "[") && size.empty() && !isAddress;
    const std::size_t argument = flags.find('$') != std::string::npos
                                     ? std::strtoul(flags.c_str(), nullptr, 10) - 1
                                     : all.size();
    all.push_back({static_cast<unsigned>(argument), bytes, isNumber, isText, assigned});
  }
  return all;
}

}  // namespace revenant::detail
