#include "base/validation.hpp"
#include "distance/distance_rows.hpp"
#include "lowdim/hdbscan.hpp"

namespace lowdim {

std::int64_t find_medoid(const Table& x, const std::vector<double>& weights, Metric metric,
                         const Context& context) {
  const size_t n = get_row_count(x);
  require(weights.size() == n, Parameter("weights"), " must have ", n, " values, got ",
          weights.size());
  ThreadPool thread_pool(context, static_cast<double>(n) * estimate_pass_cost(x) / 100);
  const MetricInput input(x, metric, thread_pool);
  check_all_distances_known(input, "a medoid", thread_pool);
  std::vector<double> sums(n);
  const DistanceRowHandler store_sum = [&](size_t row, const double* distances, size_t) {
    sums[row] = dot(distances, weights.data(), n);
  };
  if (input.has_tile_kernel()) {
    DistanceRows distances(input, /*is_reduced=*/false, thread_pool);
    thread_pool.progress().begin_stage("finding a medoid", n);
    thread_pool.parallel_for_blocks(n, distances.block(), [&](Range rows, size_t worker) {
      double* block = distances.compute_block(rows, 0, worker);
      for (size_t i = 0; i < rows.size(); ++i) store_sum(rows.begin + i, block + i * n, worker);
      thread_pool.progress().add_units(rows.size());
    });
  } else {
    for_each_distance_row(input, "finding a medoid", store_sum, thread_pool);
  }
  return std::min_element(sums.begin(), sums.end()) - sums.begin();
}

}  // namespace lowdim
