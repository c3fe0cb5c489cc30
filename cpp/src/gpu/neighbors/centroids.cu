#include "gpu/neighbors/centroids.hpp"

#include "base/random.hpp"
#include "gpu/runtime/algorithms.hpp"
#include "gpu/runtime/launch.hpp"

namespace lowdim::gpu {
namespace {

/// Moves each centroid to the mean of its group of `rows`. That of an empty group stays.
void update_centroids(Stream& stream, SampleView samples, const Buffer<Index>& rows,
                      const Groups& groups, Centroids& centroids) {
  launch(stream, centroids.count * samples.cols,
         [samples, rows = rows.data(), items = groups.items.data(), starts = groups.starts.data(),
          scale = centroids.scale, origin = centroids.origin.data(),
          offsets = centroids.offsets.data(),
          stride = centroids.get_stride()] LOWDIM_DEVICE(Index index) {
           const Index cell = index / samples.cols;
           const Index col = index % samples.cols;
           const Index begin = starts[cell];
           const Index end = starts[cell + 1];
           double sum = 0;
           for (Index item = begin; item < end; ++item)
             sum += samples.get_value(rows[items[item]], col) * scale - origin[col];
           if (begin < end) offsets[col * stride + cell] = static_cast<float>(sum / (end - begin));
         });
}

}  // namespace

size_t choose_cell_count(size_t sample_count) {
  const auto n = static_cast<double>(sample_count);
  return static_cast<size_t>(std::max(1.0, std::min(n / 384, 2 * std::sqrt(n))));
}

Centroids train_centroids(Stream& stream, const MetricSpace& space, const DeviceSamples& samples,
                          Progress& progress) {
  constexpr size_t kSamplesPerCell = 48;
  constexpr int kIterationCount = 5;
  // Squares then cannot overflow float32, and differences 10³² times smaller do not underflow.
  constexpr int kMaxExponent = 44;
  Centroids centroids;
  centroids.count = choose_cell_count(samples.rows());
  if (space.max_abs() > 0)
    centroids.scale = std::ldexp(1.0, std::min(kMaxExponent - std::ilogb(space.max_abs()), 1000));
  centroids.origin = Buffer<double>(
      stream, compute_median_row(space.points(), centroids.scale).data(), samples.cols());
  centroids.offsets = make_filled_buffer(stream, samples.cols() * centroids.get_stride(), 0.0F);

  const Buffer<Index> seeds(stream, draw_stratified_indices(centroids.count, samples.rows()));
  const Buffer<Index> rows(
      stream, draw_stratified_indices(std::min(kSamplesPerCell * centroids.count, samples.rows()),
                                      samples.rows()));
  update_centroids(
      stream, samples.view(), seeds,
      {make_index_buffer(stream, centroids.count), make_index_buffer(stream, centroids.count + 1)},
      centroids);
  for (int iteration = 0; iteration < kIterationCount; ++iteration) {
    Buffer<Index> cells = assign_cells(stream, centroids, samples.view(), rows, progress);
    update_centroids(stream, samples.view(), rows,
                     group_by_key(stream, std::move(cells), centroids.count), centroids);
  }
  return centroids;
}

/// Sums squared differences, since a matrix product would lose the distances within a cluster that
/// is far from the origin.
CellDistances compute_cell_distances(Stream& stream, const Centroids& centroids, SampleView queries,
                                     DevicePointer<const Index> rows, size_t count) {
  const auto stride = static_cast<Index>(round_up(count, 4));
  Buffer<float> columns(stream, size_t{stride} * queries.cols);
  launch(stream, columns.size(),
         [=, scale = centroids.scale, origin = centroids.origin.data(),
          columns = columns.data()] LOWDIM_DEVICE(Index index) {
           const Index col = index / stride;
           const Index query = index % stride;
           columns[index] =
               query < count
                   ? static_cast<float>(queries.get_value(rows[query], col) * scale - origin[col])
                   : 0;
         });

  // A thread computes a tile of 4 queries and 8 centroids.
  const Index query_vector_count = stride / 4;
  const auto cell_vector_count = static_cast<Index>(centroids.get_stride() / 4);
  CellDistances result{Buffer<float>(stream, stride * centroids.get_stride()), stride};
  launch(stream, size_t{query_vector_count} * (cell_vector_count / 2),
         [=, cols = queries.cols, columns = columns.data().cast<const Vector<4>>(),
          offsets = centroids.offsets.data().cast<const Vector<4>>(),
          distances = result.values.data().cast<Vector<4>>()] LOWDIM_DEVICE(Index index) {
           const Index query_vector = index % query_vector_count;
           const Index cell_vector = index / query_vector_count * 2;
           Vector<4> sums[8] = {};
           for (Index col = 0; col < cols; ++col) {
             const Vector<4> values = columns[col * query_vector_count + query_vector];
             const Vector<4> centers[2] = {offsets[col * cell_vector_count + cell_vector],
                                           offsets[col * cell_vector_count + cell_vector + 1]};
             LOWDIM_UNROLL
             for (size_t cell = 0; cell < 8; ++cell) {
               LOWDIM_UNROLL
               for (size_t lane = 0; lane < 4; ++lane) {
                 const float difference = values[lane] - centers[cell / 4][cell % 4];
                 sums[cell][lane] += difference * difference;
               }
             }
           }
           LOWDIM_UNROLL
           for (size_t cell = 0; cell < 8; ++cell)
             distances[(size_t{cell_vector} * 4 + cell) * query_vector_count + query_vector] =
                 sums[cell];
         });
  return result;
}

Buffer<Index> assign_cells(Stream& stream, const Centroids& centroids, SampleView samples,
                           const Buffer<Index>& rows, Progress& progress) {
  const size_t batch_size =
      ceil_div(get_workspace_bytes(), sizeof(float) * (centroids.get_stride() + samples.cols));
  Buffer<Index> cells(stream, rows.size());
  for (size_t first = 0; first < rows.size(); first += batch_size) {
    const size_t count = std::min(batch_size, rows.size() - first);
    const CellDistances distances =
        compute_cell_distances(stream, centroids, samples, rows.data() + first, count);
    launch(stream, count,
           [distances = distances.view(), cell_count = static_cast<Index>(centroids.count),
            cells = cells.data() + first] LOWDIM_DEVICE(Index query) {
             Index nearest = 0;
             float min_distance = kInfinity<float>;
             for (Index cell = 0; cell < cell_count; ++cell) {
               const float distance = distances(query, cell);
               nearest = distance < min_distance ? cell : nearest;
               min_distance = std::min(min_distance, distance);
             }
             cells[query] = nearest;
           });
    stream.synchronize();
    progress.poll();
  }
  return cells;
}

}  // namespace lowdim::gpu
