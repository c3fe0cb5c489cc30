#include "neighbors/common/knn_index.hpp"

#include "base/validation.hpp"

namespace lowdim {

void TopKSelector::truncate_to_k() {
  std::nth_element(buffer_.data(), buffer_.data() + k_, buffer_.data() + buffer_.size());
  limit_ = buffer_[k_].key;
  buffer_.resize(k_);
}

KnnResult TopKSelector::pop_sorted(Index query) {
  if (buffer_.size() > k_) truncate_to_k();
  std::sort(buffer_.begin(), buffer_.end());
  rows_.clear();
  keys_.clear();
  for (const auto [key, row] : buffer_) {
    rows_.push_back(row);
    keys_.push_back(key);
  }
  buffer_.clear();
  limit_ = std::numeric_limits<double>::infinity();
  return {query, rows_.size(), rows_.data(), keys_.data()};
}

void check_query_compatibility(size_t cols, size_t fitted_cols, double max_abs,
                               double fitted_max_abs, Metric metric) {
  require(cols == fitted_cols, Parameter("X"), " has ", cols,
          " features, but the training data has ", fitted_cols);
  const bool is_bounded = metric == Metric::cosine || metric == Metric::correlation ||
                          metric == Metric::poincare || metric == Metric::haversine ||
                          metric == Metric::hamming || metric == Metric::jaccard ||
                          metric.function();
  require(is_bounded || max_abs * get_safe_scale(fitted_max_abs) < 0x1p490, Parameter("X"),
          " contains ", max_abs, ", which is too large to compare with training values of at most ",
          fitted_max_abs);
}

KnnResultHandler exclude_self(KnnResultHandler handle_result, const Index* rows) {
  return [handle_result = std::move(handle_result), rows](KnnResult result, size_t worker) {
    const Index row = rows != nullptr ? rows[result.query] : result.query;
    // Duplicates with lower indices precede the query itself, and may displace it from the result.
    const size_t self_index =
        std::find(result.indices, result.indices + result.count, row) - result.indices;
    if (self_index < result.count) {
      std::copy_backward(result.indices, result.indices + self_index,
                         result.indices + self_index + 1);
      std::copy_backward(result.reduced_distances, result.reduced_distances + self_index,
                         result.reduced_distances + self_index + 1);
      ++result.indices;
      ++result.reduced_distances;
    }
    --result.count;
    handle_result(result, worker);
  };
}

}  // namespace lowdim
