// The GPU's entry points in a build without CUDA.
#include "base/validation.hpp"
#include "manifold/tsne/affinities.hpp"
#include "manifold/tsne/tsne_backend.hpp"
#include "manifold/umap/fuzzy_graph.hpp"
#include "manifold/umap/umap_backend.hpp"

namespace lowdim {
namespace {

[[noreturn]] void throw_unavailable() {
  throw_input_error(Parameter("device"),
                    " is cuda, but lowdim was built without CUDA. Install it from source with: "
                    "pip install . -Ccmake.define.LOWDIM_CUDA=ON");
}

}  // namespace

std::string get_cuda_device_name() {
  throw_unavailable();
}

namespace gpu {

std::unique_ptr<KnnIndex> make_knn_index(const MetricSpace&, const SearchParameters&, ThreadPool&) {
  throw_unavailable();
}

EmbeddingGraph compute_affinities(const MetricInput&, const AffinityOptions&, ThreadPool&) {
  throw_unavailable();
}

EmbeddingGraph build_fuzzy_graph(const MetricInput&, const MembershipOptions&,
                                 const SearchParameters&, const UmapOptions&, ThreadPool&) {
  throw_unavailable();
}

std::unique_ptr<ResidentGraph> upload_graph(const WeightedGraph&, const UmapOptions&) {
  throw_unavailable();
}

std::unique_ptr<TsneBackend> make_tsne_backend(const ResidentGraph&, float, const SoaMatrix&,
                                               const TsneOptions&) {
  throw_unavailable();
}

std::unique_ptr<UmapBackend> make_umap_backend(const ResidentGraph&, const SoaMatrix&) {
  throw_unavailable();
}

}  // namespace gpu
}  // namespace lowdim
