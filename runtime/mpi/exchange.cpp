#include "mpi/exchange.hpp"

#include <cstring>
#include <string>

#include "mpi/trailers.hpp"
#include "text/texts.hpp"

namespace revenant::detail::mpi {

namespace {

using Kind = Event::Kind;

constexpr int kDerivativeStep = -2;

// An event, as the reverse sweep needs it. A Weighted or Spelled one has its data beneath it.
struct Record {
  PseudoAddress start;
  std::uint64_t bytes;
  std::uint64_t id;
  const Site* tears;
  std::uint32_t layout;
  int peer;
  Kind kind;
};

bool isWrite(Kind kind) {
  return kind == Kind::Set || kind == Kind::Received || kind == Kind::Reduced ||
         kind == Kind::Scrambled;
}

std::size_t dataBytesOf(const Event& event, const Participant& participant) {
  if (event.kind == Kind::Spelled) return event.id;
  if (event.kind != Kind::Weighted) return isWrite(event.kind) ? event.buffer.bytes : 0;
  return event.buffer.bytes / participant.layouts[event.buffer.layout].size * sizeof(double);
}

double poisonOf(std::uint64_t site) { return reinterpret_cast<const Site*>(site)->poison; }

void sumAcross(Participant& participant, int team, std::vector<double>& terms) {
  participant.combineAcross(participant.teams[team], kDerivativeStep, terms,
                            [](double& into, double from) { into += from; });
}

double numberAt(const std::byte* numbers, std::size_t k) {
  double number = 0;
  std::memcpy(&number, numbers + k * sizeof number, sizeof number);
  return number;
}

std::vector<double> popUsedNumbers(Task& task, std::size_t bytes) {
  const std::byte* spelled = task.values.cursor -= bytes;
  std::vector<double> used;
  for (std::size_t k = 0; k < bytes / sizeof(double); ++k) {
    const double number = numberAt(spelled, k);
    if (Texts::of(task).parserOf(number, Texts::kMemory) != nullptr) used.push_back(number);
  }
  return used;
}

void addAdjoint(Task& task, const Stretch& sent, const Packet& adjoint) {
  std::span<const std::byte> body = adjoint.body;
  if (adjoint.header.hasNumbers) {
    for (const double number : takeTrailer<double>(body)) Texts::of(task).use(number, nullptr);
  }
  addDerivatives(task, sent, body);
}

// `flat` gives what a derivative becomes where the weight is kFlatWeight.
template <class Flat>
void weigh(std::vector<double>& derivatives, const std::byte* weights, Flat flat) {
  for (std::size_t k = 0; k < derivatives.size(); ++k) {
    const double weight = numberAt(weights, k);
    double& each = derivatives[k];
    if (weight == kFlatWeight) {
      each = flat(each);
    } else {
      each = weight == 0 || each == 0 ? 0 : weight * each;
    }
  }
}

// A term whose sum over the team is zero only if no member has any derivative there.
std::vector<double> countDerivatives(Task& task, const Stretch& stretch) {
  Bytes packed;
  packDerivatives(task, stretch, packed);
  return {static_cast<double>(packed.size())};
}

}  // namespace

MPI_Comm Exchange::communicator() const {
  return argument<MPI_Comm>(static_cast<int>(signature().parameters.find('c')));
}

int Exchange::member(const Team& team, int k) const {
  if (integer(k) >= 0 && integer(k) < team.size()) return integer(k);
  throw Misuse("there is no rank " + std::to_string(integer(k)) + " in its communicator of " +
                   std::to_string(team.size()),
               "give a rank of that communicator");
}

Buffer Exchange::buffer(int k, std::int64_t count, MPI_Datatype datatype, std::ptrdiff_t first) {
  if (count < 0) throw Misuse("its count is negative", "give the number of elements");
  const std::uint32_t number = participant.layouts.keep(mpi::layoutOf(datatype));
  const Layout& layout = participant.layouts[number];
  if (count != 0 && layout.size != 0 && (argument<void*>(k) == nullptr || isInPlace(k))) {
    throw Misuse("its buffer is null or MPI_BOTTOM, or MPI_IN_PLACE where that is not allowed",
                 "give the buffer's address, and a datatype with displacements from there");
  }
  return {k, number, first * layout.extent, count * layout.size};
}

std::byte* Exchange::addressOf(const Buffer& buffer) const {
  if (buffer.argument != Buffer::kPosted) {
    return reinterpret_cast<std::byte*>(call_.arguments[buffer.argument] + buffer.offset);
  }
  const auto replayed = participant.replayedBuffers.find(buffer.request);
  return replayed != participant.replayedBuffers.end()
             ? replayed->second
             : reinterpret_cast<std::byte*>(buffer.offset);
}

// The transformer knows of derivatives only in the object that the argument points into.
Stretch Exchange::stretchOf(const Buffer& buffer) {
  const Layout& layout = layoutOf(buffer);
  if (buffer.bytes == 0) return {0, &layout, 0, call_.tears};
  const std::uintptr_t start = detail::addressOf(addressOf(buffer));
  const auto [offset, bytes] = layout.span(buffer.bytes);
  const std::uintptr_t low = start + offset;
  const std::uintptr_t last = low + bytes - 1;
  const std::optional<Chunk> chunk = task_.heap.chunkAt(low);
  // A receive may end within an element, and the rest of that may be missing.
  const bool isWhole = buffer.bytes % layout.size == 0;
  const bool strays = chunk ? (isWhole && last - chunk->address >= chunk->size) ||
                                  (offset > 0 && start < chunk->address)
                            : task_.heap.isInChunk(last) || task_.heap.isInChunk(start);
  if (strays) {
    throw Misuse("its count and datatype reach beyond the buffer's allocation",
                 "check the count, and send separate allocations in separate messages");
  }
  return {task_.heap.lookup(low) - offset, &layout, buffer.bytes, call_.tears};
}

template <class Visit>
void Exchange::forEachBlock(const Event& event, Visit visit) {
  std::byte* const start = addressOf(event.buffer);
  if (event.kind == Kind::Set) return visit(start, std::size_t{0}, event.buffer.bytes);
  layoutOf(event.buffer)
      .forEachBlock(event.buffer.bytes,
                    [&](std::ptrdiff_t offset, std::size_t position, std::size_t length) {
                      visit(start + offset, position, length);
                    });
}

void Exchange::packValues(const Event& event, Bytes& packed) {
  packed.reserve(event.buffer.bytes + sizeof(Header));
  forEachBlock(event, [&](const std::byte* block, std::size_t, std::size_t length) {
    packed.insert(packed.end(), block, block + length);
  });
}

std::uint64_t Exchange::send(const Buffer& from, Packet packet) {
  const Event event{Kind::Sent, packet.peer, participant.mailbox().newId(), from};
  emit(event);
  packValues(event, packet.body);
  packet.header.id = event.id;
  packet.header.valueBytes = from.bytes;
  if (keeps_ == Keeps::Tangents) packDerivatives(task_, stretchOf(from), packet.body);
  if (layoutOf(from).number == Layout::Number::Other) {
    packet.header.hasNumbers = addTrailer<double>(
        packet.body, Texts::of(task_).spelledBy(std::span(packet.body).first(from.bytes)));
  }
  participant.send(std::move(packet));
  return event.id;
}

void Exchange::receive(Buffer into, const Packet& packet) {
  if (packet.header.valueBytes > into.bytes) {
    throw Misuse("a message of " + std::to_string(packet.header.valueBytes) +
                     " bytes came for a buffer of " + std::to_string(into.bytes),
                 "receive with a count that is large enough");
  }
  into.bytes = packet.header.valueBytes;
  std::span<const std::byte> body = packet.body;
  std::vector<double> spelled;
  if (packet.header.hasNumbers) spelled = takeTrailer<double>(body);
  emit({Kind::Received, packet.peer, packet.header.id, into}, body);
  const std::span<const std::byte> numbers = std::as_bytes(std::span(spelled));
  if (!numbers.empty()) emit({Kind::Spelled, 0, numbers.size()}, numbers);
}

// To the check on text, a receive is a print and a send is a parse.
void Exchange::takeAsPrinted(std::span<const std::byte> numbers) {
  for (std::size_t k = 0; k < numbers.size() / sizeof(double); ++k) {
    Texts::of(task_).print(numberAt(numbers.data(), k), Texts::kMemory);
  }
  if (keeps_ != Keeps::Tape) return;
  static_cast<void>(task_.valueStack.append(numbers.data(), numbers.size()));
  task_.push(Record{0, numbers.size(), 0, nullptr, 0, 0, Kind::Spelled});
  ++pushed;
}

Buffer Exchange::post(const Buffer& into) {
  const std::uint64_t request = participant.mailbox().newId();
  emit({Kind::Posted, 0, request, into});
  return {Buffer::kPosted, into.layout, reinterpret_cast<std::ptrdiff_t>(addressOf(into)),
          into.bytes, request};
}

void Exchange::callLibrary(std::span<const Event> writes) {
  for (const Event& event : writes) {
    forEachBlock(event, [&](const std::byte* block, std::size_t, std::size_t length) {
      revenant_touch(&task_, block, length, true);
    });
  }
  call_.result = call_.library(&call_);
  for (const Event& event : writes) {
    Bytes values;
    packValues(event, values);
    emit(event, values);
  }
}

void Exchange::contribute(const Event& event, std::span<const double> weights) {
  emit(event, std::as_bytes(weights));
}

// Another function's events would name other arguments, and write through them.
void Exchange::begin() {
  std::uint64_t logged = call_.signature;
  revenant_log(&task_, &logged, sizeof logged);
  if (logged != call_.signature) refuseDeparture("it made another call of MPI");
}

void Exchange::end() { emit({Kind::Ended, 0, static_cast<std::uint64_t>(call_.result)}); }

void Exchange::emit(Event event, std::span<const std::byte> data) {
  revenant_log(&task_, &event, sizeof event);
  if (const std::size_t bytes = dataBytesOf(event, participant); bytes != 0) {
    revenant_log(&task_, const_cast<std::byte*>(data.data()), bytes);
  }
  apply(event, data);
}

void Exchange::replay() {
  isReplay_ = true;
  begin();
  for (Event event{Kind::Set}; event.kind != Kind::Ended;) {
    revenant_log(&task_, &event, sizeof event);
    Bytes data(dataBytesOf(event, participant));
    if (!data.empty()) revenant_log(&task_, data.data(), data.size());
    apply(event, data);
  }
}

void Exchange::apply(const Event& event, std::span<const std::byte> data) {
  const Kind kind = event.kind;
  if (kind == Kind::Ended) call_.result = static_cast<std::int64_t>(event.id);
  if (kind == Kind::Spelled) takeAsPrinted(data);
  if (kind == Kind::Posted && isReplay_) {
    participant.replayedBuffers[event.id] = addressOf(event.buffer);
  }
  const bool isEmptyMessage =
      (kind == Kind::Sent || kind == Kind::Received) && event.buffer.bytes == 0;
  if (kind >= Kind::Sent && !isEmptyMessage && keeps_ == Keeps::Tangents) {
    applyToTangents(event, data);
  } else if (kind >= Kind::Sent && !isEmptyMessage && keeps_ == Keeps::Tape) {
    const Stretch stretch = stretchOf(event.buffer);
    if (kind == Kind::Weighted)
      static_cast<void>(task_.valueStack.append(data.data(), data.size()));
    task_.push(Record{stretch.start, stretch.bytes, event.id, stretch.tears, event.buffer.layout,
                      event.peer, kind});
    ++pushed;
  }
  if (!isWrite(kind)) return;
  forEachBlock(event, [&](std::byte* block, std::size_t position, std::size_t length) {
    revenant_touch(&task_, block, length, true);
    std::memcpy(block, &data[position], length);
  });
}

void Exchange::applyToTangents(const Event& event, std::span<const std::byte> data) {
  const Stretch stretch = stretchOf(event.buffer);
  if (isWrite(event.kind)) clearDerivatives(task_, stretch);
  switch (event.kind) {
    case Kind::Received:
      return addDerivatives(task_, stretch, data.subspan(stretch.bytes));
    case Kind::Summed:
    case Kind::Weighted:
    case Kind::Mixed:
      sums_ = (event.kind == Kind::Mixed ? countDerivatives : readNumbers)(task_, stretch);
      if (event.kind == Kind::Weighted)
        weigh(sums_, data.data(), [](double each) { return each * 0; });
      return sumAcross(participant, event.peer, sums_);
    case Kind::Reduced:
      return addNumbers(task_, stretch, std::span(sums_).subspan(event.id));
    case Kind::Scrambled:
      if (sums_[0] != 0) poisonDerivatives(task_, stretch, poisonOf(event.id));
      return;
    default:
      return;
  }
}

void Exchange::reverse(Task& task) {
  auto left = task.pop<std::uint32_t>();
  if (left == 0) return;
  const Unwatched unwatched(task);
  Participant& participant = Participant::of(task);
  // The adjoints of a reduction's results, as far as this rank holds them.
  std::vector<double> sums;
  std::vector<double> used;
  for (; left != 0; --left) {
    const auto record = task.pop<Record>();
    if (record.kind == Kind::Spelled) {
      used = popUsedNumbers(task, record.bytes);
      continue;
    }
    const Stretch stretch{record.start, &participant.layouts[record.layout], record.bytes,
                          record.tears};
    if (record.kind == Kind::Received) {
      Packet adjoint{{.kind = Header::Kind::Adjoint, .id = record.id}, record.peer, {}};
      packDerivatives(task, stretch, adjoint.body);
      adjoint.header.hasNumbers = addTrailer<double>(adjoint.body, std::exchange(used, {}));
      participant.send(std::move(adjoint));
    } else if (record.kind == Kind::Sent) {
      const Packet adjoint = participant.await(record.peer, [&](const Header& header) {
        return header.kind == Header::Kind::Adjoint && header.id == record.id;
      });
      addAdjoint(task, stretch, adjoint);
    } else if (record.kind == Kind::Reduced) {
      sums = readNumbers(task, stretch);
      sums.insert(sums.begin(), record.id, 0.0);
    } else if (record.kind == Kind::Scrambled) {
      sums = countDerivatives(task, stretch);
    } else if (record.kind == Kind::Mixed) {
      sumAcross(participant, record.peer, sums);
      if (sums[0] != 0) poisonDerivatives(task, stretch, poisonOf(record.id));
    } else {
      sums.resize(numbersIn(stretch));
      sumAcross(participant, record.peer, sums);
      if (record.kind == Kind::Weighted) {
        const bool isTilted = task.losses->seeds == Losses::Seeds::Tilt;
        weigh(sums, task.values.cursor -= sums.size() * sizeof(double),
              [&](double each) { return isTilted ? each * kTilt * kTiltOfZero : 0; });
      }
      addNumbers(task, stretch, sums);
    }
    if (isWrite(record.kind)) clearDerivatives(task, stretch);
  }
  participant.mailbox().flush();
}

}  // namespace revenant::detail::mpi
