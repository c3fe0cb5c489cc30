#include "manifold/hyperbolic/contrastive_trainer.hpp"

#include "manifold/hyperbolic/contrastive_loss.hpp"
#include "matrix/owned_points.hpp"
#include "neighbors/index/factory.hpp"

namespace lowdim {
namespace {

constexpr std::int64_t kNegativeSearchInterval = 10;

/// Appends the nodes that `order` lacks.
std::vector<Index> complete_order(std::vector<Index> order, size_t node_count) {
  std::vector<char> is_listed(node_count);
  for (const Index node : order) is_listed[node] = 1;
  for (Index node = 0; node < node_count; ++node) {
    if (is_listed[node] == 0) order.push_back(node);
  }
  return order;
}

/// Point i is node `order_[i]`. The first `free_count_` points are optimized.
class Trainer {
 public:
  Trainer(const GraphClosure& closure, const TreeLayout& layout, size_t negative_count,
          double max_radius, ThreadPool& thread_pool)
      : closure_(closure),
        order_(complete_order(layout.order, closure.size())),
        free_count_(layout.order.size()),
        negative_count_(negative_count),
        thread_pool_(thread_pool),
        initialization_("init", layout.points.view(), thread_pool),
        optimizer_(initialization_, layout.order) {
    const size_t n = order_.size();
    store_positives();
    pairs_.rows = make_filled_matrix(n, round_up(optimizer_.dims(), kMaxLanes / 2), 0.0);
    pairs_.weights.resize(n);
    radii_.resize(n);
    for (size_t point = free_count_; point < n; ++point) {
      const PoincarePoint fixed_point = initialization_[order_[point]];
      std::copy_n(fixed_point.x, fixed_point.dims, pairs_.rows.row(point));
      pairs_.weights[point] = 1 / fixed_point.gap;
      radii_[point] = fixed_point.radius();
    }
    // In two dimensions nodes cannot pass each other, and a higher temperature gives better
    // results.
    pairs_.log2_inverse_temperature = optimizer_.dims() == 2 ? 1 : 2;
    if (closure.directed) {
      // The softmax is indifferent to the order of a node's ancestors. Where it is satisfied, this
      // term keeps the parent nearest, and stops the points from drifting apart.
      pairs_.first_positive_weight = 1e-4;
      prepare_radius_constraints(max_radius);
    }
    pack_positions();
  }

  /// The number of points that have pairs.
  size_t get_query_count() const { return queries_.size(); }

  void find_negatives() {
    Matrix<double> points(order_.size(), optimizer_.dims());
    for (size_t point = 0; point < order_.size(); ++point) copy_position(point, points.row(point));
    const MetricSpace space(points.view(), 1, Metric::poincare, thread_pool_);
    const auto search = make_plain_knn_index(space, SearchAlgorithm::automatic, thread_pool_);
    // Positives occupy some of the k results, and a few points have very many, so k grows until
    // every point has enough negatives.
    std::vector<Index> pending = queries_;
    for (size_t k = negative_count_ + 2 + 2 * closure_.pair_count / order_.size(); !pending.empty();
         k *= 4) {
      const OwnedPoints rows(points.view(), pending, thread_pool_);
      const MetricSpace pending_space(rows.points(), 1, Metric::poincare, thread_pool_);
      std::vector<char> is_complete(order_.size());
      const KnnResultHandler handle_result = [&](KnnResult knn, size_t) {
        is_complete[pending[knn.query]] = store_negatives(pending[knn.query], knn) ? 1 : 0;
      };
      search->search(pending.size() == order_.size() ? space : pending_space,
                     std::min(k, order_.size()), handle_result, thread_pool_);
      pending.erase(std::remove_if(pending.begin(), pending.end(),
                                   [&](Index point) { return is_complete[point]; }),
                    pending.end());
    }
    build_incoming_index();
  }

  void run_iteration(const PoincareStepParameters& parameters) {
    thread_pool_.parallel_for_blocks(order_.size(), kBlockSize, [&](Range points, size_t) {
      compute_pair_gradients(pairs_, points);
    });
    thread_pool_.parallel_for_blocks(free_count_, kBlockSize, [&](Range points, size_t) {
      sum_pair_gradients(pairs_, points, optimizer_);
      apply_poincare_step(optimizer_, points, parameters);
    });
    if (closure_.directed) constrain_radii();
    pack_positions();
  }

  /// Writes the optimized points to their nodes' rows.
  void store_embedding(Matrix<double>& embedding) const {
    for (size_t point = 0; point < free_count_; ++point)
      copy_position(point, embedding.row(order_[point]));
  }

 private:
  static constexpr size_t kBlockSize = 128;

  Span<const Index> get_positives(Index point) const {
    const Index* first = pairs_.others[point].begin();
    return {first, first + pairs_.positive_counts[point]};
  }

  void copy_position(size_t point, double* out) const {
    std::copy_n(pairs_.rows.row(point), optimizer_.dims(), out);
    project_to_ball(out, optimizer_.dims());
  }

