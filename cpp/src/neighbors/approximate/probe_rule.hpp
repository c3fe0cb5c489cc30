#pragma once

#include <array>

#include "neighbors/approximate/inverted_file.hpp"
#include "neighbors/quantized/panel_scanner.hpp"

namespace lowdim {

/// The cells that a query probes. A cell's gap is the reduced distance to its centroid, minus that
/// to the nearest centroid.
struct ProbeRule {
  /// The nearest `min_count` cells are always probed.
  size_t min_count;
  /// Others are probed while their gap is at most this multiple of the reduced distance to the k-th
  /// candidate. A query whose candidates are poor thus searches more widely.
  double max_relative_gap;
  /// For `CodePanels`, as in `make_staged_scanner`.
  std::vector<float> stage_fractions;
  /// For `HeadPanels`.
  HeadRule head_rule;
};

/// Derives a `ProbeRule` from the exact neighbors of sampled queries.
class ProbeCalibration {
 public:
  ProbeCalibration(const InvertedFile& file, size_t k, const ThreadPool& thread_pool);

  /// Records the query with `code`. `nearest` starts with its exact k neighbors, the last of which
  /// has `kth_key`. For `HeadPanels`, it holds the samples with the smallest head keys.
  void add_query(const std::int16_t* code, KnnResult nearest, double kth_key, size_t worker);
  /// Must be called once, after the last query.
  void merge_queries(const ThreadPool& thread_pool);

  /// The rank by head key that `miss_count` of the recorded neighbors exceed.
  size_t find_head_rank(double miss_count) const;
  /// A cheap rule that misses at most `max_miss_count` of the recorded neighbors.
  ProbeRule choose_rule(double max_miss_count) const;

 private:
  /// What the rule must allow for a query to find one neighbor, in the terms of `ProbeRule`. Either
  /// of the first two is sufficient.
  struct Requirement {
    size_t count;
    double relative_gap;
    std::array<float, kMaxStageCount> stage_fractions;
    /// The neighbor's rank by head key, and its head key divided by the k-th smallest.
    size_t head_rank;
    float head_key_ratio;
    /// The query's k-th smallest head key, divided by its k-th neighbor's key.
    float kth_head_fraction;
  };

  /// Each fills its fields of the `requirements` of a query's neighbors, with which `rows` starts.
  void set_stage_requirements(const std::int16_t* code, const std::vector<Index>& rows,
                              double kth_key, Span<Requirement> requirements) const;
  void set_head_requirements(const std::int16_t* code, const std::vector<Index>& rows,
                             double kth_key, Span<Requirement> requirements) const;
  std::vector<float> choose_stage_fractions(double miss_count) const;
  HeadRule choose_head_rule(double miss_count) const;

  const InvertedFile& file_;
  size_t k_;
  PerWorker<CellRanker> rankers_;
  PerWorker<std::vector<Requirement>> worker_requirements_;
  std::vector<Requirement> requirements_;
  /// Their first two fields, in descending order.
  std::vector<double> counts_;
  std::vector<double> gaps_;
};

}  // namespace lowdim
