// The numbers that one run has printed and parsed. Text is not followed, so the two are matched by
// value. Signs are left out: a parser may read one apart, or take a hyphen for one.
#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <cmath>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "task/task.hpp"
#include "text/channels.hpp"

namespace revenant::detail {

class Texts final : public Attachment {
 public:
  static constexpr Sink kMemory{Sink::Kind::Readable};

  static Texts& of(Task& task) { return task.root().attachments.get<Texts>(); }

  // Going forward, a run learns what was printed. Only a tangent is sure that it was active.
  void print(double number, Sink sink);
  void open(File file);
  void openAll();
  void openToWrite(File file);
  void handOver() { isHandedOver_ = hasPrinted_; }
  [[nodiscard]] bool wasPrinted(double parsed) const;

  // A reverse sweep learns first which parsed numbers the result uses. Those of another rank have
  // no site.
  void beginSweep() noexcept override;
  void use(double parsed, const Site* site) {
    const std::scoped_lock lock(usersMutex_);
    used_.emplace(std::abs(parsed), site);
  }
  void undoHandOver();
  // Null if nothing uses it.
  [[nodiscard]] const Site* const* parserOf(double number, Sink sink) const;

  // For other ranks: the printed numbers that a message spells.
  [[nodiscard]] std::vector<double> spelledBy(std::span<const std::byte> message) const;
  // The files that this rank has printed to, or may have copied text to. The list only grows.
  [[nodiscard]] std::span<const File> printedFiles() const { return files_; }
  void learnOfForeignFiles(std::span<const File> files);
  // Whether this rank may have read such a file of another's, whose numbers it cannot know.
  [[nodiscard]] bool readsForeignFile() const { return readsForeignFile_; }

 private:
  [[nodiscard]] bool canRead(Sink sink) const;
  void addPrintedFile(File file);

  absl::btree_set<double> readable_;
  absl::flat_hash_map<File, absl::btree_set<double>> unread_;
  absl::flat_hash_set<File> opened_, printedTo_, foreign_;
  std::vector<File> files_;
  bool hasPrinted_ = false;
  bool hasTextInMemory_ = false;
  bool isHandedOver_ = false;
  bool readsForeignFile_ = false;

  // The blocks of a parallel loop may find keys.
  std::mutex usersMutex_;
  absl::btree_map<double, const Site*> used_;
  std::optional<const Site*> usedOfProgram_;
};

}  // namespace revenant::detail
