#include "gpu/manifold/repulsion.hpp"
#include "gpu/runtime/algorithms.hpp"

namespace lowdim::gpu {
namespace {

#include "manifold/repulsion/grid_kernel-lanes.hpp"
#include "manifold/repulsion/spline-lanes.hpp"

/// The fixed-point value of a unit charge.
constexpr float kUnitCharge = 0x1p30F;
/// A small grid is replicated up to this size, or else its atomic additions would be serial.
constexpr size_t kMaxReplicatedSize = size_t{1} << 17;
constexpr size_t kMaxReplicaCount = 32;

/// The lengths of a row-major grid.
template <size_t kDims>
struct Shape {
  constexpr size_t size() const {
    size_t product = 1;
    for (const Index length : lengths) product *= length;
    return product;
  }
  /// The coordinates of the node at `offset`.
  constexpr Shape locate(Index offset) const {
    Shape node{};
    for (size_t axis = kDims; axis-- > 0; offset /= lengths[axis])
      node.lengths[axis] = offset % lengths[axis];
    return node;
  }

  Index lengths[kDims];
};

template <size_t kDims, class Lengths>
Shape<kDims> to_shape(const Lengths& lengths) {
  Shape<kDims> shape{};
  for (size_t axis = 0; axis < kDims; ++axis)
    shape.lengths[axis] = static_cast<Index>(lengths[axis]);
  return shape;
}

/// At least twice the grid's lengths. Each shape costs two FFT plans, so there are few of them.
std::vector<int> choose_padded_shape(const InterpolationGrid& grid) {
  std::vector<int> shape(grid.dims, 64);
  for (size_t axis = 0; axis < grid.dims; ++axis) {
    while (shape[axis] < 2 * static_cast<int>(grid.shape[axis])) shape[axis] *= 2;
  }
  const int max_length = *std::max_element(shape.begin(), shape.end());
  for (int& length : shape) {
    if (grid.dims == 2 && 2 * length == max_length && max_length <= 1024) length = max_length;
  }
  return shape;
}

template <size_t kDims>
void prepare_workspace(Stream& stream, const InterpolationGrid& grid, GridWorkspace& workspace) {
  const std::vector<int> lengths = choose_padded_shape(grid);
  if (lengths == workspace.shape && grid.cell_size == workspace.cell_size) return;
  const Shape<kDims> padded = to_shape<kDims>(lengths);
  Shape<kDims> frequencies = padded;
  frequencies.lengths[kDims - 1] = padded.lengths[kDims - 1] / 2 + 1;
  if (lengths != workspace.shape) {
    workspace = GridWorkspace();
    workspace.shape = lengths;
    workspace.charges =
        make_filled_buffer(stream, std::max(padded.size() >> kDims, kMaxReplicatedSize), 0ULL);
    workspace.values = Buffer<float>(stream, padded.size());
    workspace.spectrum = Buffer<Vector<2>>(stream, frequencies.size());
    workspace.kernel_spectrum = Buffer<float>(stream, frequencies.size());
  }
  workspace.cell_size = grid.cell_size;

  launch(stream, padded.size(), [=, values = workspace.values.data()] LOWDIM_DEVICE(Index offset) {
    const Shape<kDims> node = padded.locate(offset);
    float squared_distance = 0;
    for (size_t axis = 0; axis < kDims; ++axis) {
      const Index index = node.lengths[axis];
      const float distance =
          grid.cell_size * static_cast<float>(std::min(index, padded.lengths[axis] - index));
      squared_distance += distance * distance;
    }
    values[offset] = evaluate_kernel(grid, squared_distance);
  });
  stream.run_forward_fft(lengths, workspace.values.data(), workspace.spectrum.data());
  launch(stream, frequencies.size(),
         [=, spectrum = workspace.spectrum.data(),
          factors = workspace.kernel_spectrum.data()] LOWDIM_DEVICE(Index offset) {
           const Shape<kDims> frequency = frequencies.locate(offset);
           // The kernel is even, so its spectrum is real.
           float factor = spectrum[offset][0];
           for (size_t axis = 0; axis < kDims; ++axis)
             factor *= compute_spectrum_correction(frequency.lengths[axis], padded.lengths[axis]);
           factors[offset] = factor;
         });
}

/// The support of one point: runs of `kTaps` nodes along the last axis.
template <size_t kDims>
struct Stencil {
  static constexpr size_t kRunCount = kDims == 2 ? kTaps : kTaps * kTaps;

  LOWDIM_DEVICE Stencil(const InterpolationGrid& grid, Vector<kDims> position) {
    for (size_t axis = 0; axis < kDims; ++axis)
      splines[axis].compute_weights(grid, axis, position[axis]);
  }

  static constexpr size_t get_tap(size_t run, size_t axis) {
    return axis + 2 == kDims ? run % kTaps : run / kTaps;
  }

  LOWDIM_DEVICE Index get_offset(size_t run, const Shape<kDims>& shape) const {
    Index offset = 0;
    for (size_t axis = 0; axis + 1 < kDims; ++axis)
      offset = (offset + splines[axis].first + get_tap(run, axis)) * shape.lengths[axis + 1];
    return offset + splines[kDims - 1].first;
  }

  /// The product of the weights along all but the last axis, differentiated along
  /// `derivative_axis`.
  LOWDIM_DEVICE float get_weight(size_t run, size_t derivative_axis = kDims) const {
    float weight = 1;
    for (size_t axis = 0; axis + 1 < kDims; ++axis) {
      const size_t tap = get_tap(run, axis);
      weight *=
          axis == derivative_axis ? splines[axis].derivatives[tap] : splines[axis].weights[tap];
    }
    return weight;
  }

