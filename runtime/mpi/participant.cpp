#include "mpi/participant.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <string>

#include "alloc/poison.hpp"

namespace revenant::detail::mpi {

namespace {

using Kind = Header::Kind;

constexpr int kClosingStep = -1;
constexpr double kSecondsBeforeWarning = 30;

constexpr const char* kShortcutElsewhere =
    "cannot differentiate a test on another rank: it skips work, or ends an iteration, by a number "
    "that changes with this rank's inputs\n"
    "  note: a tangent along them names the line";

constexpr Site kInfinityElsewhere{
    "cannot differentiate an infinite slope on another rank, which meets a slope of zero\n"
    "  note: move the point a little",
    0};

constexpr Site kStepSizeElsewhere{
    "cannot differentiate the size of an adaptive step on another rank: it changes so fast with "
    "this rank's inputs that the derivative is that of the solver's error\n"
    "  note: pass the error through stop_gradient",
    0};

constexpr Site kCancellationElsewhere{
    "cannot differentiate a quotient on another rank that is nearly 0 / 0: rounding has swamped "
    "its slope\n"
    "  note: a tangent names the line; use the quotient's series near its limit",
    0};

std::atomic<std::uint64_t> runs = 0;
std::atomic_flag mailboxIsTaken;

// Its text is passed on as it is, so that every rank names the one that failed first.
class FailureElsewhere : public Error {
  using Error::Error;
};

std::string rankName(int rank) { return "rank " + std::to_string(rank); }

std::string noticeOf(const std::exception_ptr& cause, int rank) {
  const std::string failed = "the run failed on " + rankName(rank) + " of MPI_COMM_WORLD: ";
  try {
    std::rethrow_exception(cause);
  } catch (const FailureElsewhere& error) {
    return error.what();
  } catch (const std::exception& error) {
    return failed + error.what();
  } catch (...) {
    return failed + "the differentiated function threw an exception";
  }
}

bool isRunning() {
  int hasEnded = 0;
  return Mailbox::isOpen() && MPI_Finalized(&hasEnded) == MPI_SUCCESS && hasEnded == 0;
}

bool isClosing(const Header& header) { return header.kind == Kind::Closing; }

}  // namespace

Participant& Participant::of(Task& task) {
  Task& root = task.root();
  if (!root.partners) root.partners = std::make_unique<Participant>(root);
  return static_cast<Participant&>(*root.partners);
}

void Participant::join() {
  if (number_ == 0 && !isRecorded_) number_ = ++runs;
}

void Participant::notice(int communicatorSize) {
  (communicatorSize > 1 ? sawOthers_ : sawSelf_) = true;
}

std::uint32_t Participant::enter(MPI_Comm communicator) {
  const std::uint32_t number = teams.keep(teamOf(communicator));
  const Team& team = teams[number];
  notice(team.size());
  if (!team.isNamed && unnamed_.try_emplace(team.context, &team).first->second != &team) {
    throw Misuse(
        "its communicator cannot be told from another with the same ranks: both were made by "
        "MPI_Comm_idup, or by code that was not compiled with Revenant",
        "use a copy of it from MPI_Comm_dup");
  }
  return number;
}

void Participant::gather(const Team& team) {
  if (world_ || team.size() == 1 || team.size() != mailbox().size()) return;
  world_ = teamOf(MPI_COMM_WORLD);
  const Tree tree(*world_, 0);
  neighbours_.insert(tree.children.begin(), tree.children.end());
  if (tree.parent >= 0) neighbours_.insert(tree.parent);
}

Mailbox& Participant::mailbox() {
  if (mailbox_ != nullptr) return *mailbox_;
  if (Mailbox::isOpen() && !isRunning()) {
    throw Error("the reverse sweep must send messages, but MPI_Finalize has been called");
  }
  if (mailboxIsTaken.test_and_set()) {
    throw Misuse("a run on another thread is communicating",
                 "let one thread of each rank differentiate the code that calls MPI");
  }
  join();
  mailbox_ = &Mailbox::open();
  mailbox_->setRun(isRecorded_ ? Mailbox::kNoRun : number_);
  return *mailbox_;
}

void Participant::send(Packet packet) {
  if (packet.peer != mailbox().rank()) neighbours_.insert(packet.peer);
  printedFiles_.tell(packet, Texts::of(task_), mailbox().rank());
  packet.header.isLostInCode = task_.losses->inCode;
  packet.header.shortcut = numberOf(task_.losses->shortcut);
  packet.header.hasInfinity = task_.losses->infinity != nullptr;
  packet.header.hasStepSize = task_.needsStepsJudged();
  packet.header.hasCancellation = task_.needsShaking();
  packet.header.allowance =
      static_cast<float>(task_.mode() == Mode::Tangent ? revenant_relative_direction(&task_)
                                                       : task_.losses->allowance.load());
  mailbox().send(std::move(packet));
}

Packet Participant::take(Packet& found) {
  if (found.peer != mailbox().rank() && heard_.insert(found.peer).second) {
    neighbours_.insert(found.peer);
  }
  Packet packet = mailbox().take(found);
  printedFiles_.hear(packet, Texts::of(task_));
  if (packet.header.isLostInCode) task_.losses->inCode = true;
  task_.losses->allow(packet.header.allowance);
  const Site* next = task_.losses->shortcut;
  if (const std::uint32_t number = packet.header.shortcut;
      number != 0 && (next == nullptr || number < numberOf(next))) {
    const Site elsewhere{kShortcutElsewhere, poisonOfSite(number - 1)};
    task_.losses->shortcut = &shortcutsElsewhere_.try_emplace(number, elsewhere).first->second;
  }
  if (packet.header.hasInfinity && task_.losses->infinity == nullptr)
    task_.losses->infinity = &kInfinityElsewhere;
  if (packet.header.hasStepSize && !task_.needsStepsJudged())
    task_.probe.steps.site = &kStepSizeElsewhere;
  if (packet.header.hasCancellation && !task_.needsShaking())
    task_.probe.cancellations.site = &kCancellationElsewhere;
  return packet;
}

Packet Participant::collective(const Team& team, int member, int step) {
  return {{.kind = Kind::Collective, .tag = step, .context = team.context},
          team.worldRanks[member],
          {}};
}

Packet Participant::awaitCollective(const Team& team, int member, int step) {
  Packet packet = await(team.worldRanks[member], [&](const Header& header) {
    return header.kind == Kind::Collective && header.context == team.context;
  });
  if (packet.header.tag != step) refuseMismatch(packet.peer);
  return packet;
}

void Participant::barrier(const Team& team, int step) {
  std::vector<char> nothing;
  combineAcross(team, step, nothing, [](char&, char) {});
}

void Participant::refuseMismatch(int peer) {
  throw Misuse(rankName(peer) + " is in another collective call, or gave another count",
               "make the same calls in the same order on all ranks of a communicator");
}

void Participant::throwIfFailed(int peer) {
  const std::optional<std::string> notice = mailbox().failureOf(peer);
  if (!notice) return;
  neighbours_.insert(peer);
  throw FailureElsewhere(*notice);
}

void Participant::expectMoreFrom(int peer, Waiting& waiting) {
  throwIfFailed(peer);
  if (mailbox().find(peer, isClosing) != nullptr) {
    neighbours_.insert(peer);
    throw Misuse(rankName(peer) + " has ended its sweep without the matching call",
                 "keep both ends of each message inside the differentiated function, and sweep "
                 "recorded runs in the same order on all ranks");
  }
  if (isClosing_ && world_) refuseStrangers();
  if (!waiting.isDue()) return;
  waiting.throwIfTooLong(mailbox().rank(), peer);
  if (hasWarned_ || heard_.contains(peer) || waiting.seconds() < kSecondsBeforeWarning) return;
  hasWarned_ = true;
  std::fprintf(stderr,
               "revenant: rank %d is still waiting for rank %d to take part in this run: both ends "
               "of a message must be in differentiated code\n",
               mailbox().rank(), peer);
}

void Participant::expectMoreFromAny(Waiting& waiting) {
  if (waiting.isDue()) waiting.throwIfTooLong(mailbox().rank(), MPI_ANY_SOURCE);
}

// One that closes with this rank, unknown to it, has sent what was never received.
void Participant::refuseStrangers() {
  const auto closesThisRun = [&](const Header& header) {
    return isClosing(header) && header.run == number_;
  };
  for (const int peer : mailbox().senders()) {
    if (mailbox().find(peer, closesThisRun) != nullptr && neighbours_.insert(peer).second) {
      requests.refuseUnreceived(peer);
    }
  }
}

// Its tag and id say how many reverse sweeps will follow, in which all must agree.
Packet Participant::closing(int peer, Mode mode) const {
  return {{.kind = Kind::Closing,
           .tag = static_cast<int>(mode),
           .id = mode == Mode::Gradient ? task_.outputs().count : 0},
          peer,
          {}};
}

Packet Participant::awaitClosing(int peer, Mode mode) {
  Packet packet = await(peer, isClosing);
  const Header own = closing(peer, mode).header;
  if (packet.header.tag != own.tag || packet.header.id != own.id) {
    throw Error(rankName(peer) +
                " asked for another kind of derivative, or its function has another number of "
                "results: make the same call of Revenant on all ranks");
  }
  return packet;
}

// In each round a rank tells its neighbours whom it has newly heard of. When that is nobody, it has
// heard of all. Returns the highest number that any of them gave this run.
std::uint64_t Participant::closeWithAll(Mode mode) {
  std::vector<int> listening(neighbours_.begin(), neighbours_.end());
  std::vector<int> news{mailbox().rank()};
  absl::flat_hash_set<int> known{mailbox().rank()};
  std::vector<std::uint64_t> highest{number_};
  for (bool isFirst = true;; isFirst = false) {
    for (const int peer : listening) {
      Packet packet = closing(peer, mode);
      packet.header.context = highest[0];
      appendBytes<int>(packet.body, news);
      send(std::move(packet));
    }
    const bool isLast = std::exchange(news, {}).empty();
    std::erase_if(listening, [&](int peer) {
      if (isFirst) requests.refuseUnreceived(peer);
      const Packet packet = awaitClosing(peer, mode);
      highest[0] = std::max(highest[0], packet.header.context);
      for (std::size_t at = 0; at < packet.body.size(); at += sizeof(int)) {
        int rank = 0;
        std::memcpy(&rank, &packet.body[at], sizeof rank);
        if (known.insert(rank).second) news.push_back(rank);
      }
      return packet.body.empty();
    });
    if (isLast) return highest[0];
    if (!world_) continue;
    combineAcross(*world_, kClosingStep, highest,
                  [](std::uint64_t& into, std::uint64_t from) { into = std::max(into, from); });
    return highest[0];
  }
}

void Participant::agree(Mode mode) {
  requests.refuseUnfinished();
  if (mailbox_ != nullptr && !isRunning()) {
    throw Error("the differentiated function called MPI_Finalize: call that after the gradient");
  }
  if (mailbox_ != nullptr) requests.refuseUnreceived(mailbox_->rank());
  if (!neighbours_.empty()) {
    isClosing_ = true;
    const std::uint64_t highest = closeWithAll(mode);
    mailbox().flush();
    runs = std::max(runs.load(), highest);
  }
  endSweep();
}

void Participant::giveUp(const std::exception_ptr& cause) noexcept {
  // One that was cut short does not know who else would have waited for it.
  const bool isCutShort = !isRecorded_ && (isBroken || task_.outputs().count == 0);
  const bool tellAll = isCutShort && number_ != 0 && (sawOthers_ || !sawSelf_);
  try {
    if ((tellAll || !neighbours_.empty() || mailbox_ != nullptr) && isRunning()) {
      mailbox().giveUp(noticeOf(cause, mailbox().rank()), neighbours_, tellAll);
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): the caller throws the first cause.
  }
  endSweep();
}

void Participant::endSweep() noexcept {
  // A run on a communicator of one is not the other ranks' business.
  if (!isRecorded_ && number_ != 0 && sawSelf_ && !sawOthers_) --runs;
  isRecorded_ = true;
  isClosing_ = false;
  replayedBuffers.clear();
  if (std::exchange(mailbox_, nullptr) != nullptr) mailboxIsTaken.clear();
}

}  // namespace revenant::detail::mpi
