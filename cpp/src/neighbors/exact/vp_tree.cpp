#include "neighbors/exact/vp_tree.hpp"

#include <numeric>

#include "base/random.hpp"

namespace lowdim {
namespace {

/// Sets the key of each of the `count` pairs to its sample's reduced distance from `origin`.
void compute_keys(const MetricSpace& space, const ScaledRow& origin, KeyIndexPair* pairs,
                  size_t count) {
  for (size_t first = 0; first < count; first += kPanel) {
    const size_t batch_size = std::min(kPanel, count - first);
    Index rows[kPanel];
    double reduced[kPanel];
    for (size_t i = 0; i < batch_size; ++i) rows[i] = pairs[first + i].row;
    compute_reduced_distances(space.points(), space.scale(), space.norm(), origin, rows, batch_size,
                              reduced);
    for (size_t i = 0; i < batch_size; ++i) pairs[first + i].key = reduced[i];
  }
}

/// Chooses a peripheral sample, since the distances from it have a large variance.
void choose_vantage_point(const MetricSpace& space, const KeyIndexPair* rows, size_t count,
                          ScaledRow& vantage) {
  KeyIndexPair sample[kPanel];
  for (size_t i = 0; i < kPanel; ++i) sample[i] = rows[draw_stratified_index(i, kPanel, count)];
  vantage.load(space.points(), sample[0].row, space.scale());
  compute_keys(space, vantage, sample, kPanel);
  vantage.load(space.points(), std::max_element(sample, sample + kPanel)->row, space.scale());
}

}  // namespace

VpTree::VpTree(const MetricSpace& space, ThreadPool& thread_pool) : KnnIndex(space) {
  const Points x = space.points();
  const size_t cols = x.cols();
  const size_t panels = ceil_div(x.rows(), kPanel);
  nodes_ = {space.norm(),
            space.poincare_points() != nullptr,
            cols,
            panels,
            Matrix<double>(panels, kShellBounds + cols),
            Matrix<double>(panels, (cols + (space.poincare_points() ? 1 : 0)) * kPanel),
            make_filled_matrix<Index>(panels, kPanel, 0)};

  PerWorker<ScaledRow> scratch(thread_pool, cols);
  const auto split_node = [&](KeyIndexPair* pairs, Range range, size_t worker) {
    ScaledRow& vantage = scratch[worker];
    choose_vantage_point(space, pairs + range.begin, range.size(), vantage);
    compute_keys(space, vantage, pairs + range.begin, range.size());
    const size_t node = get_split_panel({range.begin / kPanel, ceil_div(range.end, kPanel)});
    std::copy_n(vantage.data(), cols, nodes_.shells.row(node) + kShellBounds);
    return node * kPanel;
  };
  const auto record_bounds = [&](const KeyIndexPair* pairs, Range inner, Range outer) {
    double* bounds = nodes_.shells.row(outer.begin / kPanel);
    double* root_weights = bounds + 4;
    const auto length = [&](double key) { return space.norm() == Norm::l2 ? std::sqrt(key) : key; };
    for (const Range half : {inner, outer}) {
      double min_weight = kInfinity<double>;
      double min_key = kInfinity<double>;
      double max_key = 0;
      for (size_t i = half.begin; i < half.end; ++i) {
        min_weight = std::min(min_weight, space.get_weight(pairs[i].row));
        min_key = std::min(min_key, pairs[i].key);
        max_key = std::max(max_key, pairs[i].key);
      }
      // The bounds are widened so that the triangle inequality holds despite rounding.
      const double relative_error = static_cast<double>(cols + 4) * 0x1p-51;
      *bounds++ = length(min_key) * (1 - relative_error);
      *bounds++ = length(max_key) * (1 + relative_error);
      *root_weights++ = std::sqrt(min_weight);
    }
  };
  order_ = order_by_splits(make_index_range(x.rows()), split_node, thread_pool, record_bounds);
  std::copy(order_.begin(), order_.end(), nodes_.rows.data());

  thread_pool.parallel_for(panels, [&](size_t panel, size_t worker) {
    for (size_t lane = 0; lane < kPanel; ++lane) {
      const bool is_sample = panel * kPanel + lane < x.rows();
      scratch[worker].load(x, nodes_.rows.row(panel)[lane], space.scale());
      for (size_t col = 0; col < cols; ++col) {
        nodes_.panels.row(panel)[col * kPanel + lane] =
            is_sample ? scratch[worker].data()[col] : kInfinity<double>;
      }
      if (nodes_.weighted)
        nodes_.panels.row(panel)[cols * kPanel + lane] =
            space.get_weight(nodes_.rows.row(panel)[lane]);
    }
  });
}

std::vector<Index> VpTree::order_by_leaf(const MetricSpace& queries,
                                         ThreadPool& thread_pool) const {
  const size_t count = queries.points().rows();
  std::vector<Index> leaves(count);
  PerWorker<ScaledRow> points(thread_pool, nodes_.cols);
  thread_pool.parallel_for_blocks(count, 256, [&](Range range, size_t worker) {
    for (size_t query = range.begin; query < range.end; ++query) {
      points[worker].load(queries.points(), query, space_.scale());
      leaves[query] = find_first_vp_leaf(nodes_, points[worker].data());
    }
  });
  std::vector<Index> offsets(nodes_.panel_count + 1);
  for (const Index leaf : leaves) ++offsets[leaf + 1];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::vector<Index> order(count);
  for (Index query = 0; query < count; ++query) order[offsets[leaves[query]]++] = query;
  return order;
}

void VpTree::search(const MetricSpace& queries, size_t k, const KnnResultHandler& handle_result,
                    ThreadPool& thread_pool) const {
  // Queries in the same leaf follow the same path, which improves caching and branch prediction.
  const std::vector<Index> order =
      is_self_query(queries) ? order_ : order_by_leaf(queries, thread_pool);
  PerWorker<Reranker> rerankers(thread_pool, space_, queries, k, widen_high_word_key);
  PerWorker<ScaledRow> points(thread_pool, nodes_.cols);
  Matrix<DistanceKey> keys(thread_pool.size(), Reranker::capacity(k));
  Matrix<Index> rows(thread_pool.size(), Reranker::capacity(k));
  thread_pool.parallel_for_blocks(order.size(), 16, [&](Range range, size_t worker) {
    for (size_t i = range.begin; i < range.end; ++i) {
      CandidateList list{keys.row(worker), rows.row(worker), 0, kLargestFiniteKey};
      points[worker].load(queries.points(), order[i], space_.scale());
      search_vp_tree(nodes_, points[worker].data(), queries.get_weight(order[i]), order[i], list,
                     rerankers[worker]);
      handle_result(rerankers[worker].rerank(list, order[i]), worker);
    }
    thread_pool.progress().add_units(range.size());
  });
}

}  // namespace lowdim
