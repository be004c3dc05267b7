// The reverse sweep through a parallel loop.
//
// Where a block cannot borrow the shared adjoints (overlaps.hpp), it works on its worker's mirror
// of them, as they were before any block. What it alone touches is then copied back. What several
// do is merged afterwards, block by block, so the sums have one order however many threads there
// are. Where none of them writes, each starts from zero instead, so that its small terms are not
// rounded against a large sum.
#include <absl/cleanup/cleanup.h>

#include <bit>
#include <cstring>

#include "parallel/loop.hpp"
#include "parallel/misaligned.hpp"
#include "parallel/overlaps.hpp"

namespace revenant::detail {

namespace {

// The shared chunks in a worker's heap.
struct Entered : Attachment {
  std::vector<Serial> borrowed;  // For one block.
  std::vector<Serial> mirrored;  // The large ones stay for the next loop.
};

// A block's granules of one page, by how its adjoints get back.
struct Parts {
  Granules alone, summed, contested;

  Parts(const SharedPage& page, const PageUse& use) : alone(), summed(), contested() {
    for (std::size_t k = 0; k < alone.size(); ++k) {
      alone[k] = page.touched[k] & ~use.again[k];
      summed[k] = page.touched[k] & use.again[k] & ~use.written[k];
      contested[k] = page.touched[k] & use.again[k] & use.written[k];
    }
  }
};

template <class Number>
struct Change {
  Number* cell;
  Number before, after;
};

struct Bucket {
  std::vector<Change<double>> doubles;
  std::vector<Change<float>> floats;
};

// Each page has one bucket, so buckets can be merged at the same time.
constexpr std::size_t kBuckets = 8;
constexpr std::size_t kFewestChangesForThreads = 4096;

struct Changes {
  std::array<Bucket, kBuckets> buckets;
  std::size_t granules = 0;
  std::vector<MisalignedChange> misaligned;
};

template <class Number>
bool isSame(Number a, Number b) {
  using Bits = std::conditional_t<sizeof(Number) == 8, std::uint64_t, std::uint32_t>;
  return std::bit_cast<Bits>(a) == std::bit_cast<Bits>(b);
}

template <class Number>
void findChanges(std::byte* shared, const std::byte* mirror, std::size_t bytes, bool fromZero,
                 std::vector<Change<Number>>& changes) {
  auto* cells = reinterpret_cast<Number*>(shared);
  const auto* after = reinterpret_cast<const Number*>(mirror);
  for (std::size_t k = 0; k < bytes / sizeof(Number); ++k) {
    const Number before = fromZero ? 0 : cells[k];
    if (!isSame(before, after[k])) changes.push_back({cells + k, before, after[k]});
  }
}

template <class Number>
void merge(Number& shared, Number before, Number after) {
  shared = isSame(shared, before) ? after : shared + (after - before);
}

template <class Number>
void merge(const std::vector<Change<Number>>& changes) {
  for (const auto& [cell, before, after] : changes) merge(*cell, before, after);
}

void merge(const std::vector<MisalignedChange>& changes, Planes& planes) {
  for (const auto& [lastByte, table, before, after] : changes) {
    if (isSame(before, after)) continue;
    double shared = lookUp(planes.table(table), lastByte);
    merge(shared, before, after);
    planes.setEntry(table, lastByte, shared);
  }
}

class ReverseBlocks {
 public:
  ReverseBlocks(Task& task, const ParallelLoop& loop, const StepTwins& step)
      : task_(task),
        loop_(loop),
        step_(step),
        overlaps_(task.heap, loop, step.planes),
        changes_(loop.blocks.size()) {}

  void run() {
    for (std::size_t k = 0; k < loop_.threadCount; ++k) tapes_.push_back(workerOf(task_, k).tape());
    const std::size_t threadCount = loop_.threads->count();
    for (std::size_t k = 0; k < threadCount; ++k) prepare(workerOf(task_, k));
    const std::size_t phases = overlaps_.phases();
    for (std::size_t phase = 0; phase < phases; ++phase) {
      const std::size_t jobs = (loop_.blocks.size() - phase + phases - 1) / phases;
      runJobs(*loop_.threads, jobs, [&](std::size_t job, std::size_t thread) {
        const std::size_t block = phase + job * phases;
        sweep(workerOf(task_, thread), loop_.blocks[block], changes_[block]);
      });
    }
    mergeAll();
  }

 private:
  void mergeAll() {
    const auto mergeBucket = [&](std::size_t bucket, std::size_t /*thread*/) {
      for (const Changes& changes : changes_) {
        merge(changes.buckets[bucket].doubles);
        merge(changes.buckets[bucket].floats);
      }
    };
    std::size_t granules = 0;
    for (const Changes& changes : changes_) {
      granules += changes.granules;
      merge(changes.misaligned, task_.planes);
    }
    if (granules >= kFewestChangesForThreads) return runJobs(*loop_.threads, kBuckets, mergeBucket);
    for (std::size_t bucket = 0; bucket < kBuckets; ++bucket) mergeBucket(bucket, 0);
  }

  void prepare(Task& worker) {
    worker.serve(task_);
    worker.heap.caller().drawLike(task_.heap.caller());
    std::erase_if(worker.attachments.get<Entered>().mirrored, [&](Serial serial) {
      const bool stays = serial < loop_.firstSerial && !overlaps_.borrows(serial) &&
                         task_.heap.chunk(serial).size > kSharedPageBytes;
      if (!stays) worker.heap.forget(serial);
      return !stays;
    });
  }

