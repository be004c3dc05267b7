// The inputs and outputs that a run names with <revenant/marks.h>, their seeds and their adjoints.
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "revenant/marks.h"
#include "rules/operands.hpp"
#include "task/errors.hpp"
#include "task/modules.hpp"

namespace revenant::detail {

namespace {

// All that were given one name.
struct Series {
  bool isInput;
  std::vector<double> values;
  // An input's adjoints, or an output's seeds.
  std::vector<double> derivatives;
  // An input's adjoints in a probe, and a shortcut that those show to drop a slope.
  std::vector<double> probed{};
  const Site* dropsSlope = nullptr;
  // Its adjoints in the sweeps that judge adaptive steps.
  std::vector<double> ofFixedSteps{}, ofProbedSteps{};
  std::vector<double> ofShaken{};
};

class NamedNumbers final : public Attachment {
 public:
  Series& add(const char* name, bool isInput) {
    if (name == nullptr) throw Misuse("an input or an output was given a null name");
    Series& series = series_.try_emplace(name, Series{isInput, {}, {}}).first->second;
    if (series.isInput == isInput) return series;
    throw Misuse(std::string("'") + name + "' names both an input and an output: rename one");
  }

  Series& find(const char* name) {
    if (name == nullptr) throw Misuse("the name of an input or an output is null");
    const auto found = series_.find(name);
    if (found != series_.end()) return found->second;
    const auto quoted = [](std::string* text, const auto& each) {
      *text += "'" + each.first + "'";
    };
    throw Misuse(std::string("the run marked nothing as '") + name + "'; " +
                 (series_.empty() ? "it met no revenant::input or revenant::output at all"
                                  : "it marked " + absl::StrJoin(series_, ", ", quoted)));
  }

  void seed(Series& output, std::size_t index, double weight) {
    output.derivatives[index] += weight;
    hasSeeds_ = true;
  }

  [[nodiscard]] bool hasSeeds() const override { return hasSeeds_; }
  void clearSeeds() noexcept override {
    for (auto& [name, series] : series_) std::ranges::fill(series.derivatives, 0);
    hasSeeds_ = false;
  }
  void beginSweep() noexcept override {
    for (auto& [name, series] : series_) {
      if (series.isInput) std::ranges::fill(series.derivatives, 0);
    }
  }

  void endProbe(const Probe& probe, bool isReference) override {
    for (auto& [name, series] : series_) {
      if (!isReference) series.probed = series.derivatives;
      for (std::size_t k = 0; isReference && k < series.probed.size(); ++k) {
        if (series.isInput &&
            reaches(series.values[k], series.probed[k], series.derivatives[k], probe.allowance))
          series.dropsSlope = probe.site;
      }
    }
  }

  void endSweepOfSteps(const StepSizes& steps) override {
    const bool isFixed = steps.sweep == StepSizes::Sweep::Fixed;
    for (auto& [name, series] : series_) {
      if (series.isInput)
        (isFixed ? series.ofFixedSteps : series.ofProbedSteps) = series.derivatives;
    }
  }

  void endShakenSweep() override {
    for (auto& [name, series] : series_) {
      if (series.isInput) series.ofShaken = series.derivatives;
    }
  }

