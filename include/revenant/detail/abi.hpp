// Everything that generated code and the runtime must agree on. Not for users.
//
// The transformer reads its declarations from this header, compiled to bitcode, so no layout or
// signature is written twice.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "revenant/detail/entry.hpp"
#include "revenant/detail/operation.hpp"

namespace revenant::detail {

// A pseudo-address is one of three things, told apart by its highest set bit:
//   a byte of a chunk           kChunkTag  | serial << kOffsetBits | offset
//   a byte of caller's memory   kCallerTag | address
//   a base far from its chunk   kFarTag    | index into the task's table of such bases
using PseudoAddress = std::uint64_t;
using Serial = std::uint64_t;

inline constexpr PseudoAddress kChunkTag = PseudoAddress{1} << 63;
inline constexpr PseudoAddress kCallerTag = PseudoAddress{1} << 62;
inline constexpr PseudoAddress kFarTag = PseudoAddress{1} << 61;
inline constexpr unsigned kOffsetBits = 22;
// A chunk starts this far into its serial, so that `array - 1` still names the same serial.
inline constexpr std::uint64_t kOffsetBias = std::uint64_t{1} << 16;

constexpr Serial serialOf(PseudoAddress at) { return (at ^ kChunkTag) >> kOffsetBits; }
constexpr PseudoAddress startOf(Serial serial) {
  return kChunkTag + (serial << kOffsetBits) + kOffsetBias;
}

inline constexpr unsigned kPlaneCount = 2;
// A bit for each plane.
using PlaneSet = std::uint32_t;
inline constexpr PlaneSet kAllPlanes = (1U << kPlaneCount) - 1;

constexpr PlaneSet setOf(Plane plane) { return 1U << static_cast<unsigned>(plane); }

constexpr Plane otherThan(Plane plane) {
  return plane == Plane::Doubles ? Plane::Floats : Plane::Doubles;
}

// A number's last two bytes hold its sign and exponent. While they travel apart, each is a half.
// The last carries the derivative. Both carry a witness, a whole number that says whose they are.
enum class Part : std::uint8_t { Whole, Last, LastWitness, BeforeLast };
inline constexpr unsigned kPartCount = 4;

// Set in poison that comes from converting an integer to a number. Most such integers never held a
// number's bits, and the rest are step functions of it.
inline constexpr std::uint64_t kConversionBit = std::uint64_t{1} << 49;

[[gnu::always_inline]] inline bool isConversionPoison(double derivative) {
  return __builtin_isnan(derivative) &&
         (__builtin_bit_cast(std::uint64_t, derivative) & kConversionBit) != 0;
}

struct StackState {
  std::byte* start = nullptr;
  std::byte* cursor = nullptr;
  std::byte* limit = nullptr;
};

inline constexpr unsigned kGranuleBits = 4;
inline constexpr unsigned kLineBits = 10;
inline constexpr unsigned kRegionBits = 21;
inline constexpr std::size_t kGranuleBytes = std::size_t{1} << kGranuleBits;
inline constexpr std::size_t kRegionBytes = std::size_t{1} << kRegionBits;

// What to add to an address in one region to get its pseudo-address; 0 where nothing is known.
// A chunk fills the lines that it covers whole, and granules at its ends.
struct Region {
  std::uint64_t caller;
  std::uint64_t granulesInUse;
  std::array<std::uint64_t, std::size_t{1} << (kRegionBits - kLineBits)> lines;
  std::array<std::uint64_t, std::size_t{1} << (kRegionBits - kGranuleBits)> granules;