  // Calls `visit(shared, mirror, parts, plane)` with the page's storage in each plane.
  template <class Visit>
  void forEachMirror(Task& worker, const SharedPage& page, Visit visit) const {
    const PageUse& use = overlaps_.of(page);
    forEachPlane(use.isBorrowed ? 0 : step_.planes, [&](Plane plane) {
      visit(use.adjoints[static_cast<unsigned>(plane)], worker.heap.rebase(page.first, plane),
            Parts(page, use), plane);
    });
  }

  void enterChunk(Task& worker, const SharedPage& page, Entered& entered) const {
    const Chunk chunk = task_.heap.chunkOf(page.first);
    const PageUse& use = overlaps_.of(page);
    std::vector<Serial>& serials = use.isBorrowed ? entered.borrowed : entered.mirrored;
    serials.reserve(std::bit_ceil(serials.size() + 1));  // A chunk must not be there unlisted.
    worker.heap.revive(chunk.serial, chunk.size);
    serials.push_back(chunk.serial);
    forEachPlane(use.isBorrowed ? step_.planes : 0, [&](Plane plane) {
      worker.heap.setRebase(chunk.serial, plane,
                            addressOf(use.adjoints[static_cast<unsigned>(plane)]) - page.first);
    });
  }

  void giveBack(Task& worker, Entered& entered) const noexcept {
    for (const Serial serial : entered.borrowed) {
      forEachPlane(step_.planes, [&](Plane plane) { worker.heap.setRebase(serial, plane, 0); });
      worker.heap.forget(serial);
    }
    entered.borrowed.clear();
  }

  void copyIn(Task& worker, const BlockRecord& block, Entered& entered) const {
    for (const SharedPage& page : block.pages) {
      if ((page.first & kChunkTag) != 0 && !worker.heap.isAlive(serialOf(page.first))) {
        enterChunk(worker, page, entered);
      }
      forEachMirror(worker, page,
                    [&](std::byte* shared, std::byte* mirror, const Parts& parts, Plane) {
                      forEachStretch(page.touched, [&](std::size_t offset, std::size_t bytes) {
                        std::memcpy(mirror + offset, shared + offset, bytes);
                      });
                      forEachStretch(parts.summed, [&](std::size_t offset, std::size_t bytes) {
                        std::memset(mirror + offset, 0, bytes);
                      });
                    });
    }
    for (const Survivor& survivor : block.survivors) {
      forEachPlane(step_.planes, [&](Plane plane) {
        if (const std::byte* adjoints = task_.heap.storedAt(startOf(survivor.adopted), plane)) {
          std::memcpy(worker.heap.rebase(startOf(survivor.chunk.serial), plane), adjoints,
                      survivor.chunk.size);
        }
      });
    }
  }

  void copyOut(Task& worker, const SharedPage& page, Changes& changes) const {
    const std::uint64_t number = page.first / kSharedPageBytes + (page.first >> kOffsetBits);
    Bucket& bucket = changes.buckets[number % kBuckets];
    forEachMirror(
        worker, page, [&](std::byte* shared, std::byte* mirror, const Parts& parts, Plane plane) {
          forEachStretch(parts.alone, [&](std::size_t offset, std::size_t bytes) {
            std::memcpy(shared + offset, mirror + offset, bytes);
          });
          for (const bool fromZero : {true, false}) {
            forEachStretch(fromZero ? parts.summed : parts.contested, [&](std::size_t offset,
                                                                          std::size_t bytes) {
              changes.granules += bytes / kGranuleBytes;
              if (plane == Plane::Doubles) {
                findChanges(shared + offset, mirror + offset, bytes, fromZero, bucket.doubles);
              } else {
                findChanges(shared + offset, mirror + offset, bytes, fromZero, bucket.floats);
              }
            });
          }
        });
  }

  void sweep(Task& worker, const BlockRecord& block, Changes& changes) const {
    auto& entered = worker.attachments.get<Entered>();
    Tape tape = tapes_[block.thread];
    tape.values.cursor = tape.values.start + block.valueBytes;
    tape.history.markers = tape.history.markers.within(block.markers);
    const Tape own = worker.exchangeTape(tape);
    worker.heap.resumeAt(block.endSerial);
    const absl::Cleanup leave = [&] {
      giveBack(worker, entered);
      worker.heap.undoTo(~std::size_t{0}, loop_.firstSerial);
      worker.exchangeTape(own);
      worker.planes.reset();
    };
    copyIn(worker, block, entered);
    copyMisalignedIn(task_, worker, block);
    step_.reverse(&worker);
    worker.throwIfFailed();
    changes.misaligned = findMisalignedChanges(task_, worker, block);
    for (const SharedPage& page : block.pages) copyOut(worker, page, changes);
  }

  Task& task_;
  const ParallelLoop& loop_;
  const StepTwins& step_;
  Overlaps overlaps_;
  std::vector<Tape> tapes_;
  std::vector<Changes> changes_;
};

// Those with adjoints in the memory that the blocks share or leave behind.
PlaneSet planesStored(Heap& heap, const ParallelLoop& loop) {
  PlaneSet planes = 0;
  forEachPlane(kAllPlanes, [&](Plane plane) {
    const auto note = [&](PseudoAddress at) {
      if (heap.storedAt(at, plane) != nullptr) planes |= setOf(plane);
    };
    for (const BlockRecord& block : loop.blocks) {
      for (const SharedPage& page : block.pages) note(page.first);
      for (const Survivor& survivor : block.survivors) note(startOf(survivor.adopted));
    }
  });
  return planes;
}

}  // namespace

void reverseBlocks(Task& task, const ParallelLoop& loop, const StepTwins& step) {
  task.heap.undoTo(loop.markerBytes, loop.endSerial);
  StepTwins widened = step;
  // A block must see a number that another module has put under those that it copies.
  if (revenant_planes_may_cross) widened.planes |= planesStored(task.heap, loop);
  ReverseBlocks(task, loop, widened).run();
}

}  // namespace revenant::detail
