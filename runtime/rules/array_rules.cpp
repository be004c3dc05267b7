// revenant_apply in each kind of sweep. A rule sees packed copies, so its arrays may overlap.
#include <absl/container/btree_map.h>
#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>

#include "mpi/plain_calls.hpp"
#include "rules/finite_seeds.hpp"
#include "rules/operands.hpp"

namespace revenant::detail {

namespace {

template <class T>
using PerOperand = absl::InlinedVector<T, 6>;

constexpr const char* kCaller = "a rule or a BLAS call";

struct TapedOperand {
  Layout layout;
  PseudoAddress at;
  std::uint64_t saved;
};

// Follows its operands and its data on the tape.
struct TapedCall {
  revenant_array_function* adjoint;
  std::size_t count;
  std::size_t dataBytes;
  const void* dataCopy;
};

// What the rules' `copy` functions made, by the place of each call on the tape.
class DataCopies final : public Attachment {
 public:
  const void* keep(std::size_t place, const RuleCall& call) {
    // A checkpoint has wound the tape back past these.
    copies_.erase(copies_.lower_bound(place), copies_.end());
    const auto release = call.rule->release != nullptr ? call.rule->release : +[](void*) {};
    return copies_.emplace(place, Copy(call.rule->copy(call.data), release)).first->second.get();
  }

