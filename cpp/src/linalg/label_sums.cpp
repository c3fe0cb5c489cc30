#include "linalg/label_sums.hpp"

#include <tuple>

#include "base/validation.hpp"
#include "linalg/product.hpp"

namespace lowdim {
namespace {

/// Each block of changes needs separate sums, so wide rows are split into column bands instead.
constexpr size_t kSumBandWidth = 512;

}  // namespace

LabelSums::LabelSums(Points x, double scale, const std::vector<double>& weights,
                     const std::vector<Index>& labels, size_t label_count)
    : x_(x),
      scale_(scale),
      weights_(weights),
      labels_(labels),
      origins_(make_filled_matrix(label_count, round_up(x.cols(), 8), 0.0)),
      origin_rows_(label_count),
      sums_(label_count, origins_.cols()),
      totals_(label_count, kTotalCount),
      counts_(label_count) {}

void LabelSums::recompute(ThreadPool& thread_pool) {
  recount_labels(std::vector<bool>(counts_.size(), true), thread_pool);
}

void LabelSums::remove_rounding_errors(ThreadPool& thread_pool) {
  if (get_element_size(x_) == sizeof(double)) return recompute(thread_pool);
  // Float64 sums of float32 samples have digits to spare, unless large terms have canceled. The
  // origin must still be a member, so that a constant feature has an exact mean.
  std::vector<bool> is_inexact(counts_.size());
  for (size_t label = 0; label < counts_.size(); ++label) {
    is_inexact[label] = labels_[origin_rows_[label]] != label ||
                        16 * compute_sum_of_squares(label) < totals_.row(label)[kAbsoluteSquares];
  }
  recount_labels(is_inexact, thread_pool);
}

void LabelSums::apply(const std::vector<LabelChange>& changes, ThreadPool& thread_pool) {
  accumulate_changes(changes, thread_pool);
  // Removing a distant sample from a label, or a distant origin, causes catastrophic cancellation.
  std::vector<bool> has_cancellation(counts_.size());
  for (size_t label = 0; label < counts_.size(); ++label)
    has_cancellation[label] =
        compute_sum_of_squares(label) < 0x1p-30 * totals_.row(label)[kAbsoluteSquares];
  if (std::find(has_cancellation.begin(), has_cancellation.end(), true) != has_cancellation.end())
    recount_labels(has_cancellation, thread_pool);
}

void LabelSums::recount_labels(const std::vector<bool>& selected, ThreadPool& thread_pool) {
  std::vector<bool> needs_origin = selected;
  for (size_t label = 0; label < counts_.size(); ++label) {
    if (!selected[label]) continue;
    std::fill_n(sums_.row(label), sums_.cols(), 0.0);
    std::fill_n(totals_.row(label), totals_.cols(), 0.0);
    counts_[label] = 0;
  }
  std::vector<LabelChange> assignments;
  assignments.reserve(labels_.size());
  for (Index row = 0; row < labels_.size(); ++row) {
    const Index label = labels_[row];
    if (!selected[label] || weights_[row] == 0) continue;
    if (needs_origin[label]) {
      scale_row(x_, row, scale_, origins_.row(label));
      origin_rows_[label] = row;
      needs_origin[label] = false;
    }
    assignments.push_back({row, LabelChange::kNone, label});
  }
  if (x_.cols() >= kMinGroupedColumns) {
    LabelChange* first = assignments.data();
    thread_pool.parallel_for_blocks(
        assignments.size(), get_block_size(assignments.size()), [=](Range block, size_t) {
          std::sort(first + block.begin, first + block.end, [](const auto& a, const auto& b) {
            return std::tie(a.to, a.row) < std::tie(b.to, b.row);
          });
        });
  }
  accumulate_changes(assignments, thread_pool);
}

size_t LabelSums::get_block_size(size_t change_count) const {
  return ceil_div(x_.cols(), kSumBandWidth) *
         std::max({size_t{64}, 8 * sums_.rows(), change_count / 32});
}

void LabelSums::accumulate_changes(const std::vector<LabelChange>& changes,
                                   ThreadPool& thread_pool) {
  const size_t band_count = ceil_div(x_.cols(), kSumBandWidth);
  const size_t block_size = get_block_size(changes.size());
  std::vector<Matrix<double>> block_sums(ceil_div(changes.size(), block_size));
  for (Matrix<double>& partial : block_sums) partial = Matrix<double>(sums_.rows(), sums_.cols());
  std::vector<Matrix<double>> totals(block_sums.size() * band_count);
  thread_pool.parallel_for(totals.size(), [&](size_t task, size_t) {
    Matrix<double>& partial = block_sums[task / band_count];
    const size_t first = task / band_count * block_size;
    const Range cols{task % band_count * kSumBandWidth,
                     std::min((task % band_count + 1) * kSumBandWidth, x_.cols())};
    const size_t padded_end = cols.end == x_.cols() ? partial.cols() : cols.end;
    for (size_t label = 0; label < partial.rows(); ++label)
      std::fill(partial.row(label) + cols.begin, partial.row(label) + padded_end, 0.0);
    totals[task] = make_filled_matrix(totals_.rows(), totals_.cols(), 0.0);
    accumulate_label_changes(x_, scale_, origins_.view(), &changes[first],
                             std::min(block_size, changes.size() - first), weights_.data(), cols,
                             partial, totals[task]);
  });
  for (const Matrix<double>& partial : totals)
    axpy(1.0, partial.data(), totals_.size(), totals_.data());
  for (const Matrix<double>& partial : block_sums)
    axpy(1.0, partial.data(), sums_.size(), sums_.data());
  for (const LabelChange& change : changes) {
    if (weights_[change.row] == 0) continue;
    ++counts_[change.to];
    if (change.from != LabelChange::kNone) --counts_[change.from];
  }
}

void LabelSums::mean(size_t label, double* out) const {
  const double inverse_weight = 1 / weight(label);
  for (size_t col = 0; col < x_.cols(); ++col)
    out[col] = origins_.row(label)[col] + sums_.row(label)[col] * inverse_weight;
}

double LabelSums::compute_sum_of_squares(size_t label) const {
  if (empty(label)) return 0;
  const double shift = dot(sums_.row(label), sums_.row(label), x_.cols()) / weight(label);
  return std::max(totals_.row(label)[kSquares] - shift, 0.0);
}

std::vector<double> compute_squared_center_distances(Points x, double scale,
                                                     const std::vector<Index>& labels,
                                                     MatrixView<double> centers,
                                                     ThreadPool& thread_pool) {
  std::vector<double> squared_distances(x.rows());
  thread_pool.parallel_for_blocks(
      x.rows(), round_up(ceil_div(1 << 18, x.cols()), 4), [&](Range rows, size_t) {
        compute_squared_distances_by_label(x, scale, rows, labels.data(), centers,
                                           squared_distances.data());
      });
  return squared_distances;
}

}  // namespace lowdim
