#pragma once

#include <memory>

#include "graph/resident_graph.hpp"
#include "lowdim/tsne.hpp"
#include "manifold/common/engine.hpp"

namespace lowdim {

/// An engine whose loss is the KL divergence, and whose embedding is float32. `affinities` and
/// `options` must outlive it.
std::unique_ptr<EngineWithLoss> make_tsne_engine(const ResidentGraph& affinities,
                                                 Points initialization, const TsneOptions& options,
                                                 ThreadPool& thread_pool);

/// The KL divergence of `embedding` and its gradient, over all the edges.
TsneObjective evaluate_tsne_objective(const ResidentGraph& affinities, Points embedding,
                                      const TsneOptions& options, ThreadPool& thread_pool);

}  // namespace lowdim
