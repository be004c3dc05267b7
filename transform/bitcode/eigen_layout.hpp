// The template arguments of an Eigen::Matrix, as the transformer hands them to a model.
#pragma once

#include <cstdint>

namespace revenant::detail {

struct EigenLayout {
  static constexpr std::int64_t kDynamic = -1;

  // 4, 8 or 16, for each part of a complex number.
  std::int64_t realBytes;
  std::int64_t parts;
  std::int64_t rows, columns, byRows, mostRows, mostColumns;
};

}  // namespace revenant::detail
