#pragma once

#include <memory>

#include "base/random.hpp"
#include "graph/resident_graph.hpp"
#include "lowdim/tsne.hpp"
#include "manifold/common/soa_matrix.hpp"

namespace lowdim {

/// n / 4 times the gradient is the attraction minus the repulsion, each multiplied by its factor.
struct ForceFactors {
  float attraction;
  float repulsion;
};

struct GradientStep {
  ForceFactors factors;
  float learning_rate;
  float momentum;
};

/// Moves a coordinate by a few rounding errors.
LOWDIM_HOST_DEVICE inline void dither_coordinate(float& position, Random& random) {
  constexpr double kRelativeAmplitude = 1e-6;
  // For coordinates of 0.
  constexpr double kMinAmplitude = 1e-10;
  const double amplitude = kRelativeAmplitude * std::abs(position) + kMinAmplitude;
  position += static_cast<float>(amplitude * (random.uniform() - 0.5));
}

/// The points of a Euclidean t-SNE and their forces, on one device. Positions are in units of
/// sqrt(dof), in which the similarity is (1 + d²)^-dof and the update rule is unchanged. Matrices
/// have one row for each vertex.
class TsneBackend {
 public:
  virtual ~TsneBackend() = default;

  virtual const BoundingBox& box() const = 0;
  /// The mean over the points of the weight of the edges that attract them.
  virtual double mean_degree() const = 0;

  /// Computes the repulsive forces, and returns Z.
  virtual double update_repulsion() = 0;
  /// Computes the attractive forces, and moves the points. Returns the forces' squared norm.
  virtual double apply_step(const GradientStep& step) = 0;
  /// Multiplies the offsets from the middle of `box()` by `factor`, and zeroes the velocities.
  virtual void rescale_positions(float factor) = 0;
  /// Applies `dither_coordinate`, with each sample's own stream of `seed`.
  virtual void dither_positions(std::uint64_t seed) = 0;

  /// Z with this Barnes-Hut `angle`. It does not affect later iterations.
  virtual double compute_normalization(double angle) = 0;
  /// Σ w log(w / q) over all the edges.
  virtual double sum_edge_divergence() = 0;
  virtual SoaMatrix get_positions() const = 0;
  /// n / 4 times the gradient, given the last repulsion.
  virtual SoaMatrix compute_forces(ForceFactors factors) = 0;
};

/// Edges below `min_weight` count in the divergence, but not in the attraction. `affinities` must
/// outlive the backend.
std::unique_ptr<TsneBackend> make_tsne_backend(const ResidentGraph& affinities, float min_weight,
                                               SoaMatrix positions, const TsneOptions& options,
                                               ThreadPool& thread_pool);

namespace gpu {
std::unique_ptr<TsneBackend> make_tsne_backend(const ResidentGraph& affinities, float min_weight,
                                               const SoaMatrix& positions,
                                               const TsneOptions& options);
}  // namespace gpu

}  // namespace lowdim
