#pragma once

#include <fstream>

#include "base/validation.hpp"

namespace lowdim {

/// Reads float32 rows, as numpy's `tofile` writes them.
inline Matrix<float> read_rows(const std::string& path, size_t column_count) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  require(file.good() && column_count > 0, "cannot read rows from ", path);
  const std::streamsize bytes = file.tellg();
  require(bytes % (column_count * sizeof(float)) == 0, path, " does not hold whole rows of ",
          column_count, " float32 values");
  Matrix<float> rows(bytes / sizeof(float) / column_count, column_count);
  file.seekg(0).read(reinterpret_cast<char*>(rows.data()), bytes);
  return rows;
}

}  // namespace lowdim
