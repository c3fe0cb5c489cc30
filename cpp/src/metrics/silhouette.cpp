#include "distance/pairwise_distances.hpp"
#include "lowdim/metrics.hpp"
#include "matrix/duplicates.hpp"
#include "matrix/float32_transform.hpp"
#include "metrics/joint_partition.hpp"

namespace lowdim {
namespace {

/// Per-cluster sums of the distances from all `points` to a band of targets, in blocks of `width`.
template <class T>
class BandSums {
 public:
  BandSums(const JointPartition& partition, PairwiseOp pairwise_op, MatrixView<T> points,
           MatrixView<T> targets, size_t width, ThreadPool& thread_pool)
      : partition_(partition),
        pairwise_op_(pairwise_op),
        points_(points),
        targets_(pack_rows(targets, thread_pool)),
        width_(width),
        sums_(ceil_div(targets.rows, width), partition.cluster_count() * width),
        distances_(make_filled_matrix<T>(thread_pool.size(), kDistanceBlockSize * width, 0)),
        transposed_(make_filled_matrix<T>(thread_pool.size(), kDistanceBlockSize * width, 0)),
        thread_pool_(thread_pool) {
    thread_pool.parallel_for(sums_.rows(), [&](size_t block, size_t) {
      std::fill_n(sums_.row(block), sums_.cols(), 0.0);
    });
  }

  /// Adds a range of points that are not among the targets.
  void add_non_targets(Range sources) {
    constexpr size_t kChunkSize = 32 * kDistanceBlockSize;
    for (size_t chunk_begin = sources.begin; chunk_begin < sources.end; chunk_begin += kChunkSize) {
      const size_t end = std::min(sources.end, chunk_begin + kChunkSize);
      thread_pool_.parallel_for(sums_.rows(), [&](size_t block, size_t worker) {
        for (size_t first = chunk_begin; first < end; first += kDistanceBlockSize)
          add_block({first, std::min(end, first + kDistanceBlockSize)}, block, worker);
      });
    }
  }

  /// Adds the distances among the targets, which are the points from `first`. By symmetry each is
  /// computed once. Blocks are paired round-robin, so each sum has one writer and a fixed order.
  void add_targets(size_t first) {
    const size_t block_count = sums_.rows();
    const auto get_point_range = [&](size_t block) {
      return Range{first + get_target_range(block).begin, first + get_target_range(block).end};
    };
    for (size_t round = 0; round < block_count; ++round) {
      const size_t low_pairs = round / 2 + 1;
      thread_pool_.parallel_for(
          low_pairs + (block_count - round) / 2, [&](size_t pair, size_t worker) {
            const size_t block = pair < low_pairs ? pair : round + 1 + pair - low_pairs;
            const size_t other = (round + block_count - block) % block_count;
            const MatrixView<T> distances = add_block(get_point_range(other), block, worker);
            if (other == block) return;
            T* transposed_block = transposed_.row(worker);
            transpose_columns(distances, Range{0, width_}, transposed_block, width_);
            partition_.add_by_cluster(MatrixView<T>{transposed_block, width_, width_},
                                      get_point_range(block), sums_.row(other));
            thread_pool_.progress().add_units(distances.rows * width_);
          });
    }
  }

  /// A target's per-cluster sums, at stride `width`.
  const double* get_sums(size_t target) const {
    return sums_.row(target / width_) + target % width_;
  }

 private:
  Range get_target_range(size_t block) const {
    return {block * width_, std::min(targets_.size(), (block + 1) * width_)};
  }

  MatrixView<T> add_block(Range sources, size_t block, size_t worker) {
    const MatrixView<T> distances{distances_.row(worker), sources.size(), width_};
    compute_pairwise(pairwise_op_, slice_rows(points_, sources), targets_, get_target_range(block),
                     distances_.row(worker), width_);
    partition_.add_by_cluster(distances, sources, sums_.row(block));
    thread_pool_.progress().add_units(sources.size() * get_target_range(block).size());
    return distances;
  }

