// The process's own channel to the other ranks. All that a run sends travels here: values with
// their tangents, adjoints, and news of failure. So nothing that a failed run leaves can reach the
// program's receives, and every wait can be given up.
//
// Invariant: packets from one rank are seen in the order that it sent them, and its notice of
// failure ends those of that run.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "mpi/library.hpp"

namespace revenant::detail::mpi {

using Bytes = std::vector<std::byte>;

template <class T>
void appendBytes(Bytes& bytes, std::span<const T> items) {
  const std::span<const std::byte> added = std::as_bytes(items);
  bytes.insert(bytes.end(), added.begin(), added.end());
}

struct Header {
  enum class Kind : std::uint8_t { Message, Receipt, Collective, Adjoint, Closing, Failure };

  Kind kind = Kind::Message;
  // A message wants a receipt. A notice of failure is for a rank that the run had dealt with.
  bool isPersonal = false;
  // Its trailers, in this order: printed numbers that the message spells or, for an adjoint, those
  // of them that are used; and files that have been printed to.
  bool hasNumbers = false;
  bool hasFiles = false;
  // Its sender has lost a derivative in a code, whose other end may be on any rank.
  bool isLostInCode = false;
  // Its sender knows of an infinite slope in this sweep, for which all ranks must tilt together.
  bool hasInfinity = false;
  // And for an adaptive step or a cancellation, which they judge together.
  bool hasStepSize = false;
  bool hasCancellation = false;
  // The number of the shortcut that they are to probe next, or 0.
  std::uint32_t shortcut = 0;
  std::int32_t tag = 0;
  // An iteration on one rank is judged by the inputs of all (task/shortcuts.cpp).
  float allowance = 0;
  std::int64_t sender = 0;  // Its rank in the communicator.
  std::uint64_t context = 0;
  std::uint64_t id = 0;  // The sender's number for a message; its receipt and adjoint repeat it.
  std::uint64_t valueBytes = 0;  // Derivatives follow these.
  std::uint64_t run = 0;
};

struct Packet {
  Header header;
  // Like every rank in this file, one of MPI_COMM_WORLD.
  int peer = 0;
  // The header is stored last, so that the body needs no second copy.
  Bytes body;
  std::uint64_t arrival = 0;
};

class Mailbox {
 public:
  // The first call is collective over MPI_COMM_WORLD.
  static Mailbox& open();
  static bool isOpen();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  void send(Packet packet);
  // Takes in what has arrived.
  void poll();
  // A large packet moves only while its sender is inside MPI, so this stays there for a while.
  void flush();
  // Changes whenever a search could have a new result.
  [[nodiscard]] std::uint64_t arrivals() const { return arrivals_; }

  // The first packet from `peer`, in this run, that `wanted` accepts. Valid until the next change.
  template <class Wanted>
  Packet* find(int peer, Wanted wanted) {
    const auto queue = inbox_.find(peer);
    if (queue == inbox_.end()) return nullptr;
    for (Packet& packet : queue->second) {
      if (wanted(packet.header)) return &packet;
      if (endsThisRun(packet.header)) break;
    }
    return nullptr;
  }
  Packet take(Packet& found);
  [[nodiscard]] std::vector<int> senders() const;
  // What `peer` said, if it has given up this run.
  std::optional<std::string> failureOf(int peer);

  // Tells `neighbours`, or every rank, and drops the rest of this run's packets as they come.
  void giveUp(const std::string& cause, const absl::flat_hash_set<int>& neighbours, bool tellAll);

  std::uint64_t newId() { return ++lastId_; }
  // Runs that may communicate are numbered. It is how a rank that fails before its first message
  // says which run it means, and nothing else depends on it.
  void setRun(std::uint64_t run);
  static constexpr std::uint64_t kNoRun = 0;  // In a reverse sweep, all know their neighbours.

 private:
  // What is still to come of runs that this rank gave up.
  struct Remains {
    std::deque<std::uint64_t> untilNotice;
    std::vector<std::uint64_t> numbered;
  };
  struct Outgoing {
    MPI_Request request;
    Bytes bytes;
  };

  Mailbox();
  void deliver(Packet packet);
  bool isRemnant(const Packet& packet);
  [[nodiscard]] bool endsThisRun(const Header& header) const {
    return header.kind == Header::Kind::Failure && (header.isPersonal || header.run == run_);
  }

  MPI_Comm channel_{};
  int rank_ = 0, size_ = 0;
  std::uint64_t run_ = 0, lastId_ = 0, arrivals_ = 0;
  absl::flat_hash_map<int, std::deque<Packet>> inbox_;
  absl::flat_hash_map<int, Remains> remains_;
  std::deque<Outgoing> outbox_;
  std::size_t flushed_ = 0;
};

}  // namespace revenant::detail::mpi
