#include "manifold/umap/umap_backend.hpp"

#include "gpu/graph/edge_segments.hpp"
#include "gpu/manifold/points.hpp"
#include "gpu/runtime/lanes.hpp"

namespace lowdim::gpu {
namespace {

#include "manifold/umap/forces-lanes.hpp"

/// Points as rows of `vector_count` vectors. A thread computes one vector of a force, so that any
/// dimension fits in registers.
template <size_t kSize>
struct PointRows {
  constexpr Index get_vector_count() const { return kSize == 2 ? 1 : vector_count; }

  /// Returns vector `part` of the difference of two points, and adds its whole squared norm to
  /// `square`.
  LOWDIM_DEVICE Vector<kSize> subtract(Index point, Index other, Index part, float& square) const {
    Vector<kSize> result{};
    for (Index index = 0; index < get_vector_count(); ++index) {
      Vector<kSize> difference = vectors[size_t{point} * get_vector_count() + index];
      const Vector<kSize> subtrahend = vectors[size_t{other} * get_vector_count() + index];
      for (size_t lane = 0; lane < kSize; ++lane) {
        difference[lane] -= subtrahend[lane];
        square += difference[lane] * difference[lane];
      }
      if (index == part) result = difference;
    }
    return result;
  }

  DevicePointer<Vector<kSize>> vectors;
  Index vector_count;
};

template <size_t kSize>
struct UmapState {
  PointRows<kSize> get_rows() {
    return {positions.data(), static_cast<Index>(positions.size() / degrees.size())};
  }

  Buffer<Vector<kSize>> positions;
  Buffer<Vector<kSize>> gradients;
  Buffer<Vector<kSize>> first_moments;
  Buffer<float> second_moments;
  Buffer<float> degrees;
  /// By edge segment.
  Buffer<Vector<kSize>> attraction;
};

template <size_t kSize>
void compute_attraction(Stream& stream, SegmentView segments, SimilarityCurve curve,
                        UmapState<kSize>& state) {
  launch(stream, state.attraction.size(),
         [segments, compute_scale = CurveScale(curve), rows = state.get_rows(),
          sums = state.attraction.data()] LOWDIM_DEVICE(Index index) {
           const Index segment = index / rows.get_vector_count();
           const Index point = segments.vertices[segment];
           Vector<kSize> sum{};
           LOWDIM_UNROLL
           for (Index slot = 0; slot < kSegmentLength; ++slot) {
             const Edge edge = segments.get_edge(segment, slot);
             float square = kMinSquaredDistance;
             const Vector<kSize> difference =
                 rows.subtract(point, edge.target, index % rows.get_vector_count(), square);
             const float coefficient =
                 edge.weight * compute_attraction_slope(compute_scale(square), square);
             for (size_t lane = 0; lane < kSize; ++lane)
               sum[lane] += coefficient * difference[lane];
           }
           sums[index] = sum;
         });
}

template <size_t kSize>
void compute_gradients(Stream& stream, SegmentView segments, const UmapStep& step,
                       std::uint64_t seed, UmapState<kSize>& state) {
  launch(stream, state.gradients.size(),
         [=, n = std::uint64_t{state.degrees.size()},
          compute_coefficient = RepulsionCoefficient(step), rows = state.get_rows(),
          attraction = state.attraction.data(), degrees = state.degrees.data(),
          gradients = state.gradients.data()] LOWDIM_DEVICE(Index index) {
           const Index point = index / rows.get_vector_count();
           const Index part = index % rows.get_vector_count();
           Random random(seed, point);
           Vector<kSize> repulsion{};
           for (size_t sample = 0; sample < step.negative_count; ++sample) {
             float square = kRepulsionSoftening;
             const Vector<kSize> difference = rows.subtract(
                 point, static_cast<Index>((random.bits() >> 32) * n >> 32), part, square);
             const float coefficient = compute_coefficient(square);
             for (size_t lane = 0; lane < kSize; ++lane)
               repulsion[lane] += coefficient * difference[lane];
           }
           Vector<kSize> gradient =
               segments.sum_segments(point, attraction + part, rows.get_vector_count());
           const float inverse_degree = 1 / hn::Max(degrees[point], kMinEdgeWeight);
           for (size_t lane = 0; lane < kSize; ++lane)
             gradient[lane] = combine_forces(gradient[lane], inverse_degree, repulsion[lane], step);
           gradients[index] = gradient;
         });
}

template <size_t kSize>
void move_points(Stream& stream, const UmapStep& step, UmapState<kSize>& state) {
  launch(stream, state.degrees.size(),
         [step, rows = state.get_rows(), gradients = state.gradients.data(),
          first_moments = state.first_moments.data(),
          second_moments = state.second_moments.data()] LOWDIM_DEVICE(Index point) {
           const size_t begin = size_t{point} * rows.get_vector_count();
           const size_t end = begin + rows.get_vector_count();
           float squared_norm = 0;
           for (size_t index = begin; index < end; ++index) {
             for (const float value : Vector<kSize>(gradients[index]).values)
               squared_norm += value * value;
           }
           const float step_size = update_second_moment(squared_norm, step, second_moments[point]);
           for (size_t index = begin; index < end; ++index) {
             const Vector<kSize> gradient = gradients[index];
             Vector<kSize> position = rows.vectors[index];
             Vector<kSize> moment = first_moments[index];
             for (size_t lane = 0; lane < kSize; ++lane)
               position[lane] =
                   move_coordinate(position[lane], gradient[lane], step_size, step, moment[lane]);
             rows.vectors[index] = position;
             first_moments[index] = moment;
           }
         });
}

template <size_t kSize>
class GpuUmapBackend final : public UmapBackend {
 public:
  GpuUmapBackend(const DeviceGraph& graph, const SoaMatrix& positions)
      : stream_(graph.stream()),
        dims_(positions.dims()),
        segments_(make_edge_segments(graph, kMinEdgeWeight)) {
    const size_t vector_count = ceil_div(dims_, kSize);
    state_ = {upload_points<kSize>(stream_, positions),
              Buffer<Vector<kSize>>(stream_, graph.size() * vector_count),
              make_filled_buffer(stream_, graph.size() * vector_count, Vector<kSize>{}),
              make_filled_buffer(stream_, graph.size(), 0.0F),
              compute_degrees(graph, 0),
              Buffer<Vector<kSize>>(stream_, segments_.vertices.size() * vector_count)};
  }

  void apply_step(const UmapStep& step, Random random) override {
    // Otherwise the progress would run ahead of the device, and cancellation would wait for it.
    stream_.synchronize();
    compute_attraction(stream_, segments_.view(), step.curve, state_);
    compute_gradients(stream_, segments_.view(), step, random.bits(), state_);
    move_points(stream_, step, state_);
  }

  SoaMatrix get_positions() const override { return download_points(state_.positions, dims_); }

 private:
  Stream& stream_;
  size_t dims_;
  EdgeSegments segments_;
  UmapState<kSize> state_;
};

}  // namespace

std::unique_ptr<UmapBackend> make_umap_backend(const ResidentGraph& graph,
                                               const SoaMatrix& positions) {
  const auto& device_graph = dynamic_cast<const DeviceGraph&>(graph);
  if (positions.dims() <= 2) return std::make_unique<GpuUmapBackend<2>>(device_graph, positions);
  return std::make_unique<GpuUmapBackend<4>>(device_graph, positions);
}

}  // namespace lowdim::gpu
