// The operations that follow a parse. They poison a number that the run has printed.
#include <cmath>
#include <cstring>
#include <vector>

#include "alloc/poison.hpp"
#include "revenant/detail/scan_format.hpp"
#include "text/operations.hpp"
#include "text/texts.hpp"

namespace revenant::detail {

namespace {

struct Parsed {
  double number;
  // That of the place whose derivative stands for the number's.
  PseudoAddress lastByte;
  Plane plane;
  // Or it is no number, but an integer or text of this size, which may be the end of a code.
  std::size_t bytes = 0;

  [[nodiscard]] Range range() const { return {lastByte + 1 - bytes, bytes}; }
};

std::vector<Parsed> parsedBy(Task& task, const TextEvent& event) {
  return {{event.number, task.heap.lookup(addressOf(&event.carrier)) + sizeof(double) - 1,
           Plane::Doubles}};
}

std::vector<Scanned> assignedBy(const TextEvent& event) {
  std::vector<Scanned> all = conversionsOf(formatOf(event));
  std::erase_if(
      all, [&](const Scanned& each) { return std::cmp_greater(each.assigned, event.assigned); });
  for (Scanned& each : all) {
    if (each.isText)
      each.bytes = std::strlen(static_cast<const char*>(event.targets[each.argument])) + 1;
  }
  return all;
}

template <class Number>
double numberAt(const void* place) {
  Number number;
  std::memcpy(&number, place, sizeof number);
  return static_cast<double>(number);
}

// A replay may have no format to look at.
std::vector<Scanned> describe(Task& task, const TextEvent& event) {
  std::vector<Scanned> all;
  if (!revenant_replays(&task)) all = assignedBy(event);
  logAll(task, all);
  return all;
}

std::vector<Parsed> scannedBy(Task& task, const TextEvent& event) {
  std::vector<Parsed> all;
  for (const Scanned& each : describe(task, event)) {
    const void* place = event.targets[each.argument];
    const PseudoAddress first = task.heap.lookup(addressOf(place));
    if (!each.isNumber) {
      if (each.bytes != 0) all.push_back({NAN, first + each.bytes - 1, Plane::Doubles, each.bytes});
    } else if (each.bytes == sizeof(float)) {
      all.push_back({numberAt<float>(place), first + sizeof(float) - 1, Plane::Floats});
    } else if (each.bytes == sizeof(double)) {
      all.push_back({numberAt<double>(place), first + sizeof(double) - 1, Plane::Doubles});
    } else {
      all.push_back({numberAt<long double>(place), first + kLongDoubleBytes - 1, Plane::Doubles});
    }
  }
  return all;
}

bool mayBeForeign(Task& task) {
  bool isForeign = Texts::of(task).readsForeignFile();
  revenant_log(&task, &isForeign, sizeof isForeign);
  return isForeign;
}

struct Parse {
  const Site* site;
  std::uint32_t count;
  bool mayBeForeign;
};

template <auto find>
void forward(Task& task, const TextEvent& event) {
  const std::vector<Parsed> all = find(task, event);
  for (const Parsed& each : all) task.push(each);
  task.push(Parse{event.site, static_cast<std::uint32_t>(all.size()), mayBeForeign(task)});
}

void reverse(TaskState* state) {
  Task& task = Task::of(state);
  const Unwatched unwatched(task);
  const auto parse = task.pop<Parse>();
  for (std::uint32_t k = 0; k < parse.count; ++k) {
    const auto parsed = task.pop<Parsed>();
    const auto [number, lastByte, plane, bytes] = parsed;
    if (bytes != 0) {
      forEachPlane(kAllPlanes, [&](Plane each) {
        if (!task.planes.lastBytes(parsed.range(), each).empty()) task.losses->inCode = true;
      });
      revenant_clear(&task, parsed.range().first, bytes, kAllPlanes, parse.site, nullptr);
      continue;
    }
    if (task.planes.take(lastByte, plane) == 0 || !std::isfinite(number)) continue;
    // No print of this rank's would take the poison.
    if (parse.mayBeForeign) throw Error(parse.site->message);
    Texts::of(task).use(number, parse.site);
  }
}

template <auto find>
void tangent(Task& task, const TextEvent& event) {
  const Texts& texts = Texts::of(task);
  for (const Parsed& parsed : find(task, event)) {
    const auto [number, lastByte, plane, bytes] = parsed;
    if (bytes != 0) {
      revenant_clear(&task, parsed.range().first, bytes, kAllPlanes, event.site, nullptr);
      forEachPlane(task.losses->inCode ? kAllPlanes : 0, [&](Plane each) {
        task.planes.add(parsed.lastByte, each, asFilled(event.site->poison));
      });
      continue;
    }
    task.planes.take(lastByte, plane);
    if (std::isfinite(number) && (texts.readsForeignFile() || texts.wasPrinted(number))) {
      task.planes.add(lastByte, plane, event.site->poison);
    }
  }
}

void advanceParse(Task& task, const TextEvent& /*event*/) { mayBeForeign(task); }

void advanceScan(Task& task, const TextEvent& event) {
  describe(task, event);
  mayBeForeign(task);
}

}  // namespace

const Operation revenant_text_parsed{kNothing, attempt<forward<parsedBy>>, reverse,
                                     attempt<tangent<parsedBy>>, attempt<advanceParse>};
const Operation revenant_text_scanned{kNothing, attempt<forward<scannedBy>>, reverse,
                                      attempt<tangent<scannedBy>>, attempt<advanceScan>};

}  // namespace revenant::detail