  const JointPartition& partition_;
  PairwiseOp pairwise_op_;
  MatrixView<T> points_;
  Panels<T> targets_;
  size_t width_;
  Matrix<double> sums_;
  Matrix<T> distances_;
  Matrix<T> transposed_;
  ThreadPool& thread_pool_;
};

/// Scores the `targets`, which are indices into `points`. Returns the result of
/// `JointPartition::compute_silhouettes` for each.
template <class T>
std::vector<double> score_rows(const JointPartition& partition, PairwiseOp pairwise_op,
                               const Matrix<T>& points, const std::vector<Index>& targets,
                               Matrix<double>& out, ThreadPool& thread_pool) {
  constexpr size_t kMaxSums = size_t{1} << 22;
  const size_t n = points.rows();
  const size_t width = partition.cluster_count() > 2000 ? kPanel : kDistanceBlockSize;
  const size_t band_size =
      width * std::max<size_t>(8, kMaxSums / partition.cluster_count() / width);
  std::vector<double> divisors(targets.size());
  thread_pool.progress().begin_stage("silhouette", targets.size() * n);
  for (size_t first = 0; first < targets.size(); first += band_size) {
    const Range range{first, std::min(targets.size(), first + band_size)};
    const bool scores_all = targets.size() == n;
    Matrix<T> target_points(scores_all ? 0 : range.size(), points.cols());
    for (size_t i = 0; i < target_points.rows(); ++i)
      std::copy_n(points.row(targets[first + i]), points.cols(), target_points.row(i));
    BandSums<T> sums(partition, pairwise_op, points.view(),
                     scores_all ? slice_rows(points.view(), range) : target_points.view(), width,
                     thread_pool);
    if (scores_all) sums.add_targets(first);
    sums.add_non_targets({0, scores_all ? first : 0});
    sums.add_non_targets({scores_all ? range.end : 0, n});
    thread_pool.parallel_for_blocks(range.size(), width, [&](Range part, size_t) {
      for (size_t i = part.begin; i < part.end; ++i)
        divisors[first + i] = partition.compute_silhouettes(
            partition.locality_order()[targets[first + i]], sums.get_sums(i), width, out);
    });
  }
  return divisors;
}

/// Uses float32 for the samples whose rounding error is small relative to their mean distances, and
/// float64 for the rest.
void score_space(const MetricSpace& space, const JointPartition& partition, Matrix<double>& out,
                 ThreadPool& thread_pool) {
  const Points x = space.points();
  std::vector<Index> pending = make_index_range(x.rows());
  if (!space.poincare_points() && x.rows() > 500) {
    const Float32Transform transform(x, space.scale(), space.max_abs());
    Matrix<float> points(x.rows(), x.cols());
    std::vector<float> norms(x.rows());
    thread_pool.parallel_for_blocks(x.rows(), kDistanceBlockSize, [&](Range range, size_t) {
      for (size_t position = range.begin; position < range.end; ++position)
        norms[position] = transform.load(x, partition.locality_order()[position], space.scale(),
                                         space.norm(), points.row(position));
    });
    const std::vector<double> divisors =
        score_rows(partition, space.pairwise_op(), points, pending, out, thread_pool);
    const auto is_accurate = [&](Index position) {
      const double length = space.pairwise_op() == PairwiseOp::l2_squared
                                ? std::sqrt(divisors[position]) / 2
                                : divisors[position];
      return Float32Transform::rounding(norms[position]) < 4e-7 * length;
    };
    pending.erase(std::remove_if(pending.begin(), pending.end(), is_accurate), pending.end());
  }
  if (!pending.empty())
    score_rows(partition, space.pairwise_op(),
               space.make_pairwise_rows(partition.locality_order(), thread_pool), pending, out,
               thread_pool);
}

void check_diagonal(const MetricInput& input) {
  const Points distances = get_values(input.table());
  const double tolerance =
      std::max(1e-5 * input.max_abs(), compute_distance_tolerance(distances, input.max_abs()));
  const auto* sparse = std::get_if<SparseRows>(&input.table());
  for (size_t row = 0; row < input.size(); ++row) {
    const size_t offset = row * input.size() + row;
    const Range stored =
        sparse ? get_nonzero_range(*sparse, row, {row, row + 1}) : Range{offset, offset + 1};
    if (stored.size() == 0) continue;
    const double entry =
        distances.visit([&](auto view) -> double { return view.data[stored.begin]; });
    require(entry <= tolerance, "the diagonal of precomputed distances must be 0, got ", entry,
            " at row ", Row{row});
  }
}

/// As in scikit-learn, a distance that is not stored is 0.
void score_sparse_precomputed(const MetricInput& input, const JointPartition& partition,
                              Matrix<double>& out, ThreadPool& thread_pool) {
  const double scale = get_safe_scale(input.max_abs());
  thread_pool.parallel_for(input.size(), [&](size_t row, size_t) {
    std::vector<double> distances(input.size());
    std::vector<double> sums(partition.cluster_count());
    for_each_entry(input.table(), row, [&](size_t column, double distance) {
      distances[column] = std::max(distance * scale, 0.0);
    });
    partition.sum_by_cluster(distances.data(), sums.data());
    partition.compute_silhouettes(row, sums.data(), 1, out);
  });
}

void score_precomputed(const MetricInput& input, const JointPartition& partition,
                       Matrix<double>& out, ThreadPool& thread_pool) {
  require_square(input.size(), get_column_count(input.table()));
  check_distance_values(input, thread_pool);
  check_diagonal(input);
  if (input.is_sparse()) return score_sparse_precomputed(input, partition, out, thread_pool);
  PerWorker<Matrix<double>> sums(thread_pool, partition.cluster_count(), kMaxLanes);
  const size_t n = out.cols();
  const Points distances = get_values(input.table());
  const double scale = get_safe_scale(input.max_abs());
  thread_pool.parallel_for_blocks(n, kMaxLanes, [&](Range rows, size_t worker) {
    Matrix<double> block = make_filled_matrix(kDistanceBlockSize, kMaxLanes, 0.0);
    std::fill_n(sums[worker].data(), sums[worker].size(), 0.0);
    for (size_t first = 0; first < n; first += kDistanceBlockSize) {
      const Range sources{first, std::min(n, first + kDistanceBlockSize)};
      distances.visit([&](auto view) {
        for (size_t row = rows.begin; row < rows.end; ++row) {
          for (size_t i = 0; i < sources.size(); ++i)
            block.row(i)[row - rows.begin] =
                std::max(view.row(row)[partition.locality_order()[first + i]] * scale, 0.0);
        }
      });
      partition.add_by_cluster(block.view(), sources, sums[worker].data());
    }
    for (size_t row = rows.begin; row < rows.end; ++row)
      partition.compute_silhouettes(row, sums[worker].data() + (row - rows.begin), kMaxLanes, out);
  });
}

void score_pairwise(const MetricInput& input, const JointPartition& partition, Matrix<double>& out,
                    ThreadPool& thread_pool) {
  Matrix<double> sums(thread_pool.size(), round_up(partition.cluster_count(), kMaxLanes));
  const DistanceRowHandler score_row = [&](size_t row, const double* distances, size_t worker) {
    partition.sum_by_cluster(distances, sums.row(worker));
    partition.compute_silhouettes(row, sums.row(worker), 1, out);
  };
  for_each_distance_row(input, "silhouette", score_row, thread_pool);
}

}  // namespace

Matrix<double> silhouette_samples(const Table& x, MatrixView<std::int64_t> labelings, Metric metric,
                                  const Context& context) {
  const size_t n = get_row_count(x);
  const auto value_count = static_cast<double>(get_values(x).rows() * get_values(x).cols());
  require_memory(
      "the silhouette",
      static_cast<double>(n * (40 + 16 * labelings.rows)) +
          (metric == Metric::precomputed ? 0 : value_count * (9 + get_metric_space_bytes(metric))));
  Matrix<double> result(labelings.rows, n);
  ThreadPool thread_pool(context,
                         static_cast<double>(n) * (value_count + 16 * static_cast<double>(n)));
  const MetricInput input(x, metric, thread_pool);
  const JointPartition partition(labelings, n);
  if (metric == Metric::precomputed) {
    score_precomputed(input, partition, result, thread_pool);
  } else if (input.has_tile_kernel()) {
    score_space(*input.space(), partition, result, thread_pool);
  } else {
    score_pairwise(input, partition, result, thread_pool);
  }
  return result;
}

}  // namespace lowdim
