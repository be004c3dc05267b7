#include "exposure/search.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <fstream>

namespace revenant::detail {

namespace {

// The machine leaves the bits above these to tags, and maps nothing below the second.
constexpr std::uintptr_t kAddressBits = (std::uintptr_t{1} << 47) - 1;
constexpr std::uintptr_t kLowestAddress = std::uintptr_t{1} << 16;
// Reading an object, and looking an address up, take about as long as scanning these.
constexpr std::size_t kBytesForAnObject = 2048;
constexpr std::int64_t kBytesForAnAddress = 128;

// These two tell streams, which are not searched: beyond its text, a stream's buffer has whatever
// pointers an earlier block left there.
[[clang::no_sanitize("address", "thread")]] bool isFile(std::span<const std::byte> bytes) {
  constexpr unsigned kMagic = 0xFBAD;  // glibc's _IO_MAGIC, in the top half of the flags.
  const auto* file = reinterpret_cast<const FILE*>(bytes.data());
  return addressOf(file) % alignof(FILE) == 0 && bytes.size() >= offsetof(FILE, _IO_buf_end) &&
         static_cast<unsigned>(file->_flags) >> 16U == kMagic &&
         file->_IO_read_base == file->_IO_buf_base;
}

std::uintptr_t vtableOfFileBuffers() {
  static const std::uintptr_t vtable = [] {
    const std::filebuf any;
    std::uintptr_t word = 0;
    std::memcpy(&word, static_cast<const void*>(&any), sizeof word);
    return word;
  }();
  return vtable;
}

// Padding and unused capacity are read too, on purpose.
[[clang::no_sanitize("address", "thread")]] std::uintptr_t wordAt(const std::byte* at) {
  using Misaligned [[gnu::aligned(1), gnu::may_alias]] = std::uintptr_t;
  return *reinterpret_cast<const Misaligned*>(at);
}

bool hasZeroByte(std::uint64_t word) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  return ((word - kOnes) & ~word & (kOnes << 7U)) != 0;
}

bool isTouched(Heap& heap, AddressSpan span) {
  for (std::uintptr_t at = span.first; at < span.end; at = roundUp(at + 1, kRegionBytes)) {
    if (heap.callerTouchedNear(at)) return true;
  }
  return false;
}

}  // namespace

void Search::begin(std::uintptr_t runFrames, bool callerMemoryIsInput) {
  libraries_.update();
  runFrames_ = runFrames;
  callerMemoryIsInput_ = stopsAtInput_ = callerMemoryIsInput;
  isGivenInput_ = false;
  scanned_ = {};
  allowance_ += kBytesForEach;
  seen_.clear();
  seenLibraries_.clear();
  pending_.clear();
  pendingCode_.clear();
  undecided_.clear();
  ranges_.clear();
}

void Search::addArgument(std::uintptr_t address, std::size_t knownBytes) {
  if (address > kAddressBits) {
    if (const std::optional<Chunk> chunk = heap_.chunkAt(address & kAddressBits)) {
      visit(objectOf(*chunk));
    }
  } else if (knownBytes == 0 || address == 0 || heap_.chunkAt(address) || isConstant(address)) {
    reach(address, true);
  } else {
    // Not marked as seen: a word may lead to all of the object that this is the start of.
    add({{{address, address + knownBytes}}, {}});
  }
}

bool Search::isConstant(std::uintptr_t address) {
  return libraries_.around(address) != nullptr && heap_.caller().writableAt(address) == 0;
}

bool Search::addLibraryOf(std::uintptr_t function) {
  const Library* library = libraries_.around(function);
  if (library == nullptr || library->isSystem) return false;
  pendingCode_.push_back({{.library = library}, {}});
  return true;
}

bool Search::addLibrariesWithThreads() {
  bool any = false;
  for (const LibraryThread& thread : surroundings_.listThreads()) any |= addLibraryOf(thread.code);
  return any;
}

bool Search::addLibrariesThatCanStartThreads(std::uintptr_t address) {
  bool any = false;
  std::vector<const Library*> all{libraries_.around(address)};
  for (std::size_t k = 0; k < all.size(); ++k) {
    if (all[k]->canStartThreads && all[k]->globals.empty())
      any |= addLibraryOf(all[k]->image.first);
    for (const Library* needed : all[k]->needed) {
      if (std::ranges::count(all, needed) == 0) all.push_back(needed);
    }
  }
  return any;
}

