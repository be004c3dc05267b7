#include "mpi/plain_calls.hpp"

#include <absl/cleanup/cleanup.h>
#include <dlfcn.h>

#include <algorithm>
#include <utility>

#include "mpi/library.hpp"
#include "revenant/detail/mpi_abi.hpp"
#include "system/imports.hpp"

namespace revenant::detail::mpi {

namespace {

constinit thread_local bool* noticed = nullptr;

// MPI's arguments are all integers or pointers, and so are passed as whole words.
template <std::size_t>
using Word = std::uintptr_t;

// MPI_Rget_accumulate's. The others ignore the rest.
constexpr std::size_t kMostArguments = 13;

struct Watched {
  std::string_view name;
  // Past the last argument if it takes none.
  std::size_t communicator;
};

// Solvers use these, though differentiated code may not.
constexpr auto kUnfollowed = std::to_array<Watched>({{"Iallreduce", 5},
                                                     {"Ireduce", 6},
                                                     {"Ibcast", 4},
                                                     {"Iallgather", 6},
                                                     {"Iallgatherv", 7},
                                                     {"Ialltoall", 6},
                                                     {"Ialltoallv", 8},
                                                     {"Neighbor_alltoallv", 8},
                                                     {"Ineighbor_alltoallv", 8}});

constexpr bool movesData(const Signature& each) {
  return each.role == Role::Refused ||
         (each.role == Role::Waits && each.parameters.find_first_of("br") == 0);
}

constexpr auto kWatched = [] {
  std::array<Watched, std::ranges::count_if(kSignatures, movesData) + kUnfollowed.size()> all{};
  auto* next = std::ranges::copy(kUnfollowed, all.begin()).out;
  for (const Signature& each : kSignatures) {
    if (movesData(each)) *next++ = {each.name, each.parameters.find('c')};
  }
  return all;
}();

// For each function, its name after "MPI_", and then after "PMPI_", which Fortran's bindings call.
constexpr std::size_t kSlots = 2 * kWatched.size();
constinit std::array<void*, kSlots> originals{};

bool leadsToOtherRanks(std::uintptr_t handle) {
  auto* const communicator = reinterpret_cast<MPI_Comm>(handle);
  int size = 0;
  int isInter = 0;
  MPI_Comm_size(communicator, &size);
  MPI_Comm_test_inter(communicator, &isInter);
  return size > 1 || isInter != 0;
}

template <std::size_t slot, std::size_t... k>
int wrap(Word<k>... arguments) {
  if (noticed != nullptr && !*noticed) {
    constexpr std::size_t kAt = kWatched[slot / 2].communicator;
    if constexpr (kAt < sizeof...(k)) {
      *noticed = leadsToOtherRanks(std::array{arguments...}[kAt]);
    } else {
      *noticed = leadsToOtherRanks(addressOf(MPI_COMM_WORLD));
    }
  }
  return reinterpret_cast<int (*)(Word<k>...)>(originals[slot])(arguments...);
}

template <std::size_t slot, std::size_t... k>
void* wrapperOf(std::index_sequence<k...> /*arguments*/) {
  return reinterpret_cast<void*>(wrap<slot, k...>);
}

template <std::size_t... slot>
void* wrapperAt(std::size_t wanted, std::index_sequence<slot...> /*slots*/) {
  return std::array{wrapperOf<slot>(std::make_index_sequence<kMostArguments>())...}[wanted];
}

// kSlots if the function is not watched.
std::size_t slotOf(std::string_view name) {
  const std::size_t isProfiling = name.starts_with('P') ? 1 : 0;
  if (!name.substr(isProfiling).starts_with("MPI_")) return kSlots;
  const auto* found = std::ranges::find(kWatched, name.substr(isProfiling + 4), &Watched::name);
  return found != kWatched.end() ? 2 * (found - kWatched.begin()) + isProfiling : kSlots;
}

std::size_t bindNewImports() {
  const auto imports = findImports([](auto name) { return slotOf(name) != kSlots; });
  for (const Import& import : imports) {
    const std::size_t slot = slotOf(import.name);
    if (originals[slot] == nullptr)
      originals[slot] = dlsym(RTLD_DEFAULT, std::string(import.name).c_str());
    if (originals[slot] != nullptr && (!import.isVariable || *import.slot == originals[slot]))
      bind(import, wrapperAt(slot, std::make_index_sequence<kSlots>()));
  }
  return imports.size();
}

}  // namespace

bool isWatching() { return noticed != nullptr && isLinked(); }

bool communicates(absl::FunctionRef<void()> code) {
  bool hasCommunicated = false;
  static constinit ImportBinder binder;
  if (isLinked()) binder.update(bindNewImports);
  const absl::Cleanup stopWatching = [outer = std::exchange(noticed, &hasCommunicated)] {
    noticed = outer;
  };
  code();
  return hasCommunicated;
}

}  // namespace revenant::detail::mpi
