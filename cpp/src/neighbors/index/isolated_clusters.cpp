#include "neighbors/index/isolated_clusters.hpp"

#include "base/random.hpp"

namespace lowdim {
namespace {

constexpr size_t kSubsampleSize = 1024;
/// A smaller cluster is cheap to search without codes.
constexpr size_t kMinClusterSize = 128;
constexpr size_t kMaxClusterCount = 256;
/// The ratio of the samples' extent to the radius. Codes of 14 bits resolve larger clusters.
constexpr double kExtentInRadii = 16;
/// The search for centers stops after this many consecutive failures.
constexpr size_t kMaxFailureCount = 16;

/// The lengths from sample `row` of `queries` to the samples of `space` at `rows`.
std::vector<double> measure_lengths(const MetricSpace& space, const MetricSpace& queries, Index row,
                                    const Index* rows, size_t count) {
  ScaledRow query(space.points().cols());
  query.load(queries.points(), row, space.scale());
  std::vector<double> lengths(count);
  space.measure_reduced_distances(query, rows, count, lengths.data());
  for (double& length : lengths) length = space.to_length(length);
  return lengths;
}

/// Returns centers among `rows`, as judged on a subsample of them.
std::vector<Index> find_centers(const MetricSpace& space, const std::vector<Index>& rows,
                                double radius, ThreadPool& thread_pool) {
  std::vector<Index> subsample = draw_subsample(
      rows, std::clamp<size_t>((size_t{1} << 17) / space.points().cols(), 128, kSubsampleSize));
  const size_t subsample_size = subsample.size();
  const size_t min_count = std::max<size_t>(3, kMinClusterSize * subsample.size() / rows.size());
  std::vector<Index> centers;
  Random random(rows.size(), 0);
  for (size_t failure_count = 0; failure_count < kMaxFailureCount && !subsample.empty();) {
    const Index center = subsample[random.bits() % subsample.size()];
    const std::vector<double> lengths =
        measure_lengths(space, space, center, subsample.data(), subsample.size());
    const auto count_within = [&](double limit) -> size_t {
      return std::count_if(lengths.begin(), lengths.end(),
                           [limit](double length) { return length <= limit; });
    };
    const size_t core_count = count_within(radius / 4);
    thread_pool.progress().poll();
    const size_t member_count = count_within(radius);
    const bool is_isolated = 10 * core_count >= 9 * member_count;
    // Samples whose scales span orders of magnitude have a dense core with no gap around it.
    const bool is_dense_core = 2 * core_count >= member_count && 4 * member_count >= subsample_size;
    if (core_count < min_count || !(is_isolated || is_dense_core)) {
      ++failure_count;
      continue;
    }
    failure_count = 0;
    centers.push_back(center);
    size_t kept_count = 0;
    for (size_t i = 0; i < lengths.size(); ++i) {
      if (lengths[i] > radius) subsample[kept_count++] = subsample[i];
    }
    subsample.resize(kept_count);
  }
  return centers;
}

/// Nearly the largest length from one sample. Rarer outliers need no codes.
double estimate_extent(const MetricSpace& space) {
  const size_t n = space.points().rows();
  const std::vector<Index> rows = draw_stratified_indices(std::min(n, kSubsampleSize), n);
  std::vector<double> lengths = measure_lengths(space, space, rows[0], rows.data(), rows.size());
  std::sort(lengths.rbegin(), lengths.rend());
  return lengths[1];
}

}  // namespace

std::vector<IsolatedClusters::Location> IsolatedClusters::locate(const MetricSpace& space,
                                                                 const MetricSpace& queries,
                                                                 ThreadPool& thread_pool) const {
  std::vector<Location> locations(queries.points().rows());
  thread_pool.parallel_for_blocks(locations.size(), 256, [&](Range range, size_t) {
    for (auto row = static_cast<Index>(range.begin); row < range.end; ++row) {
      const std::vector<double> lengths =
          measure_lengths(space, queries, row, centers.data(), centers.size());
      const auto nearest = std::min_element(lengths.begin(), lengths.end());
      if (*nearest > radius / 2) continue;
      // The margin covers the rounding of the lengths.
      locations[row] = {static_cast<Index>(nearest - lengths.begin()), 0.999 * radius - *nearest};
    }
  });
  return locations;
}

IsolatedClusters find_isolated_clusters(const MetricSpace& space, ThreadPool& thread_pool) {
  const size_t n = space.points().rows();
  IsolatedClusters clusters;
  if (n < 16 * kMinClusterSize) return clusters;
  clusters.radius = estimate_extent(space) / kExtentInRadii;
  const std::vector<Index> all_rows = make_index_range(n);
  // Each round can find clusters that were too rare for the previous subsample.
  for (std::vector<Index> remaining = all_rows; remaining.size() >= kMinClusterSize;) {
    const std::vector<Index> centers = find_centers(space, remaining, clusters.radius, thread_pool);
    if (centers.empty() || clusters.centers.size() + centers.size() > kMaxClusterCount) break;
    const size_t first = clusters.centers.size();
    clusters.centers.insert(clusters.centers.end(), centers.begin(), centers.end());
    clusters.members.resize(clusters.centers.size());
    thread_pool.parallel_for(centers.size(), [&](size_t i, size_t) {
      const std::vector<double> lengths =
          measure_lengths(space, space, centers[i], all_rows.data(), n);
      for (Index row = 0; row < n; ++row) {
        if (lengths[row] <= clusters.radius) clusters.members[first + i].push_back(row);
      }
    });
    std::vector<bool> is_member(n);
    for (const std::vector<Index>& members : clusters.members) {
      for (const Index row : members) is_member[row] = true;
    }
    remaining.erase(std::remove_if(remaining.begin(), remaining.end(),
                                   [&](Index row) { return is_member[row]; }),
                    remaining.end());
  }
  return clusters;
}

}  // namespace lowdim
