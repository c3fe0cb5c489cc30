#include "manifold/tsne/validation.hpp"

#include "base/validation.hpp"
#include "manifold/common/sliced_ell_graph.hpp"

namespace lowdim {
namespace {

void check_memory(const Table& x, Metric metric, const AffinityOptions& options,
                  size_t candidate_count) {
  // Peak memory: the affinity graph and its sliced ELLPACK copy. A GPU checks its own memory.
  constexpr double kBytesPerNeighbor = 24;
  const auto k = static_cast<double>(
      options.device == Device::cpu ? choose_neighbor_count(options, candidate_count) : 0);
  require_memory(options.is_dense ? "method exact" : "t-SNE at this perplexity",
                 kBytesPerNeighbor * k * static_cast<double>(get_row_count(x)) +
                     estimate_index_bytes(x, metric));
}

}  // namespace

void validate_shared_tsne_options(double early_exaggeration, std::optional<std::int64_t> max_iter,
                                  double angle) {
  require(early_exaggeration >= 1 && early_exaggeration <= 1e6, Parameter("early_exaggeration"),
          " must be from 1 to 1e6, got ", early_exaggeration);
  require_positive("max_iter", static_cast<double>(max_iter.value_or(1)));
  require(angle >= 0 && angle <= 1, Parameter("angle"), " must be from 0 to 1, got ", angle);
}

MetricInput validate_tsne_input(const Table& x, Metric metric, const AffinityOptions& options,
                                ThreadPool& thread_pool) {
  for (const double perplexity : options.perplexities) require_positive("perplexity", perplexity);
  validate_device(options.device, x, metric);
  const size_t n = get_row_count(x);
  // Dense input is checked before `MetricInput` copies it. A sparse graph must be validated first.
  if (std::holds_alternative<Points>(x) && n > 0) check_memory(x, metric, options, n - 1);
  MetricInput input(x, metric, thread_pool);
  if (metric == Metric::precomputed)
    check_precomputed_distances(input, /*is_self_query=*/true, thread_pool);
  require(n > 1, "t-SNE needs at least 2 samples, got 1 sample");
  require(n <= EdgeCodec::kMaxPoints, "t-SNE supports at most ", EdgeCodec::kMaxPoints,
          " samples, got ", n);
  if (input.is_sparse()) check_memory(x, metric, options, input.get_known_distance_count());
  return input;
}

void validate_tsne_init(const std::variant<TsneInit, Points>& init, const MetricInput& input,
                        size_t dims, ThreadPool& thread_pool) {
  if (const Points* given = std::get_if<Points>(&init))
    return validate_embedding("init", *given, input.size(), dims, thread_pool);
  require(!input.is_sparse() || std::get<TsneInit>(init) != TsneInit::pca, Parameter("init"),
          " must not be pca for sparse X: use spectral, which is its default");
}

InitParameters resolve_tsne_init(TsneInit init, const MetricInput& input, size_t dims,
                                 std::uint64_t seed) {
  constexpr double kDeviation = 0.01;
  const InitMethod method = init == TsneInit::random                          ? InitMethod::random
                            : init == TsneInit::spectral || input.is_sparse() ? InitMethod::spectral
                                                                              : InitMethod::pca;
  return {method, dims, kDeviation, seed};
}

}  // namespace lowdim