Search::Result Search::finish(bool skipsGradientTakers) {
  drain();
  stopsAtInput_ = false;
  bool hasSkipped = false;
  while (!pendingCode_.empty() && !isGivenInput_) {
    const Object code = pendingCode_.back();
    pendingCode_.pop_back();
    if (code.takesGradient && skipsGradientTakers) {
      hasSkipped = true;
      continue;
    }
    follow(code);
    drain();
  }
  return {ranges_, isGivenInput_, allowance_ < 0, hasSkipped};
}

void Search::endRun() {
  objects_.clear();
  allowance_ = kLimitBytes;
}

void Search::drain() {
  while (!isGivenInput_ && allowance_ >= 0 && (!pending_.empty() || !undecided_.empty())) {
    if (pending_.empty()) {
      const std::uintptr_t address = undecided_.back();
      undecided_.pop_back();
      reachBothSides(address, true);
    } else {
      const Object object = pending_.back();
      pending_.pop_back();
      scan(object);
      scanned_ = {};
    }
  }
}

Search::Object Search::objectOf(const Chunk& chunk) {
  return {{{chunk.address, chunk.address + chunk.size}}, chunk.serial};
}

// It may end before `address`, as a chunk does in a block that malloc has rounded up.
Search::Object Search::objectAt(std::uintptr_t address) {
  if (const std::optional<Chunk> chunk = heap_.chunkAt(address)) return objectOf(*chunk);
  const std::optional<AddressSpan> block = surroundings_.askOtherAllocators(address);
  const CallerObject object = block ? CallerObject{*block} : objects_.around(address, runFrames_);
  if (object.span.bytes() == 0) return {};
  const std::optional<Chunk> chunk = heap_.chunkAt(object.span.first);
  if (chunk && !object.isGuessed) return objectOf(*chunk);
  return {object, {}};
}

void Search::reach(std::uintptr_t address, bool isArgument) {
  if (address < kLowestAddress || scanned_.contains(address) || allowance_ < 0) return;
  allowance_ -= kBytesForAnAddress;
  const Object object = objectAt(address);
  const bool isInside = address < object.span.end - object.padding;
  if (isInside) visit(object);
  // The last word of several objects may be no part of any.
  if (isInside && (!object.isGuessed || address + sizeof(double) < object.span.end)) return;
  if (isInside || isArgument) {
    reachBothSides(address, false);
  } else if (object.span.bytes() != 0 || heap_.chunkAt(address - 1) ||
             heap_.chunkAt(address + sizeof(double))) {
    undecided_.push_back(address);
  }
}

// It may be the end of one object, or an array that counts from 1 in the next. An end is seldom
// kept without its beginning.
void Search::reachBothSides(std::uintptr_t address, bool onlyIfUnexplained) {
  const Object before = objectAt(address - 1);
  if (before.span.bytes() != 0 && address <= before.span.end - before.padding) {
    if (onlyIfUnexplained && seen_.contains(before.span.first)) return;
    visit(before);
  }
  const Object after = objectAt(address + sizeof(double));
  if (after.span.first > address && after.span.bytes() > after.padding) visit(after);
}

void Search::reachIfChunk(std::uintptr_t address) {
  if (address % kGranuleBytes != 0 || address < kLowestAddress) return;
  const std::optional<Chunk> chunk = heap_.chunkAt(address);
  if (chunk && chunk->address == address) visit(objectOf(*chunk));
}

void Search::visit(const Object& object) {
  if (!seen_.insert(object.span.first).second) return;
  if (object.library != nullptr) return pendingCode_.push_back(object);
  if (object.serial || object.isGuessed || !surroundings_.isOwn(object.span)) add(object);
}

void Search::add(const Object& object) {
  isGivenInput_ |= stopsAtInput_ && !object.serial;
  allowance_ -= static_cast<std::int64_t>(kBytesForAnObject + object.span.bytes());
  if (isGivenInput_ || allowance_ < 0) return;
  expose(object);
  pending_.push_back(object);
}

