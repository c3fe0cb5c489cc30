#include "gpu/neighbors/search.hpp"

namespace lowdim::gpu {
namespace {

/// An inverted file that stays on the device. Each search has a stream of its own.
class DeviceIndex final : public KnnIndex {
 public:
  DeviceIndex(const MetricSpace& space, const SearchParameters& parameters, Progress& progress)
      : KnnIndex(space),
        parameters_(parameters),
        file_(build_inverted_file(stream_, space, progress)),
        order_(file_.cells.items.download()) {
    stream_.trim_pool();
  }

  void search(const MetricSpace& queries, size_t k, const KnnResultHandler& handle_result,
              ThreadPool& thread_pool) const override;
  const std::vector<Index>& locality_order() const override { return order_; }

 private:
  SearchParameters parameters_;
  Stream stream_;
  InvertedFile file_;
  std::vector<Index> order_;
};

void DeviceIndex::search(const MetricSpace& queries, size_t k,
                         const KnnResultHandler& handle_result, ThreadPool& thread_pool) const {
  Stream stream;
  require(stream.get_device_index() == stream_.get_device_index(), "the index is on CUDA device ",
          stream_.get_device_index(), ", but the current device of this thread is ",
          stream.get_device_index());
  const Points x = queries.points();
  const double query_bytes =
      static_cast<double>(x.rows()) * (4 + get_element_size(x) * static_cast<double>(x.cols()));
  require_device_memory("the search", (is_self_query(queries) ? 0 : query_bytes) +
                                          estimate_search_bytes(space_.points(), x.rows(), k));

  Matrix<Index> indices;
  Matrix<double> reduced_distances;
  const BatchHandler forward_results = [&](const NeighborBatch& batch) {
    const size_t count = batch.query_count;
    if (indices.rows() < count) {
      indices = Matrix<Index>(count, k);
      reduced_distances = Matrix<double>(count, k);
    }
    std::vector<Index> rows(count);
    stream.download(batch.rows, count, rows.data());
    stream.download(batch.indices, count * k, indices.data());
    stream.download(batch.reduced_distances, count * k, reduced_distances.data());
    thread_pool.parallel_for_blocks(count, 256, [&](Range range, size_t worker) {
      for (size_t query = range.begin; query < range.end; ++query)
        handle_result({rows[query], k, indices.row(query), reduced_distances.row(query)}, worker);
    });
  };
  Progress& progress = thread_pool.progress();
  if (is_self_query(queries))
    return search_file(stream, file_, file_.samples, file_.cells.items, k, parameters_,
                       forward_results, progress);
  search_file(stream, file_, DeviceSamples(stream, x, progress),
              make_index_buffer(stream, x.rows()), k, parameters_, forward_results, progress);
}

}  // namespace

std::unique_ptr<KnnIndex> make_knn_index(const MetricSpace& space,
                                         const SearchParameters& parameters,
                                         ThreadPool& thread_pool) {
  require_device_memory("the index", estimate_file_bytes(space.points()) +
                                         estimate_search_bytes(space.points(), 1, 1));
  return std::make_unique<DeviceIndex>(space, parameters, thread_pool.progress());
}

}  // namespace lowdim::gpu
