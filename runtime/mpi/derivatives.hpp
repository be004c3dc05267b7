// The derivatives of a message, by their position in it. The two ends may lay the same numbers out
// differently, and an end that has none sends none.
#pragma once

#include <span>

#include "mpi/layout.hpp"
#include "mpi/mailbox.hpp"
#include "task/task.hpp"

namespace revenant::detail::mpi {

// The first `bytes` of a message's buffer.
struct Stretch {
  PseudoAddress start;
  const Layout* layout;
  std::size_t bytes;
  // Messages carry no halves, so a number that a block's edge parts gets this site's poison.
  const Site* tears;
};

void packDerivatives(Task& task, const Stretch& from, Bytes& packed);
void addDerivatives(Task& task, const Stretch& to, std::span<const std::byte> packed);
void clearDerivatives(Task& task, const Stretch& stretch);
void poisonDerivatives(Task& task, const Stretch& stretch, double poison);

// For the types that reductions know: one derivative for each number, in order.
std::size_t numbersIn(const Stretch& stretch);
std::vector<double> readNumbers(Task& task, const Stretch& from);
void addNumbers(Task& task, const Stretch& to, std::span<const double> amounts);

}  // namespace revenant::detail::mpi
