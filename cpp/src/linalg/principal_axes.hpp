#pragma once

#include "base/thread_pool.hpp"

namespace lowdim {

void subtract_column_means(Matrix<float>& matrix);

/// Returns orthonormal columns whose first `count` approximate the leading principal axes of
/// `sample`, in order, after `iteration_count` subspace iterations. There are `count` columns, or a
/// complete basis if `full_basis`.
Matrix<float> compute_randomized_pca_basis(Matrix<float> sample, size_t count, int iteration_count,
                                           bool full_basis, ThreadPool& thread_pool);

/// Given which samples are outliers, may set `rows[i]` to another sample that stands in for sample
/// i.
using OutlierSubstitution =
    std::function<void(const std::vector<bool>& is_outlier, std::vector<Index>& rows)>;

/// Projects `x` onto its first `count` principal axes, with arbitrary scale. The axes are estimated
/// from a subsample, and outliers are first shrunk toward the center. `max_abs` is the maximum
/// absolute value in `x`. Axes beyond the feature count have scores of 0.
Matrix<float> compute_randomized_pca_scores(Points x, double max_abs, size_t count,
                                            ThreadPool& thread_pool,
                                            const OutlierSubstitution& substitute_outliers = {});

}  // namespace lowdim
