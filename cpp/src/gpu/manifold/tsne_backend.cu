#include <thrust/transform_reduce.h>

#include "gpu/graph/edge_segments.hpp"
#include "gpu/manifold/points.hpp"
#include "gpu/manifold/repulsion.hpp"
#include "gpu/runtime/algorithms.hpp"
#include "manifold/tsne/tsne_backend.hpp"

namespace lowdim::gpu {
namespace {

#include "manifold/tsne/gradient_step-lanes.hpp"

/// Estimates for an H100, in 2 and 3 dimensions.
constexpr RepulsionCosts kGpuCosts[] = {{0.0008, 3, 0.15, 0.2, 2e5, 4e4},
                                        {0.001, 6, 0.6, 1.5, 2e5, 5e4}};

template <size_t kDims>
struct TsneState {
  PointBuffer<kDims> positions;
  PointBuffer<kDims> velocities;
  PointBuffer<kDims> gains;
  PointBuffer<kDims> repulsion;
  /// By edge segment.
  PointBuffer<kDims> attraction;
  /// Of the forces of the last step.
  Buffer<float> squared_norms;
};

struct Summary {
  BoundingBox box;
  double squared_norm = 0;
};

struct MergeSummaries {
  LOWDIM_HOST_DEVICE Summary operator()(Summary first, const Summary& second) const {
    first.box.include(second.box);
    first.squared_norm += second.squared_norm;
    return first;
  }
};

template <size_t kDims>
struct SummarizePoint {
  LOWDIM_DEVICE Summary operator()(Index point) const {
    Summary summary{{}, squared_norms[point]};
    for (size_t axis = 0; axis < kDims; ++axis)
      summary.box.low[axis] = summary.box.high[axis] = positions[point][axis];
    return summary;
  }

  DevicePointer<const Vector<kDims>> positions;
  DevicePointer<const float> squared_norms;
};

template <size_t kDims>
Summary summarize_points(Stream& stream, const TsneState<kDims>& state) {
  const thrust::counting_iterator<Index> first(0);
  return thrust::transform_reduce(
      make_policy(stream), first, first + state.positions.size(),
      SummarizePoint<kDims>{state.positions.data(), state.squared_norms.data()}, Summary(),
      MergeSummaries());
}

template <size_t kDims>
void compute_attraction(Stream& stream, SegmentView segments, TsneState<kDims>& state) {
  launch(stream, segments.count,
         [segments, positions = state.positions.data(),
          sums = state.attraction.data()] LOWDIM_DEVICE(Index segment) {
           const Vector<kDims> position = positions[segments.vertices[segment]];
           Vector<kDims> sum{};
           LOWDIM_UNROLL
           for (Index slot = 0; slot < kSegmentLength; ++slot) {
             const Edge edge = segments.get_edge(segment, slot);
             const Vector<kDims> neighbor = positions[edge.target];
             float differences[kDims];
             const float q =
                 compute_similarity<kDims>(position.values, neighbor.values, differences);
             for (size_t axis = 0; axis < kDims; ++axis)
               sum[axis] += edge.weight * q * differences[axis];
           }
           sums[segment] = sum;
         });
}

/// Replaces the repulsion by n / 4 times the gradient, and moves the points if `moves_points`.
template <size_t kDims>
void update_points(Stream& stream, SegmentView segments, GradientStep step, bool moves_points,
                   TsneState<kDims>& state) {
  launch(stream, state.positions.size(),
         [=, positions = state.positions.data(), velocities = state.velocities.data(),
          gains = state.gains.data(), repulsion = state.repulsion.data(),
          attraction = state.attraction.data(),
          squared_norms = state.squared_norms.data()] LOWDIM_DEVICE(Index point) {
           Vector<kDims> gradient = segments.sum_segments(point, attraction);
           Vector<kDims> velocity = velocities[point];
           Vector<kDims> gain = gains[point];
           float squared_norm = 0;
           for (size_t axis = 0; axis < kDims; ++axis) {
             gradient[axis] = combine_forces(gradient[axis], repulsion[point][axis], step.factors);
             squared_norm += gradient[axis] * gradient[axis];
             update_velocity(gradient[axis], step, gain[axis], velocity[axis]);
           }
           repulsion[point] = gradient;
           if (!moves_points) return;
           squared_norms[point] = squared_norm;
           gains[point] = gain;
           velocities[point] = velocity;
           positions[point] += velocity;
         });
}

template <size_t kDims>
void rescale_points(Stream& stream, BoundingBox box, float factor, TsneState<kDims>& state) {
  launch(stream, state.positions.size(),
         [=, positions = state.positions.data(),
          velocities = state.velocities.data()] LOWDIM_DEVICE(Index point) {
           for (size_t axis = 0; axis < kDims; ++axis)
             positions[point][axis] = (positions[point][axis] - box.middle(axis)) * factor;
           velocities[point] = {};
         });
}

template <size_t kDims>
void dither_points(const DeviceGraph& graph, std::uint64_t seed, PointBuffer<kDims>& positions) {
  launch(
      graph.stream(), graph.size(),
      [seed, order = graph.view().order, positions = positions.data()] LOWDIM_DEVICE(Index point) {
        Random random(seed, order[point]);
        for (size_t axis = 0; axis < kDims; ++axis)
          dither_coordinate(positions[point][axis], random);
      });
}

template <size_t kDims>
double sum_divergence(const DeviceGraph& graph, const PointBuffer<kDims>& positions, float dof) {
  Buffer<float> sums(graph.stream(), graph.size());
  launch(graph.stream(), graph.size(),
         [dof, rows = graph.view(), positions = positions.data(),
          sums = sums.data()] LOWDIM_DEVICE(Index point) {
           const Vector<kDims> position = positions[point];
           float sum = 0;
           for (const Edge edge : rows[point]) {
             float differences[kDims];
             const float q = compute_similarity<kDims>(
                 position.values, Vector<kDims>(positions[edge.target]).values, differences);
             sum += edge.weight * (std::log(edge.weight) - dof * std::log(q));
           }
           sums[point] = sum;
         });
  return compute_sum(graph.stream(), sums);
}

template <size_t kDims>
class GpuTsneBackend final : public TsneBackend {
 public:
  GpuTsneBackend(const DeviceGraph& affinities, float min_weight, const SoaMatrix& positions,
                 const TsneOptions& options)
      : stream_(affinities.stream()),
        affinities_(affinities),
        method_(options.method),
        angle_(options.angle),
        dof_(static_cast<float>(options.dof)),
        selector_(method_, dof_),
        segments_(make_edge_segments(affinities, min_weight)) {
    const size_t n = affinities.size();
    Vector<kDims> ones{};
    std::fill_n(ones.values, kDims, 1);
    state_ = {upload_points<kDims>(stream_, positions),
              make_filled_buffer(stream_, n, Vector<kDims>{}),
              make_filled_buffer(stream_, n, ones),
              PointBuffer<kDims>(stream_, n),
              PointBuffer<kDims>(stream_, segments_.vertices.size()),
              make_filled_buffer(stream_, n, 0.0F)};
    mean_degree_ =
        compute_sum(stream_, compute_degrees(affinities, min_weight)) / static_cast<double>(n);
    summary_ = summarize_points(stream_, state_);
  }

