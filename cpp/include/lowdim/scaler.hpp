#pragma once

#include <optional>
#include <vector>

#include "lowdim/context.hpp"
#include "lowdim/table.hpp"

namespace lowdim {

/// Each feature's moments, ignoring NaN values.
struct ColumnMoments {
  /// The number of non-NaN values, or their total weight.
  std::vector<double> count;
  std::vector<double> mean;
  std::vector<double> variance;

  /// The standard deviations, with 1 for a feature that is constant up to rounding.
  std::vector<double> scale() const;
};

ColumnMoments column_moments(const Table& x,
                             const std::optional<std::vector<double>>& sample_weight = {},
                             const Context& context = {});

/// Merges the moments of two sets of samples.
ColumnMoments pool(const ColumnMoments& first, const ColumnMoments& second);

struct Scaling {
  std::vector<double> mean;
  std::vector<double> scale;
  /// Whether to apply the inverse transform.
  bool inverse = false;
};

/// Computes (x - mean) / scale, and propagates NaN. Sparse input requires a mean of 0, and the
/// result holds only its stored values.
Values standardize(const Table& x, const Scaling& scaling, const Context& context = {});

/// Like `standardize`, in place on the `rows` dense rows at `x`, which avoids a copy.
void standardize_in_place(std::variant<float*, double*> x, std::size_t rows, const Scaling& scaling,
                          const Context& context = {});

}  // namespace lowdim
