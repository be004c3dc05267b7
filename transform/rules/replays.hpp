// What becomes of a library call when the step that makes it is replayed.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

struct Replay {
  enum Kind : std::uint8_t {
    Repeat,  // It depends only on memory, so it is made again.
    Skip,    // The log gives its result, and what it wrote.
    Local,   // Repeated on an object of the step's own stack, and refused on any other.
    Refuse,
  };

  Kind kind;
  // Words that say what it does to its arguments, which they give by number:
  //   r0:2  reads argument 0, as many bytes as argument 2 says; r0:1:2 their product; r0=8 eight;
  //         r0 an object of unknown size            w0...  writes, likewise
  //   t0    reads text (t0:2 at most so much)      c0     copies the next argument's text to it
  //   b0    walks a tree from this node            B0     relinks it
  //   l0    relinks a list around this node        L0     relinks all of it
  //   o0    is made on this object                 i0     is made on this stream; I0 reads it
  //   g0    fills this std::string                 f0     scans by this format
  //   p0    opens this path, in the next argument's mode; P0 for writing; q0 and Q0 a std::string
  //   *     may change each argument that is a reference      ?  may change anything
  //   x     makes or catches an exception
  StringRef uses;
};

Replay replayOf(const CallBase& call);

}  // namespace revenant::transform
