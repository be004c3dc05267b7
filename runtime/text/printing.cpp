// The operations that precede a print, and those that let text be read again.
#include <printf.h>

#include <cmath>
#include <vector>

#include "text/operations.hpp"
#include "text/texts.hpp"

namespace revenant::detail {

namespace {

// A number among a call's arguments.
struct Place {
  std::uint32_t offset;
  bool isLong;
};

std::byte* areaOf(std::va_list& list) { return static_cast<std::byte*>(list->overflow_arg_area); }

std::vector<Place> placesOf(const TextEvent& event) {
  if (event.format == nullptr) return {{offsetof(TextEvent, number), false}};
  std::vector<Place> places;
  std::va_list list;
  va_copy(list, *event.list);
  for (const int type : argumentTypesOf(formatOf(event).c_str())) {
    const std::byte* before = areaOf(list);
    const bool isLong = type == (PA_DOUBLE | PA_FLAG_LONG_DOUBLE);
    // NOLINTBEGIN(bugprone-branch-clone): the types differ.
    if (isLong) {
      va_arg(list, long double);
    } else if (type == PA_DOUBLE) {
      va_arg(list, double);
    } else {
      va_arg(list, long);
      continue;
    }
    // NOLINTEND(bugprone-branch-clone)
    // One in a register was passed before the run began.
    if (areaOf(list) == before) continue;
    const auto end = static_cast<std::uint32_t>(areaOf(list) - areaOf(*event.list));
    places.push_back({end - (isLong ? 16U : 8U), isLong});
  }
  va_end(list);
  return places;
}

struct Printed {
  double number;
  PseudoAddress lastByte;
  Sink sink;
  const Site* site;
};

// A replay prints nothing, and may have no stream or format to look at.
std::pair<Sink, std::vector<Place>> describe(Task& task, const TextEvent& event) {
  Sink sink;
  std::vector<Place> places;
  if (!revenant_replays(&task)) sink = sinkOf(event.channel, event.handle);
  if (sink.kind != Sink::Kind::Terminal) places = placesOf(event);
  logAll(task, places);
  if (!places.empty()) revenant_log(&task, &sink, sizeof sink);
  return {sink, places};
}

// Calls `visit(number, its first byte, its size, sink)` for each that may be active.
template <class Visit>
void forEachPrinted(Task& task, const TextEvent& event, Visit visit) {
  const auto [sink, places] = describe(task, event);
  if (!event.mayBeActive) return;
  for (const auto [offset, isLong] : places) {
    const void* first = (event.format != nullptr ? areaOf(*event.list)
                                                 : reinterpret_cast<const std::byte*>(&event)) +
                        offset;
    const double number = isLong ? static_cast<double>(*static_cast<const long double*>(first))
                                 : *static_cast<const double*>(first);
    if (!std::isfinite(number)) continue;
    visit(number, addressOf(first), isLong ? kLongDoubleBytes : sizeof(double), sink);
  }
}

void forwardPrint(Task& task, const TextEvent& event) {
  std::size_t count = 0;
  forEachPrinted(task, event,
                 [&](double number, std::uintptr_t first, std::size_t size, Sink sink) {
                   if (!revenant_replays(&task)) Texts::of(task).print(number, sink);
                   task.push(Printed{number, task.heap.lookup(first) + size - 1, sink, event.site});
                   ++count;
                 });
  task.push(count);
}

void reversePrint(TaskState* state) {
  Task& task = Task::of(state);
  const Unwatched unwatched(task);
  for (auto count = task.pop<std::size_t>(); count > 0; --count) {
    const auto [number, lastByte, sink, site] = task.pop<Printed>();
    if (const Site* const* parser = Texts::of(task).parserOf(number, sink)) {
      task.planes.add(lastByte, Plane::Doubles, (*parser != nullptr ? *parser : site)->poison);
    }
  }
}

void tangentPrint(Task& task, const TextEvent& event) {
  forEachPrinted(task, event,
                 [&](double number, std::uintptr_t first, std::size_t size, Sink sink) {
                   if (task.planes.read(task.heap.lookup(first) + size - 1, Plane::Doubles) != 0) {
                     Texts::of(task).print(number, sink);
                   }
                 });
}

void advancePrint(Task& task, const TextEvent& event) {
  forEachPrinted(task, event, [&](double number, std::uintptr_t, std::size_t, Sink sink) {
    if (!revenant_replays(&task)) Texts::of(task).print(number, sink);
  });
}

void open(Task& task, const TextEvent& event) {
  if (revenant_replays(&task)) return;
  if (event.channel == Channel::Memory) return Texts::of(task).openAll();
  const File source = fileOf(event.channel, event.handle, Access::Reads);
  if (source != kNoFile) return Texts::of(task).open(source);
  const File target = fileOf(event.channel, event.handle, Access::OnlyWrites);
  if (target != kNoFile) Texts::of(task).openToWrite(target);
}

void reverseHandOver(TaskState* state) {
  const Unwatched unwatched(*state);
  Texts::of(Task::of(state)).undoHandOver();
}

void tangentHandOver(Task& task, const TextEvent& /*event*/) { Texts::of(task).handOver(); }

}  // namespace

const Operation revenant_text_printed{kNothing, attempt<forwardPrint>, reversePrint,
                                      attempt<tangentPrint>, attempt<advancePrint>};
const Operation revenant_text_opened{kNothing, attempt<open>, kNothing, attempt<open>,
                                     attempt<open>};
const Operation revenant_text_handed_over{kNothing, kNothing, reverseHandOver,
                                          attempt<tangentHandOver>, kNothing};

}  // namespace revenant::detail
