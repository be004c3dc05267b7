target_sources(
  revenant PRIVATE array_rules.cpp choice_rule.cpp derivative_solves.cpp finite_seeds.cpp
                   library_calls.cpp linear_solve.cpp lu_rule.cpp named_numbers.cpp operands.cpp
                   product_rules.cpp)
target_link_libraries(revenant PRIVATE absl::inlined_vector absl::strings)