 private:
  std::map<std::string, Series, std::less<>> series_;
  bool hasSeeds_ = false;
};

struct Stretch {
  Series* series;
  std::size_t first;
};

struct TapedMark {
  Stretch stretch;
  std::size_t count;
  PseudoAddress at;
  Plane plane;
};

// A replay meets the same marks again, and must find the places that they took the first time.
Stretch enter(Task& task, const NamedCall& call) {
  const Layout layout(call.numbers);
  validate(task, call.numbers, layout.is(kWritten) ? "revenant::input" : "revenant::output");
  Stretch stretch{};
  if (!revenant_replays(&task)) {
    Series& series = task.attachments.get<NamedNumbers>().add(call.name, layout.is(kWritten));
    stretch = {&series, series.values.size()};
    const auto append = [&](const auto* first) {
      series.values.insert(series.values.end(), first, first + layout.count());
    };
    if (layout.is(kNarrow)) {
      append(static_cast<const float*>(call.numbers.first));
    } else {
      append(static_cast<const double*>(call.numbers.first));
    }
    series.derivatives.resize(series.values.size());
  }
  revenant_log(&task, &stretch, sizeof stretch);
  return stretch;
}

void forward(TaskState* state, void* arguments) {
  Task& task = Task::of(state);
  const auto& call = *static_cast<const NamedCall*>(arguments);
  task.attempt([&] {
    const Layout layout(call.numbers);
    task.push(
        TapedMark{enter(task, call), layout.count(), lookUp(task, call.numbers), layout.plane()});
  });
}

// An input keeps its adjoint, so one that was computed from another still passes it on.
void reverse(TaskState* state) {
  Task& task = Task::of(state);
  const Unwatched unwatched(task);
  const auto [stretch, count, at, plane] = task.pop<TapedMark>();
  for (std::size_t k = 0; at != 0 && k < count; ++k) {
    const PseudoAddress lastByte = at + (k + 1) * cellBytes(plane) - 1;
    double& derivative = stretch.series->derivatives[stretch.first + k];
    if (stretch.series->isInput) {
      derivative += task.planes.read(lastByte, plane);
    } else if (!task.losses->isProbe()) {
      task.planes.add(lastByte, plane, derivative);
    }
  }
}

void advance(TaskState* task, void* arguments) {
  Task::of(task).attempt([&] { enter(Task::of(task), *static_cast<const NamedCall*>(arguments)); });
}

Series& find(TaskState& task, const char* name) {
  return Task::of(&task).attachments.get<NamedNumbers>().find(name);
}

}  // namespace

const Operation revenant_named_operation{[](void* /*arguments*/) {}, forward, reverse,
                                         [](TaskState* /*task*/, void* /*arguments*/) {}, advance};

Numbers namedValues(TaskState& task, const char* name) {
  const Series& series = find(task, name);
  return {series.values.data(), series.values.size()};
}

void seedNamed(TaskState& task, const char* output, std::size_t index, double weight) {
  Series& series = find(task, output);
  const std::string quoted = std::string("'") + output + "'";
  if (series.isInput) throw Misuse(quoted + " is an input, and only an output takes a seed");
  if (index >= series.values.size()) {
    throw Misuse("the output " + quoted + " has " + std::to_string(series.values.size()) +
                 " numbers, so none has the index " + std::to_string(index));
  }
  Task::of(&task).attachments.get<NamedNumbers>().seed(series, index, weight);
}

Numbers namedAdjoints(TaskState& task, const char* input) {
  const Series& series = find(task, input);
  if (!series.isInput) {
    throw Misuse(std::string("'") + input + "' is an output, and only an input has adjoints");
  }
  Task::of(&task).requireSweep();
  for (std::size_t k = 0; k < series.ofProbedSteps.size(); ++k) {
    Task::of(&task).probe.steps.refuseIfSwamped(series.values[k], series.derivatives[k],
                                                series.ofFixedSteps[k], series.ofProbedSteps[k]);
  }
  for (std::size_t k = 0; k < series.ofShaken.size(); ++k) {
    Task::of(&task).probe.cancellations.refuseIfShaky(series.values[k], series.derivatives[k],
                                                      series.ofShaken[k]);
  }
  if (series.dropsSlope != nullptr) throw Error(series.dropsSlope->message);
  for (const double adjoint : series.derivatives) {
    if (std::isnan(adjoint)) throwIfPoisoned(adjoint);
  }
  return {series.derivatives.data(), series.derivatives.size()};
}

}  // namespace revenant::detail

void revenant_input(const char* /*name*/, double* /*first*/, size_t /*count*/) {}
void revenant_inputf(const char* /*name*/, float* /*first*/, size_t /*count*/) {}
void revenant_output(const char* /*name*/, const double* /*first*/, size_t /*count*/) {}
void revenant_outputf(const char* /*name*/, const float* /*first*/, size_t /*count*/) {}
