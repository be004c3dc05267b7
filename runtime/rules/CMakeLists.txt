target_sources(
  revenant PRIVATE array_rules.cpp finite_seeds.cpp library_calls.cpp lu_rule.cpp named_numbers.cpp
                   operands.cpp product_rules.cpp scaled_solve.cpp)
target_link_libraries(revenant PRIVATE absl::inlined_vector absl::strings)