  std::uint64_t& line(std::uintptr_t address) {
    return lines[(address >> kLineBits) % lines.size()];
  }
  std::uint64_t& granule(std::uintptr_t address) {
    return granules[(address >> kGranuleBits) % granules.size()];
  }
  std::uint64_t chunkShift(std::uintptr_t address) {
    const std::uint64_t fine = granule(address);
    return fine != 0 ? fine : line(address);
  }
};

struct CachedRegion {
  std::uintptr_t key = ~std::uintptr_t{0};
  Region* region = nullptr;
};
using RegionCache = std::array<CachedRegion, 512>;

struct ChunkEntry {
  // What to add to a pseudo-address to reach each plane's storage; 0 until first needed.
  std::array<std::uint64_t, kPlaneCount> rebase;
  std::uintptr_t address;
  // 0 if there is no chunk. In a large chunk's later serials, minus the distance to its first.
  std::int64_t size;
};

inline constexpr unsigned kSerialsPerPage = 256;

// Where a chunk came from, so that one which a replay leaves behind can be given back.
enum class Origin : std::uint8_t {
  Malloc,
  New,
  NewArray,
  Mapped,
  Collected,
  TbbPlain,
  TbbCacheAligned,
  TbbScalable
};

struct ChunkTag {
  Origin origin;
  std::uint8_t alignmentBits : 6;  // Of an aligned operator new.
  // What steps have done to the whole of it: 0 nothing, 1 read, 2 written.
  std::uint8_t touched : 2;
};

struct ChunkPage {
  std::array<ChunkEntry, kSerialsPerPage> entries;
  std::array<ChunkTag, kSerialsPerPage> tags;
  std::uint32_t inUse;
};

struct ChunkDirectory {
  ChunkPage** pages = nullptr;
  std::uint64_t pageCount = 0;
};

struct Site;

// Where a sweep has lost track of a derivative. The tasks of one sweep share these.
struct Losses {
  static constexpr std::size_t kCountedTests = 32;

  // It has gone into one end of a code, so the other ends are poisoned.
  std::atomic<bool> inCode = false;
  // A store was undone that had poison in no lane. Any load may be where its bits came from.
  std::atomic<bool> betweenLanes = false;
  // A shortcut that it has undone: of those after `onlyShortcut`, the one with the lowest number.
  std::atomic<const Site*> shortcut = nullptr;
  // A steep step at which it has met an adjoint of zero, or a tangent that is not zero.
  std::atomic<const Site*> infinity = nullptr;
  // What the numbers of shortcuts are given. A probe seeds those of one, or of all if that is null.
  enum class Seeds : std::uint8_t { None, Poison, Tilt, Probe, Reference } seeds = Seeds::None;
  const Site* onlyShortcut = nullptr;
  // How many of those that it has seeded have an allowance, and the largest. In a tangent that is
  // the relative direction of other ranks.
  std::atomic<std::uint64_t> allowed = 0;
  std::atomic<double> allowance = 0;
  // How many solves for one number have taken steps so far, at each of some tests.
  std::array<std::atomic<std::uint64_t>, kCountedTests> solves{};

  [[nodiscard]] bool isProbe() const { return seeds >= Seeds::Probe; }
  void allow(double slope) {
    for (double known = allowance;
         slope > known && !allowance.compare_exchange_weak(known, slope);) {
    }
  }
};

// The derivatives that have met a steep step's infinite slope.
using Meetings = std::uint64_t;
inline constexpr Meetings kMetZero = 1;
inline constexpr Meetings kMetSlope = 2;

// A tilted sweep changes a flat step's slope by this share, and adds a share of that again.
inline constexpr double kTilt = 1e-4;
inline constexpr double kTiltOfZero = 1e-8;

// Whether a shortcut drops a slope that is more than noise. One that is not finite always is.
inline bool exceeds(double slope, double noise) {
  const bool isWithin =
      __builtin_isfinite(noise) != 0 && __builtin_fabs(slope) <= __builtin_fabs(noise);
  return slope != 0 && !isWithin;
}

struct TouchCheck;

// The part of a task that twins touch without a call.
struct TaskState {
  StackState values;
  StackState savedRanges;
  ChunkDirectory chunks;
  // False while a twin or the runtime allocates: those report their own births and deaths.
  bool watchesAllocator = false;
  // The start of the chunk that revenant_birth has just entered; 0 if it did not.
  PseudoAddress newborn = 0;
  // Null, except between a tangent twin's call of itself and its entry: the tangents of a pointer
  // that it passes on unchanged.
  std::byte* passedDown = nullptr;
  // While a driver wants to know what its steps touch. Their own memory does not count: chunks from
  // this serial on, and the stack below the driver.
  bool reportsTouches = false;
  Serial ownSerials = 0;
  std::uintptr_t ownStack = 0;
  std::size_t ownStackBytes = 0;
  // Null unless it wants every touch, and not only those that are new.
  TouchCheck* touchCheck = nullptr;
  bool checksReads = true;
  Losses* losses = nullptr;
  // Some derivative of this sweep has lain outside the cells.
  bool mayHoldMisaligned = false;
  RegionCache regions;
  // Some lines whose touches need no more reports: twice the line's number, plus 1 if it is
  // written.
  std::array<std::uintptr_t, 64> touchedLines{};
  // In a tangent, the largest slope that each of some shortcuts has tested, and this task's solves.
  struct TestedSlope {
    const Site* site;
    double largest;
    std::uint64_t solves;
  };
  std::array<TestedSlope, Losses::kCountedTests> testedSlopes{};

