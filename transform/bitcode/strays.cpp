// What the transformer puts into finalizers and other threads, and into the copies that meet them.
#include "bitcode/marks.hpp"
#include "revenant/detail/stray_abi.hpp"

using namespace revenant::detail;

extern "C" {

[[gnu::always_inline]] void revenant_report_stray(const void* first, std::size_t bytes,
                                                  const Site* writer) noexcept {
  if (revenant_strays_are_heard.load(std::memory_order_relaxed)) [[unlikely]] {
    revenant_stray_access(first, bytes, writer);
  }
}

[[gnu::always_inline]] void revenant_report_finalizer(int change) noexcept {
  revenant_stray_finalizes(change);
}

[[gnu::always_inline]] bool revenant_any_calls_back() noexcept {
  return revenant_strays_finalizing.load(std::memory_order_relaxed) != 0;
}

void revenant_meet_strays() noexcept {
  if (!revenant_call_meets_strays()) return;
  // To the analyses, any variable stands for all the memory that has escaped.
  revenant_mark_read(&revenant_strays_are_heard, kAllPlanes);
  revenant_operate(&revenant_stray_meeting, nullptr);
}
}
