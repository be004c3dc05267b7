// A key that spells a printed number has no slope to compare with that of the key that it finds.
#include <absl/strings/ascii.h>

#include <string>

#include "text/operations.hpp"
#include "text/texts.hpp"

namespace revenant::detail {

namespace {

struct Found {
  double number;
  const Site* site;
};

// The blocks of a parallel loop may do this at once: it only reads, and such a loop prints nothing.
std::vector<double> spelledBy(Task& task, const TextEvent& event) {
  const Texts* texts = task.root().attachments.find<Texts>();
  if (texts == nullptr || event.handle == 0) return {};
  std::string key(static_cast<const char*>(event.format), event.handle);
  // Digits that end a name, as in `x1` or `dt_2`, are no number. Those before a point may be.
  for (std::size_t k = 1; k < key.size(); ++k) {
    const bool isInName = absl::ascii_isalpha(key[k - 1]) || key[k - 1] == '_';
    if (isInName && absl::ascii_isdigit(key[k]) && key.find('.', k) == std::string::npos)
      key[k] = '_';
  }
  return texts->spelledBy(std::as_bytes(std::span(key)));
}

void forward(Task& task, const TextEvent& event) {
  const std::vector<double> numbers = spelledBy(task, event);
  for (const double each : numbers) task.push(Found{each, event.site});
  task.push(numbers.size());
}

// The key then counts as parsed.
void reverse(TaskState* state) {
  Task& task = Task::of(state);
  const Unwatched unwatched(task);
  for (auto count = task.pop<std::size_t>(); count > 0; --count) {
    const auto [number, site] = task.pop<Found>();
    Texts::of(task).use(number, site);
  }
}

void tangent(Task& task, const TextEvent& event) {
  if (!spelledBy(task, event).empty()) task.refuse(*event.site);
}

}  // namespace

const Operation revenant_key_found{kNothing, attempt<forward>, reverse, attempt<tangent>, kNothing};

}  // namespace revenant::detail
