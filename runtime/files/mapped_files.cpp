// Derivatives are kept by address, so a number that is stored in a shared mapping has none when it
// comes back through the file.
#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "revenant/detail/file_abi.hpp"
#include "task/task.hpp"

namespace revenant::detail {

namespace {

class MappedFiles final : public Attachment {
 public:
  // False if the run has mapped one of these bytes before, and either mapping can change the file.
  bool add(const struct stat& file, std::int64_t first, std::int64_t end, bool writes) {
    auto& parts = partsByEnd_[{file.st_dev, file.st_ino}];
    auto part = parts.upper_bound(first);
    for (; part != parts.end() && part->second.first < end; part = parts.erase(part)) {
      if (writes || part->second.isWritten) return false;
      first = std::min(first, part->second.first);
      end = std::max(end, part->first);
    }
    parts.emplace(end, Part{first, writes});
    return true;
  }

  // The shared mappings that were made read-only, by their chunks.
  absl::flat_hash_set<PseudoAddress> readOnly;

 private:
  struct Part {
    std::int64_t first;
    bool isWritten;
  };

  absl::flat_hash_map<std::pair<dev_t, ino_t>, absl::btree_map<std::int64_t, Part>> partsByEnd_;
};

bool mapsFile(const MappingEvent& event) {
  return event.result != reinterpret_cast<std::int64_t>(MAP_FAILED) &&
         (event.flags & MAP_ANONYMOUS) == 0;
}

void add(TaskState* state, void* arguments) {
  const auto& event = *static_cast<const MappingEvent*>(arguments);
  struct stat file{};
  // Each mapping of /dev/zero is memory of its own.
  if (!mapsFile(event) || fstat(static_cast<int>(event.descriptor), &file) != 0 ||
      S_ISCHR(file.st_mode)) {
    return;
  }
  const bool writes = (event.flags & MAP_SHARED) != 0 && (event.protection & PROT_WRITE) != 0;
  Task& task = Task::of(state);
  task.attempt([&] {
    auto& files = task.root().attachments.get<MappedFiles>();
    if (!writes && (event.flags & MAP_SHARED) != 0)
      files.readOnly.insert(task.heap.lookup(event.result));
    if ((writes && event.readsFiles != 0) ||
        !files.add(file, event.offset, event.offset + event.bytes, writes)) {
      task.refuse(*event.comesBack);
    }
  });
}

void protect(TaskState* state, void* arguments) {
  const auto& event = *static_cast<const ProtectionEvent*>(arguments);
  Task& task = Task::of(state);
  task.attempt([&] {
    const std::optional<Chunk> chunk = task.heap.chunkAt(event.first);
    if (chunk && (event.protection & PROT_WRITE) != 0 &&
        task.root().attachments.get<MappedFiles>().readOnly.contains(startOf(chunk->serial))) {
      task.refuse(*event.site);
    }
  });
}

void refuseInStep(TaskState* state, void* arguments) {
  const auto& event = *static_cast<const MappingEvent*>(arguments);
  if (mapsFile(event)) Task::of(state).refuse(*event.isReplayed);
}

}  // namespace

const Operation revenant_file_mapped{kNothing, add, kNothing, add, refuseInStep};
const Operation revenant_file_protected{kNothing, protect, kNothing, protect, protect};

}  // namespace revenant::detail
