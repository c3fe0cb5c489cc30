#include "manifold/umap/umap_engine.hpp"

#include "manifold/umap/schedule.hpp"
#include "manifold/umap/umap_backend.hpp"

namespace lowdim {
namespace {

/// UMAP, on any device. Where the original updates one point at a time, each iteration here sums
/// every point's forces from fixed positions, and then takes an Adam step, as umap-learn's layout
/// of version 0.6 does. The iteration is thus parallel and deterministic.
class UmapEngine final : public Engine {
 public:
  UmapEngine(const ResidentGraph& graph, Points initialization, std::vector<float> input_log_radii,
             const UmapOptions& options, ThreadPool& thread_pool);

  std::optional<double> run_iteration(size_t iteration) override;
  Values get_embedding() const override {
    return to_input_order(backend_->get_positions(), order_, unit_);
  }

 private:
  SimilarityCurve interpolate_curve(float fraction) const;

  const std::vector<Index>& order_;
  const UmapOptions& options_;
  /// The length in the embedding of 1 in the backend's positions.
  float unit_;
  SimilarityCurve curve_;
  std::unique_ptr<UmapBackend> backend_;
};

UmapEngine::UmapEngine(const ResidentGraph& graph, Points initialization,
                       std::vector<float> input_log_radii, const UmapOptions& options,
                       ThreadPool& thread_pool)
    : order_(graph.order()),
      options_(options),
      backend_(make_umap_backend(graph, to_point_order(initialization, order_),
                                 std::move(input_log_radii), options, thread_pool)) {
  const UmapCurve curve = fit_umap_curve(options);
  // The step sizes suit the kernel widths that `min_dist` gives at a `spread` of 1. The initial
  // scale must not follow `min_dist`, or larger values would not fill the gaps between clusters.
  const double width = get_kernel_width(curve);
  unit_ = static_cast<float>(options.curve ? width / std::clamp(width, 0.5, 2.5) : options.spread);
  curve_ = {static_cast<float>(std::log2(curve.a) + 2 * curve.b * std::log2(unit_)),
            static_cast<float>(curve.b)};
}

/// Under a wide curve, clusters that overlap in the initialization stay interleaved. They are
/// therefore separated under the default curve first.
SimilarityCurve UmapEngine::interpolate_curve(float fraction) const {
  constexpr SimilarityCurve kDefault{0.657F, 0.895F};
  if (curve_.log2_a >= kDefault.log2_a) return curve_;
  return {kDefault.log2_a + fraction * (curve_.log2_a - kDefault.log2_a),
          kDefault.b + fraction * (curve_.b - kDefault.b)};
}

std::optional<double> UmapEngine::run_iteration(size_t iteration) {
  const UmapIterationParameters schedule = get_iteration_parameters(options_, iteration);
  const double negative_weight = schedule.repulsion_factor *
                                 static_cast<double>(options_.negative_sample_rate) /
                                 static_cast<double>(schedule.negative_count);
  // The first moment needs no bias correction, since a slow start does no harm.
  const double bias_correction = std::sqrt(1 - std::pow(kSecondMomentDecay, iteration + 1));
  backend_->apply_step(
      {interpolate_curve(static_cast<float>(schedule.curve_fraction)), schedule.negative_count,
       static_cast<float>(negative_weight), static_cast<float>(options_.repulsion_strength),
       static_cast<float>(schedule.step_size * bias_correction),
       static_cast<float>(schedule.expansion), schedule.preserves_density},
      Random(~options_.seed, iteration));
  return std::nullopt;
}

}  // namespace

std::unique_ptr<Engine> make_umap_engine(const ResidentGraph& graph, Points initialization,
                                         std::vector<float> input_log_radii,
                                         const UmapOptions& options, ThreadPool& thread_pool) {
  return std::make_unique<UmapEngine>(graph, initialization, std::move(input_log_radii), options,
                                      thread_pool);
}

}  // namespace lowdim
