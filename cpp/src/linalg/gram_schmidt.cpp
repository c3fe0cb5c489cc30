#include "linalg/gram_schmidt.hpp"

#include <cmath>
#include <utility>

#include "base/random.hpp"
#include "linalg/product.hpp"

namespace lowdim {

double orthonormalize_row(double* rows, size_t cols, size_t first, size_t row) {
  constexpr double kEpsilon = 0x1p-52;
  double* vector = rows + row * cols;
  const double initial_norm = std::sqrt(dot(vector, vector, cols));
  double current_norm = initial_norm;
  // Reorthogonalization: a pass that cancels most of the vector is repeated.
  for (double previous_norm = 2 * current_norm;
       current_norm < 0.7 * previous_norm && current_norm > kEpsilon * initial_norm;) {
    for (size_t other = first; other < row; ++other) {
      axpy(-dot(rows + other * cols, vector, cols), rows + other * cols, cols, vector);
    }
    previous_norm = std::exchange(current_norm, std::sqrt(dot(vector, vector, cols)));
  }
  if (current_norm <= kEpsilon * initial_norm) {
    Random random(1, row);
    std::generate_n(vector, cols, [&] { return random.uniform() - 0.5; });
    orthonormalize_row(rows, cols, 0, row);
    return 0;
  }
  for (size_t col = 0; col < cols; ++col) vector[col] *= 1 / current_norm;
  return current_norm;
}

}  // namespace lowdim
