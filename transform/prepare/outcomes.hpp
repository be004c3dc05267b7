// The *outcome* of a test for equality: the places where the numbers' being equal makes a
// difference. The test is a shortcut only in a run that comes to one.
#pragma once

#include "prepare/flags.hpp"
#include "prepare/patches.hpp"

namespace revenant::transform {

class Outcome {
 public:
  Outcome(const ZeroTest& test, Structure& structure);

  [[nodiscard]] const Consequences& consequences() const { return consequences_; }

  // On the equal side, where this pass can no longer come to the other side. What comes before may
  // only check the domain, or be the rest of the condition.
  void addDepartures(const Steered& steered);
  // Any work of the equal side's that comes before those.
  void addDetours(const Steered& steered, function_ref<bool(const Instruction&)> isWork);
  // Before that instruction, if the flag is as equal numbers make it.
  void addUse(Instruction& user, const Flag& flag);
  // Every tie changes one.
  void addCount() { isCounted_ = true; }

  // False if nothing was added.
  bool mark();

 private:
  using Edge = std::pair<BasicBlock*, BasicBlock*>;

  // `goesOn` is asked at each edge of the equal side that can still come to the other.
  SmallVector<Edge> departuresOf(const Steered& steered, function_ref<bool(Edge)> goesOn) const;

  const ZeroTest& test_;
  Structure& structure_;
  Consequences consequences_;
  SetVector<Edge> edges_;
  SmallVector<std::pair<Instruction*, Flag>> uses_;
  bool isCounted_ = false;
};

}  // namespace revenant::transform