  std::uintptr_t& touchedLine(std::uintptr_t address) {
    // Hashed, since large arrays tend to start at the same offset in a page.
    return touchedLines[((address >> kLineBits) * 0x9e3779b97f4a7c15) >> 58];
  }
};

// A place where derivatives cannot be followed. Its poison is a NaN that names it: it stands in for
// the unknown partial derivative, and so reaches a result only if the result is really affected.
struct Site {
  const char* message;
  double poison;
};

// Its place in the tables of tests.
inline std::size_t slotOf(const Site* site) {
  return reinterpret_cast<std::uintptr_t>(site) / sizeof(Site) % Losses::kCountedTests;
}

// The twins of a function that other modules may call. Adjoints and tangents cross in a buffer
// with one double for each lane of the result and of each argument.
struct ExportedFunction {
  const void* function;
  const void* forward;
  const void* tangent;
  const void* advance;
};

struct Module {
  Site* sites;
  std::size_t siteCount;
  const ExportedFunction* functions;
  std::size_t functionCount;
  bool usesFloats;
};

// Any of free and the forms of operator delete; arguments that it does not take are ignored.
using Deallocator = void (*)(void*, std::size_t, std::size_t);

extern "C" {
#pragma GCC visibility push(default)

// A module may put a float's bytes in another's doubles, or the converse, with neither knowing.
extern std::atomic<bool> revenant_planes_may_cross;

void revenant_register_module(const Module* module);
void revenant_unregister_module(const Module* module);
const ExportedFunction* revenant_find_exported(const void* function) noexcept;
bool revenant_is_standard_library(const void* function) noexcept;
void revenant_refuse(TaskState* task, const Site* site) noexcept;

// The tape. `grow` always makes room, if need be by discarding a run that has failed.
std::byte* revenant_grow(TaskState* task, std::byte* cursor, std::size_t bytes) noexcept;
bool revenant_try_grow(TaskState* task, std::size_t bytes) noexcept;
std::uint64_t revenant_save_range(TaskState* task, const void* first, std::size_t bytes) noexcept;

// Births and deaths. `death` returns what to free: null if the block is held until the run ends.
void revenant_birth(TaskState* task, void* block, std::size_t bytes) noexcept;
void* revenant_death(TaskState* task, void* block, Deallocator deallocator, std::size_t second,
                     std::size_t third) noexcept;
// For code that may be replayed.
void revenant_birth_from(TaskState* task, void* block, std::size_t bytes, Origin origin,
                         std::size_t alignment) noexcept;
// False if the mapping is held.
bool revenant_unmap(TaskState* task, void* block, std::size_t bytes) noexcept;
void revenant_slot_death(TaskState* task, void* slot) noexcept;
void revenant_dynamic_slot_birth(TaskState* task, void* slot, std::size_t bytes) noexcept;
void revenant_dynamic_slots_death(TaskState* task, void* stackPointer) noexcept;
std::size_t revenant_block_size(TaskState* task, void* block) noexcept;
// The bytes from `address` to the end of its chunk; 0 if it lies in none.
std::size_t revenant_room_in_chunk(TaskState* task, const void* address, bool mustBeStart) noexcept;
// True if the caller has mapped that memory shared and, unless `countsOnce`, at two addresses.
[[gnu::const]] bool revenant_is_shared(TaskState* task, const void* address,
                                       bool countsOnce) noexcept;

// Pointer to pseudo-address, and pseudo-address to storage, where the inlined paths miss.
PseudoAddress revenant_lookup_slow(TaskState* task, const void* base, const void* accessed,
                                   std::uintptr_t alignmentMask, const Site* misaligned) noexcept;
PseudoAddress revenant_lookup_range(TaskState* task, const void* first, std::size_t bytes) noexcept;
std::byte* revenant_rebase_slow(TaskState* task, PseudoAddress at, Plane plane);

// Derivatives of numbers that travel as bits. A byte is given by its offset in the access. A number
// whose halves do not match has the poison of `tears`. `data` is null in a reverse sweep.
double revenant_read(TaskState* task, PseudoAddress access, std::size_t lastByte, Plane plane);
double revenant_take(TaskState* task, PseudoAddress access, std::size_t lastByte, Plane plane);
// False only if those bytes are no part of a number that has one.
bool revenant_may_hold(TaskState* task, PseudoAddress first, std::size_t bytes, PlaneSet planes);
void revenant_add(TaskState* task, PseudoAddress access, std::size_t lastByte, Plane plane,
                  double amount);
double revenant_read_half(TaskState* task, PseudoAddress access, std::size_t byte, Plane plane,
                          Part part, const void* data);
void revenant_add_half(TaskState* task, PseudoAddress access, std::size_t byte, Plane plane,
                       Part part, double amount, const Site* tears);
void revenant_clear(TaskState* task, PseudoAddress first, std::size_t bytes, PlaneSet planes,
                    const Site* tears, const void* data);
// `inEveryLane` is the poison that all of a store's lanes had, and else 0.
void revenant_expect_none(TaskState* task, PseudoAddress first, std::size_t bytes, Plane plane,
                          std::uint64_t exceptLastBytes, const Site* site, double inEveryLane);
// What a reverse sweep adds to the adjoint of a shortcut's number.
double revenant_shortcut_seed(TaskState* task, const Site* site, bool isTaken, double tolerance,
                              double allowance) noexcept;
// Gives the site its place in `testedSlopes`, and keeps what another had there.
void revenant_fetch_tested_slope(TaskState* task, const Site* site) noexcept;
// What a probe gives the operand of a steep step.
double revenant_seed_if_hidden(TaskState* task, const Site* site, double allowance) noexcept;
void revenant_meet_infinity(TaskState* task, const Site* site, Meetings met) noexcept;
// For a loop's test whose size either moves or has vanished.
void revenant_note_loop(TaskState* task, const Site* site, bool moves) noexcept;
// The largest change of an input along a tangent's direction, relative to its size.
double revenant_relative_direction(TaskState* task) noexcept;
// After a load is undone: poison in the sum of its adjoints may be meant for a number in no lane.
void revenant_poison_between_lanes(TaskState* task, PseudoAddress first, std::size_t bytes,
                                   Plane plane, std::uint64_t exceptLastBytes, const Site* site,
                                   double adjoint);
void revenant_refuse_hidden(TaskState* task, PseudoAddress base, std::ptrdiff_t lastByte,
                            Plane plane, PlaneSet copied, const Site* site);
void revenant_spread_to_cells(TaskState* task, PseudoAddress base, std::ptrdiff_t lastByte,
                              Plane plane, double poison);
void revenant_copy_adjoints(TaskState* task, PseudoAddress to, PseudoAddress from,
                            std::size_t bytes, PlaneSet planes, const Site* tears);
void revenant_copy_tangents(TaskState* task, PseudoAddress to, PseudoAddress from,
                            std::size_t bytes, PlaneSet planes, const Site* tears,
                            const void* toData, const void* fromData);
// A tangent's halves are read one at a time, so its witness comes from the number itself. An
// adjoint's are given out together, and get a new one.
double revenant_tangents_witness(double tangent, std::uint64_t lastTwoBytes) noexcept;
double revenant_adjoints_witness(TaskState* task, double adjoint) noexcept;

// Operations. The forward one pushes the address of its reverse, which the reverse twin pops.
void revenant_forward_operation(TaskState* task, const Operation* operation,
                                void* arguments) noexcept;
void revenant_tangent_operation(TaskState* task, const Operation* operation,
                                void* arguments) noexcept;

// Drivers, likewise.
void revenant_forward_drive(TaskState* task, const Driver* driver, void* arguments,
                            const StepTwins* step, void* closure);
void revenant_tangent_drive(TaskState* task, const Driver* driver, void* arguments,
                            const StepTwins* step, void* closure);
void revenant_advance_operation(TaskState* task, const Operation* operation,
                                void* arguments) noexcept;
void revenant_advance_drive(TaskState* task, const Driver* driver, void* arguments,
                            const StepTwins* step, void* closure);

// The two ends of a run.
void revenant_forward_inputs(TaskState* task, void* first) noexcept;
void revenant_forward_outputs(TaskState* task, const void* first, std::size_t count,
                              Plane plane) noexcept;
void revenant_reverse_inputs(TaskState* task);
void revenant_reverse_outputs(TaskState* task);

#pragma GCC visibility pop
}

}  // namespace revenant::detail