 private:
  using Copy = std::unique_ptr<void, void (*)(void*)>;
  absl::btree_map<std::size_t, Copy> copies_;
};

std::span<const revenant_operand> operandsOf(const RuleCall& call) {
  return {call.operands, call.count};
}

revenant_array viewOf(const Layout& layout, const void* values, void* derivatives) {
  return {{static_cast<double*>(const_cast<void*>(values))},
          {static_cast<double*>(derivatives)},
          layout.count(),
          layout.is(kActive)};
}

void callValue(const RuleCall& call) {
  if (call.rule == nullptr || call.rule->value == nullptr) {
    throw Error("revenant_apply: the rule has no value function");
  }
  PerOperand<revenant_array> views;
  for (const revenant_operand& each : operandsOf(call)) {
    views.push_back(viewOf(Layout(each), each.first, nullptr));
  }
  call.rule->value(views.data(), call.data);
}

// Runs the rule's value function between the two. If `before` fails, the program still goes on.
template <class Before, class After>
void runValue(Task& task, const RuleCall& call, Before before, After after) {
  const bool ready = task.attempt([&] {
    for (const revenant_operand& each : operandsOf(call)) validate(task, each, kCaller);
    for (const revenant_operand& each : operandsOf(call)) touch(task, each);
    before();
    return true;
  });
  task.attempt([&] {
    // Each rank decides alone whether, and how often, to call the other two.
    if (mpi::communicates([&] { callValue(call); })) {
      throw Error(
          "cannot differentiate a rule or a linear solve that communicates with other ranks. Make "
          "the MPI calls in differentiated code, with checkpointed_while around an iteration; or "
          "in a passive function, if they carry only constants");
    }
    if (ready && !task.hasFailed()) after();
  });
}

std::uint64_t save(Task& task, const revenant_operand& operand) {
  const Layout layout(operand);
  if (!layout.is(kSaved) || layout.count() == 0) return 0;
  if (layout.runs == 1) return task.ranges.save(operand.first, layout.bytes());
  return task.ranges.save(layout.gather(operand.first).data(), layout.bytes());
}

bool readsActive(const RuleCall& call) {
  return std::ranges::any_of(operandsOf(call), [](const revenant_operand& each) {
    return Layout(each).is(kRead | kActive);
  });
}

void forward(TaskState* state, void* arguments) {
  Task& task = Task::of(state);
  const auto& call = *static_cast<const RuleCall*>(arguments);
  // If not, the reverse only clears the adjoints of what is written.
  const bool needsAdjoint = readsActive(call);
  const auto pushOperands = [&](OperandFlags kind) {
    for (const revenant_operand& each : operandsOf(call)) {
      if ((each.flags & kind) == 0) continue;
      task.push(
          TapedOperand{Layout(each), lookUp(task, each), needsAdjoint ? save(task, each) : 0});
      task.push(static_cast<std::size_t>(&each - call.operands));
    }
  };
  runValue(
      task, call, [&] { pushOperands(kRead); },
      [&] {
        pushOperands(kWritten);
        TapedCall taped{call.rule->adjoint, call.count, 0, nullptr};
        if (needsAdjoint && call.rule->copy != nullptr) {
          taped.dataCopy = task.attachments.get<DataCopies>().keep(task.valueStack.size(), call);
        } else if (needsAdjoint && call.data != nullptr) {
          taped.dataBytes = call.dataBytes;
          static_cast<void>(task.valueStack.append(call.data, call.dataBytes));
        }
        task.push(taped);
      });
}

void reverse(TaskState* state) {
  Task& task = Task::of(state);
  const Unwatched unwatched(task);
  const auto call = task.pop<TapedCall>();
  task.values.cursor -= call.dataBytes;
  const Bytes data(task.values.cursor, task.values.cursor + call.dataBytes);  // Now aligned.
  PerOperand<TapedOperand> operands(call.count);
  for (std::size_t k = 0; k < call.count; ++k) {
    const auto index = task.pop<std::size_t>();
    operands[index] = task.pop<TapedOperand>();
  }

  PerOperand<Bytes> adjoints(call.count);
  const auto storageOf = [&](std::size_t k) {
    return task.heap.rebase(operands[k].at, operands[k].layout.plane());
  };
  bool isSeeded = false;
  bool isWanted = false;
  for (std::size_t k = 0; k < call.count; ++k) {
    const auto& [layout, at, saved] = operands[k];
    if (at == 0) continue;
    isWanted |= layout.is(kRead);
    if (layout.is(kRead)) continue;
    adjoints[k] = layout.gather(storageOf(k));
    layout.clear(storageOf(k));
    isSeeded = isSeeded || !layout.isZero(adjoints[k].data());
  }
  if (!isSeeded || !isWanted) return;
  if (call.adjoint == nullptr) {
    throw Error("revenant_apply: the gradient passes through a rule that has no adjoint function");
  }

  PerOperand<revenant_array> views;
  PerOperand<Layout> layouts;
  const bool isTilted = task.losses->seeds == Losses::Seeds::Tilt;
  for (std::size_t k = 0; k < call.count; ++k) {
    const auto& [layout, at, saved] = operands[k];
    layouts.push_back(layout);
    const bool inPlace = layout.is(kAccumulated) && (at == 0 || (layout.runs == 1 && !isTilted));
    if (!inPlace) adjoints[k].resize(layout.bytes());
    views.push_back(viewOf(layout, layout.is(kSaved) ? task.savedRanges.start + saved : nullptr,
                           inPlace ? storageOf(k) : adjoints[k].data()));
  }
  callWithFiniteSeeds(call.adjoint, views, layouts, kWritten,
                      call.dataCopy != nullptr ? call.dataCopy : data.data());
  if (isTilted) tiltAdjoints(views, layouts);
  for (std::size_t k = 0; k < call.count; ++k) {
    if (operands[k].layout.is(kRead | kActive) && !adjoints[k].empty()) {
      operands[k].layout.add(adjoints[k].data(), storageOf(k));
    }
  }
}

// True if a library's rule can read the operand where it lies, even after the call.
bool staysInPlace(const RuleCall& call, const revenant_operand& read) {
  const Layout layout(read);
  return layout.is(kAccumulated) && layout.runs == 1 &&
         std::ranges::none_of(operandsOf(call), [&](const revenant_operand& other) {
           return Layout(other).is(kWritten) && mayOverlap(read, other);
         });
}

void tangent(TaskState* state, void* arguments) {
  Task& task = Task::of(state);
  const Unwatched unwatched(task);
  const auto& call = *static_cast<const RuleCall*>(arguments);
  PerOperand<revenant_array> views;
  // Their buffers stay where they are as this grows.
  PerOperand<Bytes> copies;
  bool isSeeded = false;
  bool isAnySteep = false;
  const auto keep = [&](Bytes bytes) { return copies.emplace_back(std::move(bytes)).data(); };
  const auto storageOf = [&](const revenant_operand& each) {
    return task.heap.rebase(lookUp(task, each), Layout(each).plane());
  };
  const auto before = [&] {
    for (const revenant_operand& each : operandsOf(call)) {
      const Layout layout(each);
      const bool inPlace = staysInPlace(call, each);
      const void* values = each.first;
      if (layout.is(kRead | kSaved) && !inPlace) values = keep(layout.gather(each.first));
      std::byte* tangents = nullptr;
      if (layout.is(kRead | kActive)) {
        tangents = inPlace ? storageOf(each) : keep(layout.gather(storageOf(each)));
        isSeeded = isSeeded || !layout.isZero(tangents);
        isAnySteep = isAnySteep || (!inPlace && hasSteepTangent(each, tangents));
      } else if (!layout.is(kAccumulated)) {
        tangents = keep(Bytes(layout.bytes()));
      }
      views.push_back(viewOf(layout, values, tangents));
    }
  };
  const auto after = [&] {
    for (std::size_t k = 0; k < call.count; ++k) {
      const Layout layout(call.operands[k]);
      if (!layout.is(kWritten | kSaved) || layout.runs == 1) continue;
      views[k] = viewOf(layout, keep(layout.gather(views[k].values)), views[k].derivatives);
    }
    if (isSeeded && call.rule->tangent == nullptr) {
      throw Error("revenant_apply: the tangent passes through a rule that has no tangent function");
    }
    const PerOperand<Layout> layouts(call.operands, call.operands + call.count);
    if (isSeeded)
      callWithFiniteSeeds(call.rule->tangent, views, layouts, kRead, call.data, isAnySteep);
    for (std::size_t k = 0; k < call.count; ++k) {
      const Layout layout(call.operands[k]);
      if (layout.is(kWritten | kActive))
        layout.scatter(views[k].derivatives, storageOf(call.operands[k]));
    }
  };
  runValue(task, call, before, after);
}

void advance(TaskState* task, void* arguments) {
  runValue(Task::of(task), *static_cast<const RuleCall*>(arguments), [] {}, [] {});
}

// Reached only by code that can no longer return, such as a destructor on an exception's way out.
void plain(void* arguments) {
  try {
    callValue(*static_cast<const RuleCall*>(arguments));
  } catch (...) {  // NOLINT(bugprone-empty-catch): that first exception is the one to report.
  }
}

}  // namespace

const Operation revenant_rule_operation{plain, forward, reverse, tangent, advance};

}  // namespace revenant::detail

using namespace revenant::detail;

// An operand that plain code made is neither read nor written, so a run refuses it.

revenant_operand revenant_reads(const double* first, size_t count) {
  return operand(first, count, 0);
}
revenant_operand revenant_writes(double* first, size_t count) { return operand(first, count, 0); }
revenant_operand revenant_readsf(const float* first, size_t count) {
  return operand(first, count, 0);
}
revenant_operand revenant_writesf(float* first, size_t count) { return operand(first, count, 0); }

void revenant_apply(const revenant_array_rule* rule, const revenant_operand* operands, size_t count,
                    const void* data, size_t data_bytes) {
  callValue({rule, operands, count, data, data_bytes});
}
