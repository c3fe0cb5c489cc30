// Runs one stage repeatedly, so that it dominates a perf profile.
#include <chrono>
#include <cstdio>
#include <map>
#include <string>

#include "base/validation.hpp"
#include "lowdim/lowdim.hpp"
#include "manifold/repulsion/repulsion.hpp"
#include "manifold/tsne/gradient_step.hpp"
#include "manifold/tsne/validation.hpp"
#include "read_rows.hpp"

namespace lowdim {
namespace {

constexpr const char* kUsage =
    "usage: lowdim_stages STAGE FILE COLUMNS [REPEATS [DIMS [THREADS]]]\n"
    "FILE holds float32 rows, as numpy's tofile writes them. STAGE is one of:\n"
    "  pca_init, spectral_init, index, brute, vp_tree, approximate, affinities, edges, tsne;\n"
    "  attraction, exact, barnes_hut, fft (each on a converged embedding);\n"
    "  pca, kmeans, ward, average, silhouette; cosne, horo_pca (for rows inside the unit ball)";
constexpr size_t kNeighborCount = 90;

template <class Stage>
void time_stage(int repeat_count, const Stage& stage) {
  std::vector<double> times;
  for (int i = 0; i < repeat_count; ++i) {
    const auto start = std::chrono::steady_clock::now();
    stage();
    times.push_back(
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
            .count());
  }
  std::sort(times.begin(), times.end());
  std::printf("median %.3f ms, least %.3f ms (%s)\n", times[times.size() / 2], times[0],
              std::string(simd_level()).c_str());
}

void run_force_stage(const std::string& stage, const WeightedGraph& affinities,
                     const Matrix<float>& embedding, int repeat_count, ThreadPool& thread_pool) {
  const std::map<std::string, TsneMethod> methods = {{"exact", TsneMethod::exact},
                                                     {"barnes_hut", TsneMethod::barnes_hut},
                                                     {"fft", TsneMethod::fft}};
  const size_t n = embedding.rows();
  const SoaMatrix positions = to_point_order(embedding.view(), affinities.order);
  SoaMatrix forces(n, embedding.cols());
  PairedPositions paired(n, embedding.cols());
  const BoundingBox box = pack_positions(positions, Range{0, n}, paired);
  std::printf("the embedding spans %.0f\n", box.longest_side());
  if (stage == "attraction") {
    const SlicedEllGraph edges(
        affinities,
        choose_min_weight(HostGraph(affinities), kNegligibleWeightFraction, thread_pool),
        thread_pool);
    std::printf("%zu edges, with padding\n", edges.packed.size());
    time_stage(repeat_count, [&] {
      thread_pool.parallel_for(ceil_div(n, kSortWindowSize), [&](size_t window, size_t) {
        compute_attraction(edges, window, paired, forces);
      });
    });
  } else {
    require(methods.count(stage) > 0, kUsage);
    const auto repulsion = make_repulsion(methods.at(stage), TsneOptions().angle, 1);
    time_stage(repeat_count, [&] { repulsion->evaluate(positions, box, forces, thread_pool); });
  }
}

void run_stage(const std::string& stage, Points x, int repeat_count, const TsneOptions& options,
               const Context& context) {
  std::vector<std::int64_t> labels(x.rows());
  for (size_t row = 0; row < labels.size(); ++row)
    labels[row] = static_cast<std::int64_t>(row % 10);
  const auto run_linkage = [&](Linkage kind) {
    linkage(x, {kind, Metric::euclidean, {}}, context);
  };
  const std::map<std::string, std::function<void()>> public_calls = {
      {"tsne", [&] { tsne(x, options, context); }},
      {"pca", [&] { pca(x, {options.n_components}, context); }},
      {"kmeans", [&] { kmeans(x, {}, {}, context); }},
      {"ward", [&] { run_linkage(Linkage::ward); }},
      {"average", [&] { run_linkage(Linkage::average); }},
      {"silhouette",
       [&] {
         silhouette_samples(x, {labels.data(), 1, labels.size()}, Metric::euclidean, context);
       }},
      {"cosne", [&] { cosne(x, {}, context); }},
      {"horo_pca", [&] { horo_pca(x, {}, context); }}};
  if (public_calls.count(stage) > 0) return time_stage(repeat_count, public_calls.at(stage));
  const std::map<std::string, SearchAlgorithm> searches = {
      {"brute", SearchAlgorithm::brute},
      {"vp_tree", SearchAlgorithm::vp_tree},
      {"approximate", SearchAlgorithm::approximate}};
  const bool needs_embedding =
      stage == "attraction" || stage == "exact" || stage == "barnes_hut" || stage == "fft";
  const Matrix<float> embedding =
      needs_embedding ? tsne(x, options, context).embedding : Matrix<float>();
  ThreadPool thread_pool(context, 1e18);
  const AffinityOptions affinity_options{{options.perplexity}};
  const MetricInput input = validate_tsne_input(x, options.metric, affinity_options, thread_pool);
  const MetricSpace& space = *input.space();
  const auto compute_affinities = [&] {
    return compute_joint_affinities(
        compute_conditional_affinities(input, affinity_options, thread_pool), thread_pool);
  };
  require(x.rows() > kNeighborCount, "FILE must have more than ", kNeighborCount, " rows");
  if (stage == "pca_init" || stage == "spectral_init") {
    const WeightedGraph affinities = compute_affinities();
    const InitParameters parameters = resolve_tsne_init(
        stage == "pca_init" ? TsneInit::pca : TsneInit::spectral, input, options.n_components, 0);
    time_stage(repeat_count, [&] {
      initialize_embedding(input, HostGraph(affinities), parameters, thread_pool);
    });
  } else if (stage == "index") {
    time_stage(repeat_count,
               [&] { make_knn_index(space, SearchAlgorithm::automatic, thread_pool); });
  } else if (searches.count(stage) > 0) {
    const auto search =
        make_knn_index(space, {searches.at(stage), NeighborOptions().recall}, thread_pool);
    time_stage(repeat_count, [&] {
      search->search(space, kNeighborCount, [](KnnResult, size_t) {}, thread_pool);
    });
  } else if (stage == "affinities") {
    time_stage(repeat_count, compute_affinities);
  } else if (stage == "edges") {
    const WeightedGraph joint = compute_affinities();
    time_stage(repeat_count, [&] {
      SlicedEllGraph(joint,
                     choose_min_weight(HostGraph(joint), kNegligibleWeightFraction, thread_pool),
                     thread_pool);
    });
  } else {
    require(needs_embedding, kUsage);
    run_force_stage(stage, compute_affinities(), embedding, repeat_count, thread_pool);
  }
}

}  // namespace
}  // namespace lowdim

int main(int argument_count, char** arguments) try {
  lowdim::require(argument_count >= 4, lowdim::kUsage);
  const auto parse_argument = [&](int index, int default_value) {
    return index < argument_count ? std::stoi(arguments[index]) : default_value;
  };
  const lowdim::Matrix<float> rows = lowdim::read_rows(arguments[2], parse_argument(3, 0));
  lowdim::TsneOptions options;
  options.n_components = parse_argument(5, 2);
  lowdim::run_stage(arguments[1], rows.view(), std::max(1, parse_argument(4, 5)), options,
                    {parse_argument(6, -1), {}});
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
