// The C library allocates for every 32nd exit handler, so the runtime must add none during a step.
#include <cstdlib>
#include <fstream>
#include <revenant/revenant.hpp>
#include <string>

int main(int /*count*/, char** arguments) {
  for (int k = std::stoi(arguments[1]); k > 0; --k) {
    if (std::atexit([] {}) != 0) return 2;
  }
  const std::string path = "steps.log";
  const auto f = [&](double u) {
    revenant::checkpointed_for(4, revenant::Snapshots{2}, [&](std::size_t step) {
      std::ofstream(path, std::ios::app) << step;
      u *= 2;
    });
    return u;
  };
  return revenant::gradient(f, 1.0).gradient == 16 ? 0 : 1;
}
