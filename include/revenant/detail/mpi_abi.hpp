// How a call of MPI in differentiated code reaches the runtime. Not for users.
//
// The transformer makes each call of a function in this table an operation, whose argument is a
// Call. Neither side needs the other's copy of <mpi.h>.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "revenant/detail/abi.hpp"

namespace revenant::detail::mpi {

enum class Role : std::uint8_t {
  Joins,    // No function of MPI's: it starts a run that may communicate.
  Local,    // Involves no other rank and no derivative.
  Copies,   // Involves no other rank.
  Waits,    // May wait for other ranks.
  Creates,  // The same, and makes a communicator.
  Refused,  // Reaches memory or messages that its arguments do not show.
};

struct Signature {
  std::string_view name;  // Without "MPI_".
  Role role;
  // A letter for each parameter:
  //   b  a buffer, whose datatype is the next t or T    t  a datatype     T  an array of them
  //   r  the same, for a reduction                      c  a communicator
  //   n  the length of each I                           -  anything else
  // and for results:
  //   i  an int     f  a flag that callers poll     I  an array of ints     s  a string
  //   h  a handle or another 64-bit value           C  a new communicator
  std::string_view parameters;
};

inline constexpr auto kSignatures = [] {
  using enum Role;
  return std::to_array<Signature>({
      {"", Joins, ""},

      {"Send", Waits, "b-t--c"},
      {"Bsend", Waits, "b-t--c"},
      {"Rsend", Waits, "b-t--c"},
      {"Ssend", Waits, "b-t--c"},
      {"Isend", Waits, "b-t--ch"},
      {"Ibsend", Waits, "b-t--ch"},
      {"Irsend", Waits, "b-t--ch"},
      {"Issend", Waits, "b-t--ch"},
      {"Recv", Waits, "b-t--c-"},
      {"Irecv", Waits, "b-t--ch"},
      {"Sendrecv", Waits, "b-t--b-t--c-"},
      {"Sendrecv_replace", Waits, "b-t----c-"},
      {"Probe", Waits, "--c-"},
      {"Iprobe", Waits, "--cf-"},
      {"Wait", Waits, "--"},
      {"Waitall", Waits, "---"},
      {"Waitany", Waits, "--i-"},
      {"Waitsome", Waits, "--i--"},
      {"Test", Waits, "-f-"},
      {"Testall", Waits, "--f-"},
      {"Testany", Waits, "--if-"},
      {"Testsome", Waits, "--i--"},
      {"Request_get_status", Waits, "-f-"},
      {"Request_free", Waits, "h"},
      {"Cancel", Waits, "-"},

      {"Barrier", Waits, "c"},
      {"Bcast", Waits, "b-t-c"},
      {"Gather", Waits, "b-tb-t-c"},
      {"Gatherv", Waits, "b-tb--t-c"},
      {"Scatter", Waits, "b-tb-t-c"},
      {"Scatterv", Waits, "b--tb-t-c"},
      {"Allgather", Waits, "b-tb-tc"},
      {"Allgatherv", Waits, "b-tb--tc"},
      {"Alltoall", Waits, "b-tb-tc"},
      {"Alltoallv", Waits, "b--tb--tc"},
      {"Alltoallw", Waits, "b--Tb--Tc"},
      {"Reduce", Waits, "rr-t--c"},
      {"Allreduce", Waits, "rr-t-c"},
      {"Reduce_scatter", Waits, "rr-t-c"},
      {"Reduce_scatter_block", Waits, "rr-t-c"},
      {"Scan", Waits, "rr-t-c"},
      {"Exscan", Waits, "rr-t-c"},

      {"Pack", Copies, "b-tb-ic"},
      {"Unpack", Copies, "b-ib-tc"},

      {"Comm_dup", Creates, "cC"},
      {"Comm_dup_with_info", Creates, "c-C"},
      {"Comm_split", Creates, "c--C"},
      {"Comm_split_type", Creates, "c---C"},
      {"Comm_create", Creates, "c-C"},
      {"Comm_create_group", Creates, "---C"},
      {"Cart_create", Creates, "c----C"},
      {"Cart_sub", Creates, "c-C"},
      {"Graph_create", Creates, "c----C"},
      {"Dist_graph_create", Creates, "c-------C"},
      {"Dist_graph_create_adjacent", Creates, "c--------C"},

      {"Initialized", Local, "i"},
      {"Finalized", Local, "i"},
      {"Query_thread", Local, "i"},
      {"Get_processor_name", Local, "si"},
      {"Error_string", Local, "-si"},
      {"Error_class", Local, "-i"},
      {"Get_count", Local, "-ti"},
      {"Get_elements", Local, "-ti"},
      {"Test_cancelled", Local, "-i"},
      {"Pack_size", Local, "-t-i"},
      {"Comm_rank", Local, "ci"},
      {"Comm_size", Local, "ci"},
      {"Comm_compare", Local, "--i"},
      {"Comm_test_inter", Local, "-i"},
      {"Comm_set_errhandler", Local, "--"},
      {"Comm_group", Local, "ch"},
      {"Comm_free", Local, "h"},
      {"Group_rank", Local, "-i"},
      {"Group_size", Local, "-i"},
      {"Group_incl", Local, "---h"},
      {"Group_excl", Local, "---h"},
      {"Group_range_incl", Local, "---h"},
      {"Group_range_excl", Local, "---h"},
      {"Group_union", Local, "--h"},
      {"Group_intersection", Local, "--h"},
      {"Group_difference", Local, "--h"},
      {"Group_translate_ranks", Local, "-n--I"},
      {"Group_free", Local, "h"},
      {"Dims_create", Local, "-nI"},
      {"Cartdim_get", Local, "ci"},
      {"Cart_get", Local, "cnIII"},
      {"Cart_rank", Local, "c-i"},
      {"Cart_coords", Local, "c-nI"},
      {"Cart_shift", Local, "c--ii"},
      {"Op_create", Local, "--h"},
      {"Op_free", Local, "h"},
      {"Type_size", Local, "ti"},
      {"Type_get_extent", Local, "thh"},
      {"Type_get_true_extent", Local, "thh"},
      {"Type_dup", Local, "th"},
      {"Type_contiguous", Local, "-th"},
      {"Type_vector", Local, "---th"},
      {"Type_indexed", Local, "---th"},
      {"Type_create_hvector", Local, "---th"},
      {"Type_create_hindexed", Local, "---th"},
      {"Type_create_indexed_block", Local, "---th"},
      {"Type_create_hindexed_block", Local, "---th"},
      {"Type_create_struct", Local, "----h"},
      {"Type_create_subarray", Local, "-----th"},
      {"Type_create_resized", Local, "t--h"},
      {"Type_commit", Local, "-"},
      {"Type_free", Local, "h"},

      {"Start", Refused, ""},
      {"Startall", Refused, ""},
      {"Mprobe", Refused, ""},
      {"Improbe", Refused, ""},
      {"Mrecv", Refused, ""},
      {"Imrecv", Refused, ""},
      {"Get", Refused, ""},
      {"Put", Refused, ""},
      {"Rget", Refused, ""},
      {"Rput", Refused, ""},
      {"Accumulate", Refused, ""},
      {"Raccumulate", Refused, ""},
      {"Get_accumulate", Refused, ""},
      {"Rget_accumulate", Refused, ""},
      {"Fetch_and_op", Refused, ""},
      {"Compare_and_swap", Refused, ""},
      {"Win_fence", Refused, ""},
      {"Win_post", Refused, ""},
      {"Win_sync", Refused, ""},
      {"Win_shared_query", Refused, ""},
  });
}();

inline constexpr std::size_t kMostParameters = 13;

// Every field is one word, so that the transformer can fill it as an array.
struct Call {
  std::uint64_t signature;  // An index into kSignatures.
  // Calls the library's function with `arguments`. Null if the call is to be refused.
  int (*library)(const Call* call);
  const Site* site;
  // For a number whose last two bytes the edge of a buffer parts.
  const Site* tears;
  // Whether an exception can get from here to the end of the run.
  std::uint64_t mayThrow;
  std::int64_t result;
  std::array<std::uint64_t, kMostParameters> arguments;
};

extern "C" {
#pragma GCC visibility push(default)

const Operation* revenant_mpi_operation() noexcept;
// Follows the operation, which cannot throw. It ends a run that can communicate no more.
int revenant_mpi_result(const Call* call);

// These follow calls anywhere in the program, since all ranks must take part in them.
void revenant_mpi_initialised(int result) noexcept;
void revenant_mpi_created(int result, const void* communicator) noexcept;

#pragma GCC visibility pop
}

}  // namespace revenant::detail::mpi
