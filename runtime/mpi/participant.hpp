// This rank's part in one run.
//
// The ranks of a run are those that its messages connect: no other is waited for, so ranks may sit
// a run out, or form groups. A sweep ends in a barrier among them. A rank that fails sends notices
// instead of entering it, and one that waits for a failed rank fails in turn. So all return, or all
// throw.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include <cstring>
#include <memory>
#include <vector>

#include "mpi/layout.hpp"
#include "mpi/mailbox.hpp"
#include "mpi/printed_files.hpp"
#include "mpi/requests.hpp"
#include "mpi/team.hpp"
#include "mpi/waiting.hpp"
#include "task/task.hpp"

namespace revenant::detail::mpi {

// Keeps layouts or teams for the reverse sweep, which names them by number.
template <class Kept>
class Shelf {
 public:
  std::uint32_t keep(std::shared_ptr<const Kept> kept) {
    const auto [entry, isNew] = numbers_.try_emplace(kept.get(), all_.size());
    if (isNew) all_.push_back(std::move(kept));
    return entry->second;
  }
  const Kept& operator[](std::uint32_t number) const { return *all_[number]; }

 private:
  std::vector<std::shared_ptr<const Kept>> all_;
  absl::flat_hash_map<const Kept*, std::uint32_t> numbers_;
};

class Participant final : public Partners {
 public:
  explicit Participant(Task& task) : task_(task) {}
  static Participant& of(Task& task);

  void join();
  void notice(int communicatorSize);
  std::uint32_t enter(MPI_Comm communicator);
  // Every member calls this before a collective.
  void gather(const Team& team);

  // One run has it at a time, until its sweep ends.
  Mailbox& mailbox();
  // Every wait does this: a synchronous send may be waiting for one of this rank's receives.
  void poll() {
    mailbox().poll();
    requests.progress();
  }
  void send(Packet packet);
  Packet take(Packet& found);

  template <class Wanted>
  Packet await(int peer, Wanted wanted) {
    for (Waiting waiting;; poll()) {
      if (Packet* found = mailbox().find(peer, wanted)) return take(*found);
      expectMoreFrom(peer, waiting);
    }
  }
  // `step` tells one kind of collective from another, so that ranks that disagree find out.
  Packet awaitCollective(const Team& team, int member, int step);
  static Packet collective(const Team& team, int member, int step);

  // Leaves the same result on every member, by `combine(into, from)` on each element. None returns
  // before all have called it.
  template <class T, class Combine>
  void combineAcross(const Team& team, int step, std::vector<T>& values, Combine combine) {
    const Tree tree(team, 0);
    const auto sendTo = [&](int member) {
      Packet packet = collective(team, member, step);
      packet.body.reserve(values.size() * sizeof(T) + sizeof(Header));
      appendBytes<T>(packet.body, values);
      send(std::move(packet));
    };
    const auto receive = [&](int member, auto merge) {
      const Bytes body = awaitCollective(team, member, step).body;
      if (body.size() != values.size() * sizeof(T)) refuseMismatch(team.worldRanks[member]);
      for (std::size_t k = 0; k < values.size(); ++k) {
        T theirs;
        std::memcpy(&theirs, &body[k * sizeof(T)], sizeof(T));
        merge(values[k], theirs);
      }
    };
    for (const int child : tree.children) receive(child, combine);
    if (tree.parent >= 0) {
      sendTo(tree.parent);
      receive(tree.parent, [](T& into, const T& from) { into = from; });
    }
    for (std::size_t k = tree.children.size(); k-- > 0;) sendTo(tree.children[k]);
  }
  void barrier(const Team& team, int step);

  void throwIfFailed(int peer);
  // Also throws if it has ended its sweep, or has taken too long.
  void expectMoreFrom(int peer, Waiting& waiting);
  void expectMoreFromAny(Waiting& waiting);

  void agree(Mode mode) override;
  void giveUp(const std::exception_ptr& cause) noexcept override;

  Shelf<Layout> layouts;
  Shelf<Team> teams;
  Requests requests{*this};
  // Where a replay's receives are to land, by request.
  absl::flat_hash_map<std::uint64_t, std::byte*> replayedBuffers;
  // A call failed half way, so the ranks are out of step.
  bool isBroken = false;

 private:
  [[noreturn]] static void refuseMismatch(int peer);
  [[nodiscard]] Packet closing(int peer, Mode mode) const;
  Packet awaitClosing(int peer, Mode mode);
  std::uint64_t closeWithAll(Mode mode);
  void refuseStrangers();
  void endSweep() noexcept;

  Task& task_;
  Mailbox* mailbox_ = nullptr;
  std::uint64_t number_ = 0;
  bool isRecorded_ = false, isClosing_ = false;
  bool sawOthers_ = false, sawSelf_ = false, hasWarned_ = false;
  // All ranks are known to take part.
  std::shared_ptr<const Team> world_;
  absl::flat_hash_set<int> neighbours_, heard_;
  absl::flat_hash_map<std::uint64_t, const Team*> unnamed_;
  PrintedFiles printedFiles_;
  // By their numbers.
  absl::node_hash_map<std::uint32_t, Site> shortcutsElsewhere_;
};

}  // namespace revenant::detail::mpi
