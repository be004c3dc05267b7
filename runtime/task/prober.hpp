// Makes the sweeps that judge a gradient, and then puts back the seed and the place of its result.
#pragma once

#include <vector>

#include "task/task.hpp"

namespace revenant::detail {

class Task::Prober {
 public:
  explicit Prober(Task& task);
  Prober(const Prober&) = delete;
  Prober& operator=(const Prober&) = delete;
  ~Prober();

  // Of shortcuts (task/shortcuts.cpp). Each test has units of its own, so each has a probe.
  void judgeEach();
  void judgeInStep(Together together);
  // See task/step_sizes.hpp.
  void judgeSteps(Together together);
  // See task/cancellations.hpp.
  void judgeCancellations(Together together);

 private:
  using Seeds = Losses::Seeds;

  void judgeOne();
  void allowForRounding(double scale, const std::minstd_rand& drawn);
  bool isGradientRough();
  // Takes it again. The change is relative to its largest component, for relative changes in the
  // inputs.
  double changeOfGradient();
  // That change, if the inputs had those sizes.
  [[nodiscard]] double lastChange(double (*sizeOf)(double input)) const;
  void sweep(Seeds seeds, std::vector<double>& adjoints);
  void keepIfRecorded();
  [[nodiscard]] double at(const std::vector<double>& adjoints, std::size_t k) const {
    return numberAt(adjoints.data(), k, task_.inputs_.plane);
  }
  [[nodiscard]] double inputAt(std::size_t k) const {
    return numberAt(task_.inputs_.values, k, task_.inputs_.plane);
  }
  [[nodiscard]] bool isSilent() const;
  [[nodiscard]] bool exceedsReference() const;

  Task& task_;
  Probe& probe_ = task_.probe;
  Losses& losses_ = task_.ownLosses_;
  // Of either plane.
  std::vector<double> probed_, reference_;
  // How much of each input's probe may be rounding.
  std::vector<double> rounding_;
  decltype(Task::seededOutput_) output_;
  void* adjoints_;
  bool knowsRoughness_ = false;
};

}  // namespace revenant::detail
