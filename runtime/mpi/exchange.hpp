// What one call of MPI does to this rank's memory and derivatives.
//
// The code for each function runs once, in the first pass, and acts only through events. Events are
// logged, so a replay repeats them with no library and no other rank; and those that move
// derivatives are pushed, so the reverse sweep undoes them. Neither knows which function it was.
#pragma once

#include <limits>
#include <span>
#include <string_view>

#include "mpi/derivatives.hpp"
#include "mpi/participant.hpp"
#include "revenant/detail/mpi_abi.hpp"

namespace revenant::detail::mpi {

// The weight of a factor of zero in a product that has another (task/infinities.cpp).
inline constexpr double kFlatWeight = std::numeric_limits<double>::min();

struct Event {
  enum class Kind : std::uint32_t {
    Ended,
    Set,  // Plain bytes: a status, a handle or a count.
    Posted,
    Spelled,  // The printed numbers in the text that has just been received.
    Sent,
    Received,
    // A reduction is one of these three, for this rank's terms, and then one of the next two.
    Summed,
    Weighted,
    Mixed,  // By no known rule.
    Reduced,
    Scrambled,
  };

  Kind kind;
  // A rank of MPI_COMM_WORLD, or a reduction's team.
  int peer = 0;
  // A message's; the site of a Mixed or Scrambled; where a Reduced slice starts; the bytes of a
  // Spelled; the call's result.
  std::uint64_t id = 0;
  Buffer buffer{};
};

class Exchange {
 public:
  enum class Keeps : std::uint8_t { Nothing, Tape, Tangents };

  Exchange(Task& task, Call& call, Keeps keeps)
      : participant(Participant::of(task)), task_(task), call_(call), keeps_(keeps) {}

  template <class T>
  [[nodiscard]] T argument(int k) const {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<T>(call_.arguments[k]);
    } else {
      return static_cast<T>(call_.arguments[k]);
    }
  }
  [[nodiscard]] int integer(int k) const { return argument<int>(k); }
  [[nodiscard]] bool isInPlace(int k) const { return argument<void*>(k) == MPI_IN_PLACE; }
  [[nodiscard]] const Signature& signature() const { return kSignatures[call_.signature]; }
  [[nodiscard]] int step() const { return static_cast<int>(call_.signature); }
  [[nodiscard]] const Site* site() const { return call_.site; }
  // The call's communicator.
  [[nodiscard]] MPI_Comm communicator() const;
  std::uint32_t teamNumber() { return participant.enter(communicator()); }
  const Team& team() { return participant.teams[teamNumber()]; }
  // The argument `k`, which must be a rank of the team.
  [[nodiscard]] int member(const Team& team, int k) const;

  // `count` elements, from the element `first` of the argument `k`.
  Buffer buffer(int k, std::int64_t count, MPI_Datatype datatype, std::ptrdiff_t first = 0);
  // With the count and the datatype in the next two arguments.
  Buffer buffer(int k) { return buffer(k, integer(k + 1), argument<MPI_Datatype>(k + 2)); }
  [[nodiscard]] const Layout& layoutOf(const Buffer& buffer) const {
    return participant.layouts[buffer.layout];
  }
  [[nodiscard]] std::byte* addressOf(const Buffer& buffer) const;

  std::uint64_t send(const Buffer& from, Packet packet);
  void receive(Buffer into, const Packet& packet);
  // Returns the buffer, in a form that a later call can receive into.
  Buffer post(const Buffer& into);
  template <class T>
  void set(int k, const T& value, std::size_t index = 0) {
    const auto bytes = std::as_bytes(std::span(&value, 1));
    const Buffer place{k, 0, static_cast<std::ptrdiff_t>(index * bytes.size()), bytes.size()};
    emit({Event::Kind::Set, 0, 0, place}, bytes);
  }
  // Calls the library, which writes what these events describe.
  void callLibrary(std::span<const Event> writes);
  void contribute(const Event& event, std::span<const double> weights);

  void begin();
  void end();
  void replay();
  static void reverse(Task& task);

  Participant& participant;
  // How many events have been pushed.
  std::uint32_t pushed = 0;

 private:
  void emit(Event event, std::span<const std::byte> data = {});
  void apply(const Event& event, std::span<const std::byte> data);
  template <class Visit>
  void forEachBlock(const Event& event, Visit visit);
  void applyToTangents(const Event& event, std::span<const std::byte> data);
  void takeAsPrinted(std::span<const std::byte> numbers);
  void packValues(const Event& event, Bytes& packed);
  Stretch stretchOf(const Buffer& buffer);

  Task& task_;
  Call& call_;
  Keeps keeps_;
  bool isReplay_ = false;
  std::vector<double> sums_;
};

struct Handler {
  std::string_view name;
  void (*run)(Exchange& exchange);
};

std::span<const Handler> messageHandlers();
std::span<const Handler> collectiveHandlers();
std::span<const Handler> reductionHandlers();

}  // namespace revenant::detail::mpi
