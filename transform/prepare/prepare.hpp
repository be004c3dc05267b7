// The first stage: copies every function that a derivative may pass through, simplifies the copies,
// and lowers them to a small set of forms.
#pragma once

#include <optional>
#include <vector>

#include "diagnostics/diagnostics.hpp"
#include "ir.hpp"
#include "prepare/byte_views.hpp"
#include "prepare/link_line.hpp"

namespace revenant::transform {

// A call of revenant_twins_of, which asks for the twins of `body`.
struct Entry {
  CallBase* request;
  Function* body;
  Mode mode;
};

// A function that other modules may call while they are differentiated.
struct Export {
  Function* original;
  Function* wrapper;
};

// Which of the caller's shared mappings an active number must not be stored in.
enum class SharedMemory : std::uint8_t { None, MappedTwice, Any };

struct Prepared {
  std::vector<Function*> copies;
  std::vector<Entry> entries;
  std::vector<Export> exports;
  // The copies that a replay may run, and those that a parallel loop's worker may.
  SetVector<Function*> stepCode;
  SetVector<Function*> blockCode;
  bool stepsCallPassive = false;
  // Twins of other modules may run between these, and may do anything to memory that they can
  // reach.
  bool open = false;
  // Variables that code without twins may read, though it is given no pointer to them.
  std::vector<GlobalVariable*> exposedGlobals;
  NativeSymbols nativeSymbols;
  // Whether there may be any such code besides the system's.
  bool mayMeetLibraries = false;
  // Pointers to where a number's bytes may be copied into a pointer or an integer, and whether the
  // code may make a number from one of those.
  std::vector<WeakTrackingVH> retyped;
  bool readsWordsAsNumbers = false;
  ByteViews byteViews;
  SharedMemory sharedMemory = SharedMemory::None;
};

// Nothing if the program has nothing to differentiate.
std::optional<Prepared> prepare(Module& program, Diagnostics& diagnostics);

}  // namespace revenant::transform
