#pragma once

#include <memory>
#include <vector>

#include "graph/resident_graph.hpp"
#include "lowdim/umap.hpp"
#include "manifold/common/engine.hpp"

namespace lowdim {

/// An engine whose embedding is float32. `initialization` is in units of the kernel's scale.
/// `input_log_radii` is empty unless `options.densmap` is set. `graph` and `options` must outlive
/// it.
std::unique_ptr<Engine> make_umap_engine(const ResidentGraph& graph, Points initialization,
                                         std::vector<float> input_log_radii,
                                         const UmapOptions& options, ThreadPool& thread_pool);

}  // namespace lowdim
