#include "lowdim/hdbscan.hpp"

#include "base/validation.hpp"
#include "cluster/hdbscan/cluster_selection.hpp"
#include "cluster/hdbscan/reachability_tree.hpp"

namespace lowdim {
namespace {

/// The neighbor lists, the state of Borůvka's algorithm, and the result.
constexpr double kBytesPerSample = 450;
/// A float64 copy and the search's two float32 copies, or a sparse graph's edges and sort keys.
constexpr double kBytesPerValue = 17;
constexpr double kBytesPerGraphEdge = 64;

double estimate_bytes(const Table& x, Metric metric) {
  const bool is_sparse = std::holds_alternative<SparseRows>(x);
  const double bytes_per_value = metric != Metric::precomputed
                                     ? kBytesPerValue + get_metric_space_bytes(metric)
                                 : is_sparse ? kBytesPerGraphEdge
                                             : 0;
  return kBytesPerSample * static_cast<double>(get_row_count(x)) +
         bytes_per_value * static_cast<double>(get_values(x).rows() * get_values(x).cols());
}

/// The tolerance admits distances computed in float32 from dot products.
void check_symmetry(Points distances, double max_abs, ThreadPool& thread_pool) {
  const size_t n = distances.rows();
  std::vector<size_t> asymmetric_columns(n);
  distances.visit([&](auto view) {
    thread_pool.parallel_for_blocks(n, 32, [&](Range rows, size_t) {
      for (size_t col = n - 1; col > rows.begin; --col) {
        for (size_t row = rows.begin; row < std::min(rows.end, col); ++row) {
          if (std::abs(view.row(row)[col] - view.row(col)[row]) > 1e-3 * max_abs)
            asymmetric_columns[row] = col;
        }
      }
    });
    for (size_t row = 0; row < n; ++row) {
      const size_t col = asymmetric_columns[row];
      require(col == 0, "the distances in ", Parameter("X"), " must be symmetric, but row ",
              Row{row}, ", column ", Column{col}, " is ", view.row(row)[col],
              " and its transpose is ", view.row(col)[row]);
    }
  });
}

void check_distance_matrix(const MetricInput& distances, ThreadPool& thread_pool) {
  require_square(distances.size(), get_column_count(distances.table()));
  check_distance_values(distances, thread_pool);
  if (!distances.is_sparse())
    check_symmetry(get_values(distances.table()), distances.max_abs(), thread_pool);
}

/// Connected merges of equal height are one merge of several clusters, and their order is
/// arbitrary. Rewrites them so that the clusters join by descending size. No group that exists only
/// between two tied merges can then become a cluster, and the labels do not depend on the sample
/// order.
void reorder_tied_merges(Matrix<double>& linkage_matrix) {
  const size_t n = linkage_matrix.rows() + 1;
  std::vector<bool> is_visited(n - 1);
  std::vector<size_t> merges;
  // The negated size, and the node.
  std::vector<std::pair<double, double>> clusters;
  for (size_t last = n - 2; last > 0; --last) {
    const double height = linkage_matrix.row(last)[2];
    if (is_visited[last] || linkage_matrix.row(last - 1)[2] != height) continue;
    merges = {last};
    clusters.clear();
    for (size_t i = 0; i < merges.size(); ++i) {
      is_visited[merges[i]] = true;
      for (size_t side = 0; side < 2; ++side) {
        const auto child = static_cast<size_t>(linkage_matrix.row(merges[i])[side]);
        if (child >= n && linkage_matrix.row(child - n)[2] == height) {
          merges.push_back(child - n);
        } else {
          clusters.emplace_back(child < n ? -1 : -linkage_matrix.row(child - n)[3], child);
        }
      }
    }
    // The last merge keeps its row, to which later merges refer.
    std::sort(merges.begin(), merges.end());
    std::sort(clusters.begin(), clusters.end());
    auto [negated_size, node] = clusters[0];
    for (size_t i = 0; i < merges.size(); ++i) {
      double* row = linkage_matrix.row(merges[i]);
      std::tie(row[0], row[1]) = std::minmax(node, clusters[i + 1].second);
      negated_size += clusters[i + 1].first;
      row[3] = -negated_size;
      node = static_cast<double>(n + merges[i]);
    }
  }
}

}  // namespace

HdbscanResult hdbscan(const Table& x, const HdbscanOptions& options, const Context& context) {
  check_selection_options(options.selection);
  require_positive("alpha", options.alpha);
  const std::int64_t min_samples = options.min_samples.value_or(options.selection.min_cluster_size);
  require(min_samples >= 1, Parameter("min_samples"), " must be at least 1, got ", min_samples);
  require_memory("HDBSCAN", estimate_bytes(x, options.metric));
  const size_t n = get_row_count(x);
  ThreadPool thread_pool(
      context, static_cast<double>(n) * (estimate_pass_cost(x) + 16.0 * static_cast<double>(n)));
  const MetricInput input(x, options.metric, thread_pool);
  if (options.metric == Metric::precomputed) check_distance_matrix(input, thread_pool);
  require(n > 1, "HDBSCAN needs at least 2 samples, got 1 sample");
  require(static_cast<size_t>(min_samples) <= n,
          Parameter(options.min_samples ? "min_samples" : "min_cluster_size"),
          " must be at most n_samples=", n, ", got ", min_samples);
  require(input.max_abs() < 1e290, Parameter("X"), " contains ", input.max_abs(),
          ", so that distances could overflow float64");

  ReachabilityTree tree = build_reachability_tree(input, min_samples, options.alpha, thread_pool);
  HdbscanResult result{to_linkage_matrix(tree.edges, n), std::move(tree.core_distances), {}};
  reorder_tied_merges(result.linkage_matrix);
  thread_pool.progress().poll();
  result.selection = select_clusters(result.linkage_matrix.view(), options.selection);
  return result;
}

}  // namespace lowdim
