// Reductions. The library computes the values, so that they round as in a plain run. To first order
// each result is a weighted sum of the ranks' terms, and each rank keeps its own weights.
//
// The library's call cannot be given up, so a rank makes it only when it knows that all will.
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>
#include <tuple>

#include "mpi/exchange.hpp"

namespace revenant::detail::mpi {

namespace {

using Kind = Event::Kind;
using Number = Layout::Number;

constexpr int kDatatype = 3;
constexpr int kOperator = 4;

// The part of the results that this rank gets, in elements.
struct Share {
  std::int64_t total, first, count;
};

struct Term {
  long double value;
  int index;  // For MPI_MINLOC and MPI_MAXLOC.
  int rank;
};

std::vector<Term> termsIn(Exchange& exchange, const Buffer& buffer, int rank) {
  const Layout& layout = exchange.layoutOf(buffer);
  std::vector<Term> terms(buffer.bytes / layout.size, {0, 0, rank});
  const auto read = [&](auto value) {
    const std::byte* element = exchange.addressOf(buffer);
    for (Term& term : terms) {
      std::memcpy(&value, element, sizeof value);
      term.value = value;
      if (layout.size > sizeof value) std::memcpy(&term.index, element + sizeof value, sizeof(int));
      element += layout.extent;
    }
  };
  if (layout.number == Number::Float) read(0.0F);
  if (layout.number == Number::Double) read(0.0);
  if (layout.number == Number::LongDouble) read(0.0L);
  return terms;
}

// A tie goes to the lowest index, as MPI's does, and then to the lowest rank. With a NaN among the
// terms the library's result depends on its order, so the weight is NaN.
std::vector<double> weightsOfExtreme(Exchange& exchange, const Team& team, std::vector<Term> best,
                                     int sign) {
  const auto order = [&](const Term& term) {
    const bool isNumber = !std::isnan(term.value);
    return std::tuple(isNumber, isNumber ? sign * term.value : 0, term.index, term.rank);
  };
  exchange.participant.combineAcross(team, exchange.step(), best,
                                     [&](Term& into, const Term& from) {
                                       if (order(from) < order(into)) into = from;
                                     });
  std::vector<double> weights;
  weights.reserve(best.size());
  for (const Term& term : best) {
    weights.push_back(std::isnan(term.value) ? NAN : static_cast<double>(term.rank == team.rank));
  }
  return weights;
}

// The product of the other ranks' terms. Zeros and infinities cannot be divided out, so they are
// counted.
std::vector<double> weightsOfProduct(Exchange& exchange, const Team& team,
                                     const std::vector<Term>& terms) {
  struct Product {
    long double others;
    int zeros, infinities;
  };
  const auto productOf = [](long double value) {
    if (value == 0) return Product{1, 1, 0};
    return std::isinf(value) ? Product{std::copysign(1.0L, value), 0, 1} : Product{value, 0, 0};
  };
  std::vector<Product> all;
  all.reserve(terms.size());
  for (const Term& term : terms) all.push_back(productOf(term.value));
  exchange.participant.combineAcross(team, exchange.step(), all,
                                     [](Product& into, const Product& from) {
                                       into = {into.others * from.others, into.zeros + from.zeros,
                                               into.infinities + from.infinities};
                                     });
  std::vector<double> weights(terms.size());
  for (std::size_t k = 0; k < terms.size(); ++k) {
    const Product own = productOf(terms[k].value);
    const auto weight =
        static_cast<double>(all[k].others / own.others * (all[k].zeros > own.zeros ? 0 : 1) *
                            (all[k].infinities > own.infinities ? INFINITY : 1));
    weights[k] = weight == 0 && own.zeros != 0 ? kFlatWeight : weight;
  }
  return weights;
}

Kind ruleFor(MPI_Op operation, const Layout& layout, bool isPrefix) {
  if (layout.number == Number::Other || isPrefix) return Kind::Mixed;
  if (operation == MPI_SUM) return Kind::Summed;
  const std::array weighted{MPI_PROD, MPI_MIN, MPI_MAX, MPI_MINLOC, MPI_MAXLOC};
  return !layout.isComplex && std::ranges::count(weighted, operation) != 0 ? Kind::Weighted
                                                                           : Kind::Mixed;
}

void reduce(Exchange& exchange, Share share, bool isPrefix = false) {
  Participant& participant = exchange.participant;
  const std::uint32_t teamNumber = exchange.teamNumber();
  const Team& team = participant.teams[teamNumber];
  participant.gather(team);
  auto* const datatype = exchange.argument<MPI_Datatype>(kDatatype);
  auto* const operation = exchange.argument<MPI_Op>(kOperator);
  const Buffer terms = exchange.buffer(exchange.isInPlace(0) ? 1 : 0, share.total, datatype);
  const Buffer results = exchange.buffer(1, share.count, datatype);
  if (terms.bytes == 0) return;
  const Layout& layout = exchange.layoutOf(terms);
  const Kind rule = ruleFor(operation, layout, isPrefix);
  const auto site = reinterpret_cast<std::uint64_t>(exchange.site());

  std::vector<double> weights;
  if (rule == Kind::Weighted) {
    std::vector<Term> own = termsIn(exchange, terms, team.rank);
    const int sign = operation == MPI_MIN || operation == MPI_MINLOC ? 1 : -1;
    weights = operation == MPI_PROD ? weightsOfProduct(exchange, team, own)
                                    : weightsOfExtreme(exchange, team, std::move(own), sign);
  }
  exchange.contribute({rule, static_cast<int>(teamNumber), site, terms}, weights);
  const std::uint64_t first = share.first * (layout.isComplex ? 2 : 1);
  const Event written = rule == Kind::Mixed ? Event{Kind::Scrambled, 0, site, results}
                                            : Event{Kind::Reduced, 0, first, results};
  participant.barrier(team, exchange.step());
  exchange.callLibrary({&written, 1});
}

void reduceToRoot(Exchange& exchange) {
  const Team& team = exchange.team();
  const int count = exchange.integer(2);
  reduce(exchange, {count, 0, team.rank == exchange.member(team, 5) ? count : 0});
}

void reduceEverywhere(Exchange& exchange) {
  reduce(exchange, {exchange.integer(2), 0, exchange.integer(2)});
}

void reduceAndScatter(Exchange& exchange) {
  const Team& team = exchange.team();
  const int* counts = exchange.argument<const int*>(2);
  reduce(exchange, {std::reduce(counts, counts + team.size(), std::int64_t{0}),
                    std::reduce(counts, counts + team.rank, std::int64_t{0}), counts[team.rank]});
}

void reduceAndScatterEqually(Exchange& exchange) {
  const Team& team = exchange.team();
  const std::int64_t count = exchange.integer(2);
  reduce(exchange, {count * team.size(), count * team.rank, count});
}

template <bool includesOwn>
void scan(Exchange& exchange) {
  const int count = exchange.integer(2);
  reduce(exchange, {count, 0, includesOwn || exchange.team().rank != 0 ? count : 0}, true);
}

}  // namespace

std::span<const Handler> reductionHandlers() {
  static constexpr auto kHandlers = std::to_array<Handler>({
      {"Reduce", reduceToRoot},
      {"Allreduce", reduceEverywhere},
      {"Reduce_scatter", reduceAndScatter},
      {"Reduce_scatter_block", reduceAndScatterEqually},
      {"Scan", scan<true>},
      {"Exscan", scan<false>},
  });
  return kHandlers;
}

}  // namespace revenant::detail::mpi
