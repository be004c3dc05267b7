#include "rules/operands.hpp"

#include <algorithm>
#include <cstring>
#include <string>

namespace revenant::detail {

namespace {

template <class Number>
void addNumbers(const std::byte* from, std::byte* to, std::size_t count) {
  for (std::size_t k = 0; k < count; ++k) {
    reinterpret_cast<Number*>(to)[k] += reinterpret_cast<const Number*>(from)[k];
  }
}

template <class Number>
bool areZero(const std::byte* numbers, std::size_t count) {
  const auto* first = reinterpret_cast<const Number*>(numbers);
  return std::all_of(first, first + count, [](Number each) { return each == 0; });
}

// Calls action(offset in memory, offset when packed, bytes).
template <class Action>
void forEachRun(const Layout& layout, Action action) {
  const std::size_t bytes = layout.length * cellBytes(layout.plane());
  for (std::size_t run = 0; run < layout.runs; ++run)
    action(layout.offsetOf(run), run * bytes, bytes);
}

// The lowest address, and one past the highest.
std::pair<std::uintptr_t, std::uintptr_t> boundsOf(const revenant_operand& operand) {
  const Layout layout(operand);
  const std::uintptr_t first = addressOf(operand.first);
  const std::uintptr_t last = first + layout.offsetOf(std::max<std::size_t>(layout.runs, 1) - 1);
  return {std::min(first, last), std::max(first, last) + layout.length * cellBytes(layout.plane())};
}

}  // namespace

Layout::Layout(const revenant_operand& operand)
    : length(operand.length),
      runs(length != 0 ? operand.runs : 0),
      stride(operand.stride),
      flags(operand.flags) {
  if (runs > 1 && stride == static_cast<std::ptrdiff_t>(length)) length *= std::exchange(runs, 1);
}

Bytes Layout::gather(const void* first) const {
  const auto* start = static_cast<const std::byte*>(first);
  if (runs == 1) return {start, start + bytes()};
  Bytes packed(bytes());
  forEachRun(*this, [&](std::ptrdiff_t at, std::size_t packedAt, std::size_t size) {
    std::memcpy(&packed[packedAt], start + at, size);
  });
  return packed;
}

void Layout::scatter(const void* packed, std::byte* first) const {
  forEachRun(*this, [&](std::ptrdiff_t at, std::size_t packedAt, std::size_t size) {
    std::memcpy(first + at, static_cast<const std::byte*>(packed) + packedAt, size);
  });
}

void Layout::add(const std::byte* packed, std::byte* first) const {
  forEachRun(*this, [&](std::ptrdiff_t at, std::size_t packedAt, std::size_t /*size*/) {
    (is(kNarrow) ? addNumbers<float> : addNumbers<double>)(packed + packedAt, first + at, length);
  });
}

void Layout::clear(std::byte* first) const {
  forEachRun(*this, [&](std::ptrdiff_t at, std::size_t /*packedAt*/, std::size_t size) {
    std::memset(first + at, 0, size);
  });
}

bool Layout::isZero(const std::byte* packed) const {
  return (is(kNarrow) ? areZero<float> : areZero<double>)(packed, count());
}

bool mayOverlap(const revenant_operand& a, const revenant_operand& b) {
  return boundsOf(a).first < boundsOf(b).second && boundsOf(b).first < boundsOf(a).second;
}

void validate(Task& task, const revenant_operand& operand, const char* caller) {
  const auto refuse = [&](const std::string& fault) { throw Error(caller + (": " + fault)); };
  const Layout layout(operand);
  if (layout.is(kRead) == layout.is(kWritten)) {
    refuse("make each operand with revenant_reads or revenant_writes, in the differentiated code");
  }
  if (layout.count() == 0) return;
  const std::uintptr_t first = addressOf(operand.first);
  const std::size_t cell = cellBytes(layout.plane());
  if (first == 0) refuse("an array's address is null");
  if (first % cell != 0) refuse("an array is misaligned: copy its numbers to one that is not");
  if (layout.length > kFarTag / cell) refuse("an array's count is negative");
  const std::optional<Chunk> chunk = task.heap.chunkAt(first);
  const auto [low, high] = boundsOf(operand);
  if (chunk && (low < chunk->address || high > chunk->address + chunk->size)) {
    refuse("an array of " + std::to_string(layout.count()) +
           " numbers runs past the end of its block: check its count");
  }
}

void touch(Task& task, const revenant_operand& operand) {
  const Layout layout(operand);
  forEachRun(layout, [&](std::ptrdiff_t at, std::size_t /*packedAt*/, std::size_t size) {
    const std::byte* first = static_cast<const std::byte*>(operand.first) + at;
    revenant_touch(&task, first, size, layout.is(kWritten));
    revenant_check_touch(&task, first, size, layout.is(kWritten));
  });
}

PseudoAddress lookUp(Task& task, const revenant_operand& operand) {
  const Layout layout(operand);
  return layout.is(kActive) && layout.count() != 0 ? task.heap.lookup(addressOf(operand.first)) : 0;
}

}  // namespace revenant::detail
