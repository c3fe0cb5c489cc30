#pragma once

#include "graph/resident_graph.hpp"
#include "lowdim/umap.hpp"
#include "neighbors/index/memberships.hpp"

namespace lowdim {

/// The factor on an edge's weight, given the labels of its ends.
class LabelFactor {
 public:
  explicit LabelFactor(double target_weight)
      : other_class_factor_(
            static_cast<float>(target_weight < 1 ? std::exp(-2.5 / (1 - target_weight)) : 0)) {}

  constexpr float operator()(std::int64_t label, std::int64_t other) const {
    constexpr std::int64_t kUnknown = -1;
    return label == kUnknown || other == kUnknown ? unknown_factor_
           : label != other                       ? other_class_factor_
                                                  : 1;
  }

 private:
  float unknown_factor_ = std::exp(-1.0F);
  float other_class_factor_;
};

/// Restores each vertex's largest weight to 1 after `LabelFactor`, given those of an edge's ends.
constexpr float renormalize_weight(float weight, float max_weight, float other_max_weight) {
  return FuzzyUnion()(weight / max_weight, weight / other_max_weight);
}

struct FuzzyGraph : EmbeddingGraph {
  /// Empty unless `options.densmap` is set.
  std::vector<float> log_radii{};
  /// Empty unless `options.keep_index` is set, and a `Placer` can reuse it.
  TrainingIndex index{};
};

/// Builds the graph of each sample's `k` nearest neighbors in `input`, on `options.device`.
FuzzyGraph build_fuzzy_graph(const std::shared_ptr<const MetricInput>& input, size_t k,
                             const SearchParameters& search, const UmapOptions& options,
                             ThreadPool& thread_pool);

/// Moves `graph` to `options.device`.
std::unique_ptr<ResidentGraph> make_resident_graph(WeightedGraph graph, const UmapOptions& options);

namespace gpu {
EmbeddingGraph build_fuzzy_graph(const MetricInput& input, const MembershipOptions& memberships,
                                 const SearchParameters& search, const UmapOptions& options,
                                 ThreadPool& thread_pool);
std::unique_ptr<ResidentGraph> upload_graph(const WeightedGraph& graph, const UmapOptions& options);
}  // namespace gpu

}  // namespace lowdim