  Spline splines[kDims];
};

/// Sets `workspace.values` to the charges, padded with zeros.
template <size_t kDims>
void spread_charges(Stream& stream, const InterpolationGrid& grid,
                    const PointBuffer<kDims>& positions, GridWorkspace& workspace) {
  const Shape<kDims> padded = to_shape<kDims>(workspace.shape);
  const Shape<kDims> shape = to_shape<kDims>(grid.shape);
  const size_t size = shape.size();
  const auto replica_count =
      static_cast<Index>(std::clamp<size_t>(kMaxReplicatedSize / size, 1, kMaxReplicaCount));
  const DevicePointer<unsigned long long> charges = workspace.charges.data();
  // Adjacent threads add to the adjacent nodes of one run.
  launch(stream, kTaps * positions.size(),
         [=, positions = positions.data()] LOWDIM_DEVICE(Index index) {
           const Index point = index / kTaps;
           const Index tap = index % kTaps;
           const Stencil<kDims> stencil(grid, positions[point]);
           const float* weights = stencil.splines[kDims - 1].weights;
           const float charge = kUnitCharge * (tap == 0   ? weights[0]
                                               : tap == 1 ? weights[1]
                                               : tap == 2 ? weights[2]
                                                          : weights[3]);
           const DevicePointer<unsigned long long> replica =
               charges + (point % replica_count * size + tap);
           LOWDIM_UNROLL
           for (size_t run = 0; run < Stencil<kDims>::kRunCount; ++run)
             add_atomically(replica[stencil.get_offset(run, shape)],
                            static_cast<std::uint32_t>(charge * stencil.get_weight(run)));
         });
  launch(stream, padded.size(),
         [=, values = workspace.values.data()] LOWDIM_DEVICE(Index padded_offset) {
           const Shape<kDims> node = padded.locate(padded_offset);
           size_t offset = 0;
           bool is_inside = true;
           for (size_t axis = 0; axis < kDims; ++axis) {
             offset = offset * shape.lengths[axis] + node.lengths[axis];
             is_inside = is_inside && node.lengths[axis] < shape.lengths[axis];
           }
           const Index count = is_inside ? replica_count : 0;
           unsigned long long sum = 0;
           for (Index replica = 0; replica < count; ++replica)
             sum += charges[replica * size + offset];
           for (Index replica = 0; replica < count; ++replica) charges[replica * size + offset] = 0;
           values[padded_offset] = static_cast<float>(sum) / kUnitCharge;
         });
}

void convolve_charges(Stream& stream, GridWorkspace& workspace) {
  stream.run_forward_fft(workspace.shape, workspace.values.data(), workspace.spectrum.data());
  launch(stream, workspace.spectrum.size(),
         [spectrum = workspace.spectrum.data(),
          factors = workspace.kernel_spectrum.data()] LOWDIM_DEVICE(Index offset) {
           const Vector<2> value = spectrum[offset];
           spectrum[offset] = {value[0] * factors[offset], value[1] * factors[offset]};
         });
  stream.run_inverse_fft(workspace.shape, workspace.spectrum.data(), workspace.values.data());
}

}  // namespace

bool can_fit_grid(size_t point_count, const BoundingBox& box, size_t dims, float dof) {
  double size = 1;
  for (const int length : choose_padded_shape({box, dims, dof})) size *= length;
  return size <= get_max_padded_size(static_cast<double>(point_count));
}

template <size_t kDims>
double compute_grid_repulsion(Stream& stream, const PointBuffer<kDims>& positions,
                              const BoundingBox& box, float dof, GridWorkspace& workspace,
                              PointBuffer<kDims>& forces) {
  const InterpolationGrid grid(box, kDims, dof);
  prepare_workspace<kDims>(stream, grid, workspace);
  spread_charges(stream, grid, positions, workspace);
  convolve_charges(stream, workspace);

  Buffer<float> potentials(stream, positions.size());
  launch(stream, positions.size(),
         [grid, padded = to_shape<kDims>(workspace.shape), positions = positions.data(),
          values = workspace.values.data(), forces = forces.data(),
          potentials = potentials.data()] LOWDIM_DEVICE(Index point) {
           const Stencil<kDims> stencil(grid, positions[point]);
           Vector<kDims> force{};
           float potential = 0;
           LOWDIM_UNROLL
           for (size_t run = 0; run < Stencil<kDims>::kRunCount; ++run) {
             float sum = 0;
             float derivative = 0;
             for (size_t tap = 0; tap < kTaps; ++tap) {
               const float value = values[stencil.get_offset(run, padded) + tap];
               sum += stencil.splines[kDims - 1].weights[tap] * value;
               derivative += stencil.splines[kDims - 1].derivatives[tap] * value;
             }
             potential += stencil.get_weight(run) * sum;
             for (size_t axis = 0; axis < kDims; ++axis)
               force[axis] += stencil.get_weight(run, axis) * (axis + 1 < kDims ? sum : derivative);
           }
           for (size_t axis = 0; axis < kDims; ++axis) force[axis] *= grid.get_force_factor();
           forces[point] = force;
           potentials[point] = potential;
         });
  return grid.get_normalization(compute_sum(stream, potentials), positions.size());
}

template double compute_grid_repulsion(Stream&, const PointBuffer<2>&, const BoundingBox&, float,
                                       GridWorkspace&, PointBuffer<2>&);
template double compute_grid_repulsion(Stream&, const PointBuffer<3>&, const BoundingBox&, float,
                                       GridWorkspace&, PointBuffer<3>&);

}  // namespace lowdim::gpu
