#include "mpi/derivatives.hpp"

#include <cmath>
#include <cstring>

#include "alloc/poison.hpp"

namespace revenant::detail::mpi {

namespace {

// Packed derivatives are strips, plane by plane and in order: this, then the cells.
struct Strip {
  std::uint64_t lastByte;  // The position of the first number's.
  std::uint32_t count;
  Plane plane;
};

template <class T>
T load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

class Packer {
 public:
  Packer(Bytes& packed, Plane plane) : packed_(packed), strip_{0, 0, plane} {}

  void add(std::size_t lastByte, std::span<const std::byte> cells) {
    const std::size_t cell = cellBytes(strip_.plane);
    if (strip_.count == 0 || strip_.lastByte + strip_.count * cell != lastByte) {
      strip_.lastByte = lastByte;
      strip_.count = 0;
      stripAt_ = packed_.size();
      packed_.resize(stripAt_ + sizeof strip_);
    }
    strip_.count += cells.size() / cell;
    std::memcpy(&packed_[stripAt_], &strip_, sizeof strip_);
    appendBytes(packed_, cells);
  }

  void addOne(std::size_t lastByte, double derivative) {
    if (strip_.plane == Plane::Doubles)
      return add(lastByte, std::as_bytes(std::span(&derivative, 1)));
    const auto narrow = static_cast<float>(derivative);
    add(lastByte, std::as_bytes(std::span(&narrow, 1)));
  }

