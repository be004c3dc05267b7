// Copies of structs that have bases, with small integers beside numbers or holding their halves.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <queue>
#include <utility>
#include <vector>

namespace {
enum class Kind : std::uint16_t { Light, Heavy };
struct Numbered {
  int number;
};
struct Particle : Numbered {
  bool isActive;
  Kind kind;
  double mass;
  float charge;
};
struct Halves : Numbered {
  std::uint32_t low, high;
};

[[gnu::noinline]] void makeHeavy(Kind& kind) { kind = Kind::Heavy; }

double throughHalves(double value) {
  std::vector<Halves> stored(3);
  for (int k = 0; k < 3; ++k) {
    const double scaled = value * value * (k + 1);
    stored[k].number = k * 2 % 3;
    std::memcpy(&stored[k].low, &scaled, sizeof(std::uint32_t));
    std::memcpy(&stored[k].high, reinterpret_cast<const char*>(&scaled) + 4, sizeof(std::uint32_t));
  }
  std::ranges::sort(stored, {}, &Halves::number);
  const Halves copy = stored[1];
  std::vector<std::pair<std::uint32_t, std::uint32_t>> pairs(2, {copy.low, copy.high});
  const auto [low, high] = pairs.back();
  const std::uint64_t bits = std::uint64_t{high} << 32 | low;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}
}  // namespace

double objective(const std::vector<double>& x) {
  std::priority_queue<std::pair<double, int>> queue;
  std::vector<std::pair<int, double>> entries;
  std::vector<Particle> particles;
  for (int k = 0; k < 40; ++k) {
    const double value = std::sin(x[k % 3] * (k + 1));
    queue.emplace(value, k);
    entries.emplace_back(k * 7 % 40, value);
    particles.push_back({{k}, k % 5 != 0, Kind::Light, value, 0.5F});
  }
  std::ranges::sort(entries);
  std::ranges::sort(particles, {}, &Particle::mass);
  double total = throughHalves(x[0]);
  for (int k = 0; k < 40; ++k, queue.pop()) {
    if (k % 3 == 0) makeHeavy(particles[k].kind);
    const Particle particle = particles[k];
    total += queue.top().first * queue.top().second * entries[k].second;
    if (particle.isActive && particle.kind == Kind::Heavy)
      total += particle.number * particle.charge * particle.mass;
  }
  return total;
}

std::vector<double> point() { return {0.58, 0.45, -0.72}; }
