// State that a layer above keeps for one run, without the task knowing that layer.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

namespace revenant::detail {

struct Probe;
struct StepSizes;

class Attachment {
 public:
  Attachment() = default;
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  virtual ~Attachment() = default;

  // For one that seeds outputs of its own.
  [[nodiscard]] virtual bool hasSeeds() const { return false; }
  virtual void clearSeeds() noexcept {}
  virtual void beginSweep() noexcept {}
  virtual void endProbe(const Probe& /*probe*/, bool /*isReference*/) {}
  virtual void endSweepOfSteps(const StepSizes& /*steps*/) {}
  virtual void endShakenSweep() {}
};

class Attachments {
 public:
  // Null if it has not been made.
  template <class T>
  [[nodiscard]] T* find() const {
    for (const auto& each : all_) {
      if (auto* match = dynamic_cast<T*>(each.get())) return match;
    }
    return nullptr;
  }

  // Makes it on first use.
  template <class T>
  T& get() {
    T* known = find<T>();
    return known != nullptr ? *known : static_cast<T&>(*all_.emplace_back(std::make_unique<T>()));
  }

  [[nodiscard]] bool haveSeeds() const { return std::ranges::any_of(all_, &Attachment::hasSeeds); }
  void clearSeeds() noexcept { std::ranges::for_each(all_, &Attachment::clearSeeds); }
  void beginSweep() noexcept { std::ranges::for_each(all_, &Attachment::beginSweep); }
  void endProbe(const Probe& probe, bool isReference) {
    for (const auto& each : all_) each->endProbe(probe, isReference);
  }
  void endSweepOfSteps(const StepSizes& steps) {
    for (const auto& each : all_) each->endSweepOfSteps(steps);
  }
  void endShakenSweep() { std::ranges::for_each(all_, &Attachment::endShakenSweep); }
  void clear() noexcept { all_.clear(); }

 private:
  std::vector<std::unique_ptr<Attachment>> all_;
};

}  // namespace revenant::detail