  /// A fixed point has pairs only if one of its positives is free.
  void store_positives() {
    const size_t n = order_.size();
    const std::vector<Index> point_indices = invert_permutation(order_);
    const auto is_free = [&](Index node) { return point_indices[node] < free_count_; };
    size_t pair_count = 0;
    for (const Index node : order_) {
      const std::vector<Index>& related = closure_.related_nodes[node];
      const bool has_pairs = is_free(node) || std::any_of(related.begin(), related.end(), is_free);
      if (has_pairs) queries_.push_back(point_indices[node]);
      pairs_.positive_counts.push_back(has_pairs ? related.size() : 0);
      const size_t count = has_pairs ? std::min(related.size() + negative_count_, n - 1) : 0;
      pairs_.others.rows.push_back({pair_count, pair_count + count});
      pair_count += count;
    }
    pairs_.others.entries = Matrix<Index>(pair_count);
    pairs_.gradients.resize(pair_count);
    for (const Index point : queries_) {
      Index* const first = pairs_.others[point].begin();
      Index* out = first;
      for (const Index other : closure_.related_nodes[order_[point]]) {
        *out = point_indices[other];
        if (closure_.directed && other == closure_.parents[order_[point]]) std::swap(*first, *out);
        ++out;
      }
    }
  }

  /// Gives each point a maximum radius that leaves room for its descendants.
  void prepare_radius_constraints(double max_radius) {
    // A node has more ancestors than any of its ancestors has.
    topological_order_ = queries_;
    std::sort(topological_order_.begin(), topological_order_.end(), [&](Index a, Index b) {
      return std::pair(pairs_.positive_counts[a], a) < std::pair(pairs_.positive_counts[b], b);
    });
    const auto max_depth = static_cast<double>(pairs_.positive_counts[topological_order_.back()]);
    min_radius_increase_ = std::min(0.05, max_radius / (4 * max_depth));
    max_radii_ = radii_;
    std::fill_n(max_radii_.begin(), free_count_, max_radius);
    for (auto point = topological_order_.rbegin(); point != topological_order_.rend(); ++point) {
      // A fixed point may be nearer to the origin than the minimum increase.
      const double limit = std::max(max_radii_[*point] - min_radius_increase_, 0.0);
      for (const Index ancestor : get_positives(*point))
        max_radii_[ancestor] = std::min(max_radii_[ancestor], limit);
    }
  }

  /// Moves each point radially until it is beyond its ancestors.
  void constrain_radii() {
    for (const Index point : topological_order_) {
      if (point >= free_count_) continue;
      double radius = optimizer_.radii[point];
      for (const Index ancestor : get_positives(point))
        radius = std::max(radius, radii_[ancestor] + min_radius_increase_);
      radii_[point] = std::min(radius, max_radii_[point]);
      if (radii_[point] != optimizer_.radii[point]) optimizer_.set_radius(point, radii_[point]);
    }
  }

  /// Stores the negatives of `point` from `knn`, and returns whether there were enough.
  bool store_negatives(Index point, KnnResult knn) {
    const std::vector<Index>& related = closure_.related_nodes[order_[point]];
    const Span<Index> others = pairs_.others[point];
    size_t next = pairs_.positive_counts[point];
    for (size_t i = 0; i < knn.count && next < others.size(); ++i) {
      const Index other = knn.indices[i];
      if (other != point && !std::binary_search(related.begin(), related.end(), order_[other]))
        others[next++] = other;
    }
    return next == others.size();
  }

  void build_incoming_index() {
    const auto for_each_pair = [&](Index point, const auto& emit) {
      const Span<Index> others = pairs_.others[point];
      for (Index offset = 0; offset < others.size(); ++offset)
        emit(others[offset], {point, offset});
    };
    pairs_.incoming = transpose<ContrastivePairs::Incoming>(
        {order_.size(), order_.size(), pairs_.others.entries.size()}, for_each_pair, thread_pool_);
  }

  void pack_positions() {
    thread_pool_.parallel_for_blocks(free_count_, 8 * kBlockSize, [&](Range points, size_t) {
      for (size_t point = points.begin; point < points.end; ++point) {
        pairs_.weights[point] = 1 / optimizer_.gaps[point];
        for (size_t axis = 0; axis < optimizer_.dims(); ++axis)
          pairs_.rows.row(point)[axis] = optimizer_.positions.row(axis)[point];
      }
    });
  }

  const GraphClosure& closure_;
  std::vector<Index> order_;
  size_t free_count_;
  size_t negative_count_;
  ThreadPool& thread_pool_;
  PoincarePoints initialization_;
  PoincareOptimizer optimizer_;
  ContrastivePairs pairs_;
  /// The points that have pairs, in ascending order.
  std::vector<Index> queries_;

  std::vector<Index> topological_order_;
  std::vector<double> radii_;
  std::vector<double> max_radii_;
  double min_radius_increase_ = 0;
};

}  // namespace

void minimize_contrastive_loss(const GraphClosure& closure, TreeLayout& layout, double max_radius,
                               const PoincareEmbeddingOptions& options, ThreadPool& thread_pool) {
  Trainer trainer(closure, layout, std::min<size_t>(options.n_negatives, closure.size()),
                  max_radius, thread_pool);
  // The kNN searches report the progress.
  thread_pool.progress().begin_stage(
      "optimizing",
      trainer.get_query_count() * ceil_div(options.max_iter, kNegativeSearchInterval));
  for (std::int64_t iteration = 0; iteration < options.max_iter; ++iteration) {
    if (iteration % kNegativeSearchInterval == 0) trainer.find_negatives();
    const double progress = static_cast<double>(iteration) / static_cast<double>(options.max_iter);
    trainer.run_iteration({0.4 * std::pow(0.07, progress), 0.6, 0.2, max_radius});
  }
  trainer.store_embedding(layout.points);
}

}  // namespace lowdim
