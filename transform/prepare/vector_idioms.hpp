// SIMD code, rewritten into operations that have derivative rules.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// Replaces an x86 intrinsic, a reduction or a known line of assembly. False if it is none of them.
bool lowerVectorCall(CallBase& call);

// An unaligned vector of numbers is taken to be aligned as one of them is, so that its accesses use
// cells and not the far slower bytes. The lookup refuses an address that is not. Before
// simplifying, which makes such accesses of memcpy too.
void alignVectorsAsElements(Function& copy);

// SSE code shuffles doubles as pairs of integers, which would be followed in pieces. After
// simplifying, and before vectors are split.
void shuffleWholeNumbers(Function& copy);

// Eigen computes elementary functions of packets from their bits. This gives the copy of one a body
// that calls libm instead, which agrees with it to rounding.
void replaceEigenPacketMath(Function& copy);

}  // namespace revenant::transform
