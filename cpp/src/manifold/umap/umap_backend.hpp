#pragma once

#include <memory>

#include "base/random.hpp"
#include "graph/resident_graph.hpp"
#include "lowdim/umap.hpp"
#include "manifold/common/soa_matrix.hpp"

namespace lowdim {

/// The original never samples an edge below 1 / `n_epochs`.
constexpr float kMinEdgeWeight = 1.0F / 500;

/// Adam (Kingma and Ba, 2015) has one second moment per point here, so that no axis is special.
constexpr float kFirstMomentDecay = 0.7F;
constexpr float kSecondMomentDecay = 0.95F;

/// The similarity 1 / (1 + a d^2b), in the units of the stored positions.
struct SimilarityCurve {
  float log2_a;
  float b;
};

/// The parameters of one iteration.
struct UmapStep {
  SimilarityCurve curve;
  /// The number of negative samples of each point.
  size_t negative_count;
  /// The weight of each of them, per unit of the point's degree.
  float negative_weight;
  /// Multiplies a negative sample's force before it is clipped.
  float repulsion_strength;
  /// Includes the bias correction.
  float step_size;
  /// Multiplies all positions.
  float expansion;
  bool preserves_density;
};

/// The points of a UMAP embedding and their moments, on one device. Point i is vertex i.
class UmapBackend {
 public:
  virtual ~UmapBackend() = default;

  /// Moves every point. `random` draws the negative samples.
  virtual void apply_step(const UmapStep& step, Random random) = 0;
  virtual SoaMatrix get_positions() const = 0;
};

/// `input_log_radii` is empty unless `options.densmap` is set. `graph` and `options` must outlive
/// the backend.
std::unique_ptr<UmapBackend> make_umap_backend(const ResidentGraph& graph,
                                               const SoaMatrix& positions,
                                               std::vector<float> input_log_radii,
                                               const UmapOptions& options, ThreadPool& thread_pool);

namespace gpu {
std::unique_ptr<UmapBackend> make_umap_backend(const ResidentGraph& graph,
                                               const SoaMatrix& positions);
}  // namespace gpu

}  // namespace lowdim