  const BoundingBox& box() const override { return summary_.box; }
  double mean_degree() const override { return mean_degree_; }

  double update_repulsion() override { return evaluate_repulsion(selector_, angle_); }

  double apply_step(const GradientStep& step) override {
    compute_attraction(stream_, segments_.view(), state_);
    update_points(stream_, segments_.view(), step, /*moves_points=*/true, state_);
    summary_ = summarize_points(stream_, state_);
    return summary_.squared_norm;
  }

  void rescale_positions(float factor) override {
    rescale_points(stream_, summary_.box, factor, state_);
    summary_ = summarize_points(stream_, state_);
  }

  void dither_positions(std::uint64_t seed) override {
    dither_points(affinities_, seed, state_.positions);
    summary_ = summarize_points(stream_, state_);
  }

  double compute_normalization(double angle) override {
    RepulsionSelector selector(method_, dof_);
    return evaluate_repulsion(selector, angle);
  }

  double sum_edge_divergence() override {
    return sum_divergence(affinities_, state_.positions, dof_);
  }

  SoaMatrix get_positions() const override { return download_points(state_.positions, kDims); }

  SoaMatrix compute_forces(ForceFactors factors) override {
    compute_attraction(stream_, segments_.view(), state_);
    update_points(stream_, segments_.view(), {factors, 0, 0}, /*moves_points=*/false, state_);
    return download_points(state_.repulsion, kDims);
  }

 private:
  double evaluate_repulsion(RepulsionSelector& selector, double angle) {
    const PointBuffer<kDims>& positions = state_.positions;
    return selector.evaluate(
        positions.size(), kDims, box(), kGpuCosts[kDims - 2], [&](TsneMethod method) {
          if (method == TsneMethod::exact)
            return compute_exact_repulsion(stream_, positions, dof_, state_.repulsion);
          if (method == TsneMethod::fft && can_fit_grid(positions.size(), box(), kDims, dof_))
            return compute_grid_repulsion(stream_, positions, box(), dof_, grid_, state_.repulsion);
          return compute_tree_repulsion(stream_, positions, box(), angle, dof_, state_.repulsion);
        });
  }

  Stream& stream_;
  const DeviceGraph& affinities_;
  TsneMethod method_;
  double angle_;
  float dof_;
  RepulsionSelector selector_;
  EdgeSegments segments_;
  double mean_degree_;
  TsneState<kDims> state_;
  GridWorkspace grid_;
  Summary summary_;
};

}  // namespace

std::unique_ptr<TsneBackend> make_tsne_backend(const ResidentGraph& affinities, float min_weight,
                                               const SoaMatrix& positions,
                                               const TsneOptions& options) {
  const auto& graph = dynamic_cast<const DeviceGraph&>(affinities);
  if (positions.dims() == 2)
    return std::make_unique<GpuTsneBackend<2>>(graph, min_weight, positions, options);
  return std::make_unique<GpuTsneBackend<3>>(graph, min_weight, positions, options);
}

}  // namespace lowdim::gpu
