// The memory that a rule's own code uses, as far as its body shows.
#pragma once

#include <map>

#include "ir.hpp"

namespace revenant::transform {

// What is done through one pointer.
struct Reach {
  // The bytes from there, and their lengths, that may be read or overwritten.
  std::map<std::int64_t, std::uint64_t> ranges{};
  bool isIndexed = false;    // So may any other part of the same object.
  bool goesFurther = false;  // So may whatever it points to.
  // It stores a number that it may have computed from the rule's inputs.
  bool leavesResult = false;
};

struct RuleReach {
  std::vector<Reach> parameters;
  MapVector<GlobalVariable*, Reach> globals;
  bool callsUnknown = false;
  bool communicates = false;
};

// Passive functions are taken at their word, and so is a number that only they are given.
RuleReach reachOf(Function& rule, const DenseSet<const Function*>& passive);

}  // namespace revenant::transform
