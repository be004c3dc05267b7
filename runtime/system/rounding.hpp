// The reverse sweep computes some of the forward's numbers again, so both must round alike.
#pragma once

#include <xmmintrin.h>

namespace revenant::detail {

class Rounding {
 public:
  static unsigned current() { return _MM_GET_ROUNDING_MODE(); }

  // For as long as it lives.
  explicit Rounding(unsigned mode) : outer_(current()) { set(mode); }
  Rounding(const Rounding&) = delete;
  Rounding& operator=(const Rounding&) = delete;
  ~Rounding() { set(outer_); }

 private:
  static void set(unsigned mode) {
    if (mode != current()) _MM_SET_ROUNDING_MODE(mode);
  }

  unsigned outer_;
};

}  // namespace revenant::detail
