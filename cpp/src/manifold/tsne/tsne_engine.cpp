#include "manifold/tsne/tsne_engine.hpp"

#include <cmath>

#include "manifold/tsne/affinities.hpp"
#include "manifold/tsne/schedule.hpp"
#include "manifold/tsne/tsne_backend.hpp"

namespace lowdim {
namespace {

/// Euclidean t-SNE, on any device.
class TsneEngine final : public EngineWithLoss {
 public:
  /// `initialization` and the results have one row for each input sample. The edges with the
  /// smallest affinities, up to `negligible_fraction` of the total weight, count in the divergence
  /// but not in the attraction.
  TsneEngine(const ResidentGraph& affinities, double negligible_fraction, Points initialization,
             const TsneOptions& options, ThreadPool& thread_pool)
      : order_(affinities.order()),
        schedule_(options, order_.size()),
        angle_(options.angle),
        unit_(std::sqrt(static_cast<float>(options.dof))),
        backend_(make_tsne_backend(
            affinities, choose_min_weight(affinities, negligible_fraction, thread_pool),
            to_point_order(initialization, order_, unit_), options, thread_pool)),
        dither_seed_(options.seed) {}

  std::optional<double> run_iteration(size_t iteration) override {
    const TsneIterationParameters parameters = schedule_.get_parameters(iteration);
    if (parameters.dither) backend_->dither_positions(++dither_seed_);
    // Exaggeration contracts an embedding without clusters until float32 cannot resolve it. Forces
    // are linear at that scale, so rescaling has no other effect.
    const float extent = backend_->box().longest_side();
    if (parameters.exaggeration > 1 && extent < 1e-5F)
      backend_->rescale_positions(1e-3F / std::max(extent, 1e-30F));
    const double squared_norm = backend_->apply_step(
        {update_repulsion(parameters.exaggeration),
         static_cast<float>(std::min(parameters.learning_rate * get_gradient_scale(), 1e20)),
         static_cast<float>(parameters.momentum)});
    return std::sqrt(squared_norm) * get_gradient_scale();
  }

  double compute_loss() override {
    // A smaller angle reduces the Barnes-Hut bias in Z.
    const double z = backend_->compute_normalization(angle_ / 3);
    return compute_divergence_from_sums(backend_->sum_edge_divergence(), z, order_.size());
  }

  Values get_embedding() const override {
    return to_input_order(backend_->get_positions(), order_, unit_);
  }

  Matrix<float> compute_gradient() {
    return to_input_order(backend_->compute_forces(update_repulsion(1)), order_,
                          unit_ * static_cast<float>(get_gradient_scale()));
  }

 private:
  double get_gradient_scale() const { return 4 / static_cast<double>(order_.size()); }

  /// Computes the repulsive forces, and returns the factors that normalize both kinds of force.
  ForceFactors update_repulsion(double exaggeration) {
    const double z = backend_->update_repulsion();
    return {static_cast<float>(exaggeration / backend_->mean_degree()),
            static_cast<float>(static_cast<double>(order_.size()) / z)};
  }

  const std::vector<Index>& order_;
  TsneSchedule schedule_;
  double angle_;
  /// The length in the embedding of 1 in the backend's positions.
  float unit_;
  std::unique_ptr<TsneBackend> backend_;
  std::uint64_t dither_seed_;
};

}  // namespace

std::unique_ptr<EngineWithLoss> make_tsne_engine(const ResidentGraph& affinities,
                                                 Points initialization, const TsneOptions& options,
                                                 ThreadPool& thread_pool) {
  const double negligible_fraction =
      options.method == TsneMethod::exact ? 0 : kNegligibleWeightFraction;
  return std::make_unique<TsneEngine>(affinities, negligible_fraction, initialization, options,
                                      thread_pool);
}

TsneObjective evaluate_tsne_objective(const ResidentGraph& affinities, Points embedding,
                                      const TsneOptions& options, ThreadPool& thread_pool) {
  TsneEngine engine(affinities, 0, embedding, options, thread_pool);
  return {engine.compute_loss(), engine.compute_gradient()};
}

}  // namespace lowdim
