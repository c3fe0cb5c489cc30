#include "gpu/neighbors/inverted_file.hpp"

#include "gpu/neighbors/residuals.hpp"

namespace lowdim::gpu {
namespace {

void split_cells(Stream& stream, InvertedFile& file) {
  const std::vector<Index> starts = file.cells.starts.download();
  std::vector<Block> blocks;
  std::vector<Index> block_starts = {0};
  for (Index cell = 0; cell < file.centroids.count; ++cell) {
    for (Index first = starts[cell]; first < starts[cell + 1]; first += kBlockSize)
      blocks.push_back({cell, first, std::min(kBlockSize, starts[cell + 1] - first)});
    block_starts.push_back(blocks.size());
  }
  file.blocks = Buffer<Block>(stream, blocks);
  file.block_starts = Buffer<Index>(stream, block_starts);
}

void compute_residuals(Stream& stream, InvertedFile& file) {
  const SampleView samples = file.samples.view();
  const size_t n = file.samples.rows();
  const Centroids& centroids = file.centroids;
  file.centers = Buffer<double>(stream, centroids.count * samples.cols);
  const DevicePointer<double> centers = file.centers.data();
  launch(stream, file.centers.size(),
         [=, origin = centroids.origin.data(), offsets = centroids.offsets.data(),
          stride = centroids.get_stride()] LOWDIM_DEVICE(Index index) {
           const Index col = index % samples.cols;
           centers[index] = origin[col] + offsets[col * stride + index / samples.cols];
         });

  const Index vector_count = get_vector_count(samples.cols);
  file.residuals = Buffer<Vector<4>>(stream, (n + kBlockSize) * vector_count);
  const DevicePointer<Vector<4>> residuals = file.residuals.data();
  launch(stream, file.residuals.size(),
         [=, scale = centroids.scale, order = file.cells.items.data(),
          cells = file.sample_cells.data()] LOWDIM_DEVICE(Index index) {
           const Index position = index / vector_count;
           residuals[index] =
               position < n
                   ? compute_residual(samples, order[position], 4 * (index % vector_count), scale,
                                      centers + size_t{cells[order[position]]} * samples.cols)
                   : Vector<4>{};
         });
  file.squared_norms = Buffer<float>(stream, n + kBlockSize);
  launch(stream, file.squared_norms.size(),
         [=, norms = file.squared_norms.data()] LOWDIM_DEVICE(Index position) {
           norms[position] =
               compute_squared_norm(residuals + size_t{position} * vector_count, vector_count);
         });
}

void compute_radii(Stream& stream, InvertedFile& file) {
  file.radii = Buffer<float>(stream, file.centroids.count);
  launch(stream, file.radii.size(),
         [model = ErrorModel(file.samples.cols()), cols = file.samples.cols(),
          starts = file.cells.starts.data(), norms = file.squared_norms.data(),
          centers = file.centers.data(), origin = file.centroids.origin.data(),
          radii = file.radii.data()] LOWDIM_DEVICE(Index cell) {
           float max_norm = 0;
           for (Index position = starts[cell]; position < starts[cell + 1]; ++position)
             max_norm = std::max(max_norm, norms[position]);
           // Covers the rounding of the center, and of a query's offset from the origin.
           double rounding_error = 0;
           for (size_t col = 0; col < cols; ++col) {
             const double center = centers[cell * cols + col];
             rounding_error +=
                 0x1p-23 * std::abs(center - origin[col]) + 0x1p-52 * std::abs(center);
           }
           radii[cell] = model.get_max_norm(max_norm) + static_cast<float>(rounding_error);
         });
}

}  // namespace

InvertedFile build_inverted_file(Stream& stream, const MetricSpace& space, Progress& progress) {
  InvertedFile file{DeviceSamples(stream, space.points(), progress), space.scale(), {}};
  const size_t n = file.samples.rows();
  file.centroids = train_centroids(stream, space, file.samples, progress);
  file.sample_cells = assign_cells(stream, file.centroids, file.samples.view(),
                                   make_index_buffer(stream, n), progress);
  file.cells = group_by_key(stream, copy_buffer(stream, file.sample_cells), file.centroids.count);
  split_cells(stream, file);
  compute_residuals(stream, file);
  compute_radii(stream, file);
  return file;
}

double estimate_file_bytes(Points samples) {
  const auto cols = static_cast<double>(round_up(samples.cols(), 8));
  return static_cast<double>(samples.rows() + kBlockSize) *
             (28 + (get_element_size(samples) + 4) * cols) +
         static_cast<double>(choose_cell_count(samples.rows()) + 8) * 12 * cols;
}

}  // namespace lowdim::gpu