 private:
  Bytes& packed_;
  Strip strip_;
  std::size_t stripAt_ = 0;
};

void packBlock(Task& task, Range block, std::size_t position, Plane plane, Packer& packer) {
  if (task.planes.hasMisaligned()) {
    Planes::Entries entries = task.planes.nonzero(block, plane);
    std::ranges::sort(entries);
    for (const auto& [offset, derivative] : entries) packer.addOne(position + offset, derivative);
    return;
  }
  const std::size_t cell = cellBytes(plane);
  const std::size_t lead = block.first % cell;
  const std::size_t bytes = (lead + block.bytes) / cell * cell;
  const std::byte* cells =
      bytes != 0 ? task.heap.rebaseIfStored(block.first - lead, plane) : nullptr;
  if (cells == nullptr ||
      std::all_of(cells, cells + bytes, [](std::byte each) { return each == std::byte{0}; })) {
    return;
  }
  packer.add(position + cell - 1 - lead, {cells, bytes});
}

template <class Number>
void addCells(Task& task, PseudoAddress lastByte, Plane plane, const std::byte* cells,
              std::size_t count) {
  if ((lastByte + 1) % sizeof(Number) != 0) {
    for (std::size_t k = 0; k < count * sizeof(Number); k += sizeof(Number)) {
      task.planes.add(lastByte + k, plane, load<Number>(cells + k));
    }
    return;
  }
  auto* sums = reinterpret_cast<Number*>(task.heap.rebase(lastByte + 1 - sizeof(Number), plane));
  for (std::size_t k = 0; k < count; ++k) sums[k] += load<Number>(cells + k * sizeof(Number));
}

// Every plane: programs send structs as any type of the right size.
template <class Action>
void forEachRange(const Stretch& stretch, Action action) {
  forEachPlane(kAllPlanes, [&](Plane plane) {
    stretch.layout->forEachBlock(
        stretch.bytes, [&](std::ptrdiff_t offset, std::size_t position, std::size_t length) {
          action(Range{stretch.start + offset, length}, position, plane);
        });
  });
}

Plane planeOf(const Layout& layout) {
  return layout.number == Layout::Number::Float ? Plane::Floats : Plane::Doubles;
}

PseudoAddress lastByteOf(const Stretch& stretch, std::size_t number) {
  const Layout& layout = *stretch.layout;
  const bool isLong = layout.number == Layout::Number::LongDouble;
  return stretch.start + number * (layout.isComplex ? layout.extent / 2 : layout.extent) +
         (isLong ? kLongDoubleBytes : cellBytes(planeOf(layout))) - 1;
}

// Null unless the stretch is a plain array of doubles.
double* doublesOf(Task& task, const Stretch& stretch) {
  const Layout& layout = *stretch.layout;
  const bool isPlain = layout.number == Layout::Number::Double && stretch.bytes != 0 &&
                       layout.size % sizeof(double) == 0 && stretch.start % sizeof(double) == 0;
  return isPlain ? reinterpret_cast<double*>(task.heap.rebase(stretch.start, Plane::Doubles))
                 : nullptr;
}

}  // namespace

std::size_t numbersIn(const Stretch& stretch) {
  return stretch.bytes / stretch.layout->size * (stretch.layout->isComplex ? 2 : 1);
}

std::vector<double> readNumbers(Task& task, const Stretch& from) {
  if (const double* cells = doublesOf(task, from)) return {cells, cells + numbersIn(from)};
  std::vector<double> derivatives(numbersIn(from));
  for (std::size_t k = 0; k < derivatives.size(); ++k) {
    derivatives[k] = task.planes.read(lastByteOf(from, k), planeOf(*from.layout));
  }
  return derivatives;
}

void addNumbers(Task& task, const Stretch& to, std::span<const double> amounts) {
  const std::size_t count = numbersIn(to);
  if (double* cells = doublesOf(task, to)) {
    for (std::size_t k = 0; k < count; ++k) cells[k] += amounts[k];
    return;
  }
  for (std::size_t k = 0; k < count; ++k) {
    task.planes.add(lastByteOf(to, k), planeOf(*to.layout), amounts[k]);
  }
}

void packDerivatives(Task& task, const Stretch& from, Bytes& packed) {
  std::array packers{Packer(packed, Plane::Doubles), Packer(packed, Plane::Floats)};
  forEachRange(from, [&](Range block, std::size_t position, Plane plane) {
    Packer& packer = packers[static_cast<unsigned>(plane)];
    const auto poisonIfParted = [&](std::size_t edge, Part inside, std::size_t byte) {
      const double half = task.planes.readHalf(block.first + edge, plane, inside,
                                               {0.0, [](PseudoAddress, double) { return 1.0; }});
      if (half != 0.0 && !std::isnan(half))
        packer.addOne(position + byte, asFilled(from.tears->poison));
    };
    poisonIfParted(0, Part::Last, 0);
    packBlock(task, block, position, plane, packer);
    poisonIfParted(block.bytes, Part::BeforeLast, block.bytes - 1);
  });
}

void addDerivatives(Task& task, const Stretch& to, std::span<const std::byte> packed) {
  Strip strip{};
  const std::byte* next = packed.data();
  forEachRange(to, [&](Range block, std::size_t position, Plane plane) {
    for (;;) {
      if (strip.count == 0) {
        if (next == packed.data() + packed.size()) return;
        strip = load<Strip>(next);
        next += sizeof strip;
        continue;
      }
      if (strip.plane != plane || strip.lastByte >= position + block.bytes) return;
      const std::size_t cell = cellBytes(plane);
      const std::size_t count = std::min<std::size_t>(
          strip.count, (position + block.bytes - 1 - strip.lastByte) / cell + 1);
      const double first = plane == Plane::Doubles ? load<double>(next) : load<float>(next);
      if (strip.lastByte == position && first != 0.0 && !std::isnan(first))
        task.planes.add(block.first, plane, asFilled(to.tears->poison));
      (plane == Plane::Doubles
           ? addCells<double>
           : addCells<float>)(task, block.first + (strip.lastByte - position), plane, next, count);
      strip.lastByte += count * cell;
      strip.count -= count;
      next += count * cell;
    }
  });
}

void clearDerivatives(Task& task, const Stretch& stretch) {
  stretch.layout->forEachBlock(
      stretch.bytes, [&](std::ptrdiff_t offset, std::size_t, std::size_t length) {
        revenant_clear(&task, stretch.start + offset, length, kAllPlanes, stretch.tears, nullptr);
      });
}

void poisonDerivatives(Task& task, const Stretch& stretch, double poison) {
  forEachRange(stretch, [&](Range block, std::size_t, Plane plane) {
    task.planes.fill(block, plane, poison);
    // A long double ends in the middle of a cell.
    if (stretch.layout->number != Layout::Number::LongDouble) return;
    for (std::size_t k = 0; k + kLongDoubleBytes <= block.bytes; k += sizeof(long double)) {
      task.planes.add(block.first + k + kLongDoubleBytes - 1, plane, poison);
    }
  });
}

}  // namespace revenant::detail::mpi
