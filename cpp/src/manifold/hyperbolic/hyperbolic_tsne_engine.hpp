#pragma once

#include <memory>

#include "distance/metric_input.hpp"
#include "graph/weighted_graph.hpp"
#include "lowdim/hyperbolic_tsne.hpp"
#include "manifold/common/engine.hpp"

namespace lowdim {

size_t choose_iteration_count(const HyperbolicTsneOptions& options, size_t sample_count);

/// An engine whose loss is the KL divergence, and whose embedding is float64. With a positive
/// `options.depth`, the radii of `input` are the target radii. `options` must outlive it.
std::unique_ptr<EngineWithLoss> make_hyperbolic_tsne_engine(const MetricInput& input,
                                                            WeightedGraph affinities,
                                                            const PoincarePoints& initialization,
                                                            const HyperbolicTsneOptions& options,
                                                            ThreadPool& thread_pool);

/// The KL divergence of `embedding` and its gradient, over all the edges.
TsneObjective evaluate_hyperbolic_tsne_objective(WeightedGraph affinities,
                                                 const PoincarePoints& embedding,
                                                 const HyperbolicTsneOptions& options,
                                                 ThreadPool& thread_pool);

}  // namespace lowdim
