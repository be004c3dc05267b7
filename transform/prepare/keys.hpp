// What a table or a cache holds for a *key* was made for the number that it was first given.
// Another number may be equal to that, and have another slope.
#pragma once

#include "ir.hpp"

namespace revenant::transform {

// Brings the containers' comparators into sight.
void uncoverKeys(Function& copy);

// Those of standard containers, and of memcmp. For a loop that compares arrays, see looks.hpp.
void markFoundKeys(Function& copy);

}  // namespace revenant::transform