void Search::follow(const Object& code) {
  if (!code.references) return visitLibrary(*code.library);
  for (const void* reference : *code.references) {
    if (reference != nullptr) {
      reach(addressOf(reference), false);
      continue;
    }
    for (const Global& global : code.library->globals) {
      const std::uintptr_t first = addressOf(global.first);
      if (code.library->threadLocals.contains(first)) reach(first, false);
    }
  }
}

void Search::visitLibrary(const Library& library) {
  if (library.isSystem || hasSeen(library)) return;
  for (const auto& [owner, references] : library.named) {
    pendingCode_.push_back({{.library = owner, .references = references}, {}});
  }
  seenLibraries_.push_back(&library);
  for (const AddressSpan data : library.ownData) visit({{data}, {}});
  for (const LibraryThread& thread : surroundings_.listThreads()) {
    if (library.image.contains(thread.code)) reach(thread.argument & kAddressBits, false);
  }
  for (const Library* needed : library.needed) visitLibrary(*needed);
}

void Search::expose(const Object& object) {
  const auto [first, end] = object.span;
  if (object.serial) return ranges_.push_back({startOf(*object.serial), end - first});
  if ((callerMemoryIsInput_ || isTouched(heap_, object.span)) && heap_.caller().cover(first)) {
    ranges_.push_back(
        {first + kCallerTag, std::min(end - object.padding - first, heap_.caller().roomAt(first))});
  }
}

void Search::scan(const Object& object) {
  const AddressSpan span = scanned_ = {object.span.first, object.span.end - object.padding};
  const Library* library = libraries_.around(span.first);
  // Most of a library's pointers are to itself.
  if (library != nullptr && library->globals.empty() && hasSeen(*library))
    scanned_ = library->image;
  if (object.serial || library != nullptr) {
    const std::span bytes(reinterpret_cast<const std::byte*>(span.first), span.bytes());
    if (!isFile(bytes)) scanWords(bytes.data(), bytes.size());
    return;
  }
  // Anything else may be unmapped meanwhile, by another thread or by the search's own lists.
  constexpr std::size_t kWord = sizeof(std::uintptr_t);
  alignas(kWord) std::array<std::byte, 4 * kPageBytes> buffer;
  for (std::uintptr_t at = span.first; at + kWord <= span.end;) {
    const std::span room = std::span(buffer).subspan(at % kWord);
    const std::span bytes = readWhatIsThere(at, room.first(std::min(room.size(), span.end - at)));
    if (at == span.first && !object.isGuessed && isFile(bytes)) return;
    scanWords(bytes.data(), bytes.size());
    at = bytes.size() >= kWord ? at + bytes.size() - (kWord - 1)
                               : roundUp(at + bytes.size() + 1, kPageBytes);
  }
}

void Search::scanWords(const std::byte* first, std::size_t bytes) {
  constexpr std::ptrdiff_t kWord = sizeof(std::uintptr_t);
  // Parts of two words often look like the low addresses of a program that is not
  // position-independent.
  static const bool kHeapIsLow = addressOf(sbrk(0)) < kLowestNewMapping;
  const std::uintptr_t fileBuffer = vtableOfFileBuffers();
  const std::byte* end = first + bytes;
  const auto scanMisalignedBefore = [&](const std::byte* aligned) {
    for (const std::byte* at = aligned - std::min(aligned - first, kWord - 1);
         at < aligned && end - at >= kWord; ++at) {
      const std::uintptr_t word = wordAt(at);
      if (word >= kLowestNewMapping && word <= kAddressBits) reach(word, false);
      if (kHeapIsLow && word < kLowestNewMapping) reachIfChunk(word);
    }
  };
  const std::byte* at = first + (-addressOf(first) % kWord);
  for (std::uintptr_t previous = 1; end - at >= kWord; at += kWord) {
    const std::uintptr_t word = wordAt(at);
    if ((word | std::exchange(previous, word)) == 0) continue;
    // A pointer's last byte is zero.
    if (hasZeroByte(word)) scanMisalignedBefore(at);
    if (word > kAddressBits) {
      // Any number may look like a tagged pointer, so only a chunk's start counts.
      reachIfChunk(word & kAddressBits);
    } else if (word == fileBuffer) {
      at += sizeof(std::filebuf) - kWord;
    } else {
      reach(word, false);
    }
  }
  scanMisalignedBefore(at);
}

}  // namespace revenant::detail
