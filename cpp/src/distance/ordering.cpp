#include "distance/ordering.hpp"

#include <hwy/cache_control.h>

#include <array>
#include <cmath>

#include "base/random.hpp"
#include "linalg/panels.hpp"
#include "matrix/rows.hpp"

namespace lowdim {
namespace {

constexpr size_t kMaxSampleCount = 128;

/// The hyperplane that bisects the segment between two cluster means.
class Bisector {
 public:
  Bisector(MatrixView<std::int16_t> x, size_t cols) : x_(x), normal_(cols), sums_(2 * cols) {}

  /// Runs 2-means on a subsample, initialized with one row and the row farthest from it.
  void fit(const KeyIndexPair* rows, size_t count, int iteration_count) {
    const size_t sample_count = std::min(count, kMaxSampleCount);
    const size_t cols = normal_.size();
    const auto get_sample = [&](size_t i) {
      return x_.row(rows[draw_stratified_index(i, sample_count, count)].row);
    };
    const std::int16_t* first = get_sample(0);
    const std::int16_t* farthest = first;
    std::int64_t max_distance = 0;
    for (size_t i = 1; i < sample_count; ++i) {
      const std::int16_t* row = get_sample(i);
      std::int64_t distance = 0;
      for (size_t col = 0; col < cols; ++col) distance += std::abs(row[col] - first[col]);
      if (distance > max_distance) {
        max_distance = distance;
        farthest = row;
      }
    }
    std::copy_n(first, cols, sums_.data());
    std::copy_n(farthest, cols, sums_.data() + cols);
    std::array<int, 2> sizes = {1, 1};
    for (int iteration = 0; sizes[0] > 0 && sizes[1] > 0; ++iteration) {
      update_hyperplane(sizes);
      if (iteration == iteration_count) break;
      sizes = {0, 0};
      std::fill(sums_.begin(), sums_.end(), 0);
      for (size_t i = 0; i < sample_count; ++i) {
        const std::int16_t* row = get_sample(i);
        const size_t side = compute_margin(row) < 0 ? 0 : 1;
        ++sizes[side];
        std::int32_t* sum = sums_.data() + side * cols;
        for (size_t col = 0; col < cols; ++col) sum[col] += row[col];
      }
    }
  }

  double compute_margin(const std::int16_t* row) const {
    std::int32_t product = 0;
    for (size_t col = 0; col < normal_.size(); ++col) product += row[col] * normal_[col];
    return product - offset_;
  }

 private:
  void update_hyperplane(std::array<int, 2> sizes) {
    const size_t cols = normal_.size();
    const auto mean = [&](size_t side, size_t col) {
      return static_cast<float>(sums_[side * cols + col]) / static_cast<float>(sizes[side]);
    };
    float l1_norm = 1;
    for (size_t col = 0; col < cols; ++col) l1_norm += std::abs(mean(1, col) - mean(0, col));
    offset_ = 0;
    for (size_t col = 0; col < cols; ++col) {
      // The normal's L1 norm is below 2¹⁵, so its dot product with a row fits in 32 bits.
      normal_[col] = static_cast<std::int16_t>((mean(1, col) - mean(0, col)) * (32000 / l1_norm));
      offset_ += normal_[col] * 0.5 * (mean(0, col) + mean(1, col));
    }
  }

  MatrixView<std::int16_t> x_;
  std::vector<std::int16_t> normal_;
  std::vector<std::int32_t> sums_;
  double offset_ = 0;
};

}  // namespace

std::vector<Index> order_by_splits(std::vector<Index> rows, const SplitRule& rule,
                                   ThreadPool& thread_pool, const SplitCallback& on_split,
                                   std::vector<Range> roots) {
  Matrix<KeyIndexPair> entries(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) entries[i] = {0, rows[i]};
  std::vector<Range> level = std::move(roots);
  if (level.empty()) level.push_back({0, rows.size()});
  for (;;) {
    const auto fits_in_panel = [](Range range) { return range.size() <= kPanel; };
    level.erase(std::remove_if(level.begin(), level.end(), fits_in_panel), level.end());
    if (level.empty()) break;
    std::vector<Range> children(2 * level.size());
    thread_pool.parallel_for(level.size(), [&](size_t node, size_t worker) {
      const Range range = level[node];
      const size_t split = rule(entries.data(), range, worker);
      std::nth_element(entries.data() + range.begin, entries.data() + split,
                       entries.data() + range.end);
      children[2 * node] = {range.begin, split};
      children[2 * node + 1] = {split, range.end};
      if (on_split) on_split(entries.data(), children[2 * node], children[2 * node + 1]);
    });
    level = std::move(children);
  }
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = entries[i].row;
  return rows;
}

std::vector<Index> order_by_two_means(MatrixView<std::int16_t> x, size_t cols,
                                      std::vector<Index> rows, ThreadPool& thread_pool,
                                      std::vector<Range> roots, int iteration_count) {
  PerWorker<Bisector> bisectors(thread_pool, x, cols);
  const auto rule = [&](KeyIndexPair* entries, Range range, size_t worker) {
    Bisector& bisector = bisectors[worker];
    bisector.fit(entries + range.begin, range.size(), iteration_count);
    size_t negative_count = 0;
    for (size_t i = range.begin; i < range.end; ++i) {
      const std::int16_t* prefetch_row = x.row(entries[std::min(i + 12, range.end - 1)].row);
      for (size_t col = 0; col < cols + 31; col += 32)
        hwy::Prefetch(prefetch_row + std::min(col, cols - 1));
      entries[i].key = bisector.compute_margin(x.row(entries[i].row));
      negative_count += entries[i].key < 0 ? 1 : 0;
    }
    // Split at a panel boundary, with enough balance to keep the tree shallow.
    const size_t panel_count = ceil_div(range.size(), kPanel);
    const size_t min_panel_count = ceil_div(panel_count, 16);
    return range.begin + kPanel * std::clamp((negative_count + kPanel / 2) / kPanel,
                                             min_panel_count, panel_count - min_panel_count);
  };
  return order_by_splits(std::move(rows), rule, thread_pool, {}, std::move(roots));
}

std::vector<Index> order_by_farthest_pair_splits(MatrixView<double> x, ThreadPool& thread_pool) {
  const auto rule = [&](KeyIndexPair* entries, Range range, size_t) {
    std::vector<Index> rows(range.size());
    for (size_t i = 0; i < rows.size(); ++i) rows[i] = entries[range.begin + i].row;
    std::vector<double> squared_distances(rows.size());
    ScaledRow query(x.cols);
    Index pivot = rows[0];
    for (int pass = 0; pass < 3; ++pass) {
      query.load(x, pivot, 1);
      compute_reduced_distances(x, 1.0, Norm::l2, query, rows.data(), rows.size(),
                                squared_distances.data());
      pivot = rows[std::max_element(squared_distances.begin(), squared_distances.end()) -
                   squared_distances.begin()];
      for (size_t i = 0; i < rows.size(); ++i) {
        double& key = entries[range.begin + i].key;
        const double clamped = std::min(squared_distances[i], 1e300);
        key = pass == 2 ? key - clamped : clamped;
      }
    }
    return range.begin + ceil_div(range.size(), kPanel) / 2 * kPanel;
  };
  return order_by_splits(make_index_range(x.rows), rule, thread_pool);
}

}  // namespace lowdim
