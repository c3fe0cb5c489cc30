// Runs the tests of the cuda device, and then times it beside the CPU engine.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest.h>

#include <chrono>
#include <cstdio>
#include <map>

#include "base/random.hpp"
#include "base/system_resources.hpp"
#include "lowdim/lowdim.hpp"
#include "read_rows.hpp"

namespace lowdim {
namespace {

constexpr const char* kUsage =
    "usage: lowdim_gpu [test [DOCTEST_OPTION...] | bench [--no-cpu] [DATA...]]\n"
    "With no argument, both run. DATA is a count of synthetic samples, or a file of float32 rows\n"
    "with 50 columns. The default is 70000 1000000.";
constexpr size_t kColumnCount = 50;
constexpr size_t kRecallNeighborCount = 15;
constexpr int kThreadCounts[] = {1, 2, 4, 8, 16};

/// Like the principal components of cells: 30 clusters of unequal size, each a noisy, curved
/// manifold of 10 dimensions.
Matrix<float> make_samples(size_t count) {
  constexpr size_t kClusterCount = 30;
  constexpr size_t kLatentCount = 10;
  Matrix<double> coefficients(kClusterCount * kColumnCount, kLatentCount + 1);
  Random parameters(0, 0);
  for (size_t i = 0; i < coefficients.size(); ++i) coefficients[i] = parameters.normal();
  Matrix<float> samples(count, kColumnCount);
#pragma omp parallel for
  for (size_t row = 0; row < count; ++row) {
    Random random(1, row);
    const auto cluster = static_cast<size_t>(kClusterCount * std::pow(random.uniform(), 2));
    double latent[kLatentCount];
    for (double& value : latent) value = random.normal() / std::sqrt(kLatentCount);
    for (size_t col = 0; col < kColumnCount; ++col) {
      const double* weights = coefficients.row(cluster * kColumnCount + col);
      const double signal =
          weights[kLatentCount] +
          std::sin(std::inner_product(latent, latent + kLatentCount, weights, 0.0));
      samples.row(row)[col] = static_cast<float>(
          signal / std::sqrt(1 + 0.2 * static_cast<double>(col)) + 0.1 * random.normal());
    }
  }
  return samples;
}

/// The exact neighbors of a subsample, from the CPU, which are the reference for recall.
class RecallEvaluator {
 public:
  explicit RecallEvaluator(Points x)
      : rows_(draw_stratified_indices(std::min<size_t>(x.rows(), 5000), x.rows())),
        expected_(search(x)) {}

  /// `get_neighbors(i, row)` points to the neighbors of `row`, which is number i of the subsample.
  template <class GetNeighbors>
  double compute_recall(const GetNeighbors& get_neighbors) const {
    double hit_count = 0;
    for (size_t i = 0; i < rows_.size(); ++i) {
      const std::int64_t* found = get_neighbors(i, rows_[i]);
      for (size_t rank = 1; rank <= kRecallNeighborCount; ++rank)
        hit_count += static_cast<double>(
            std::count(found, found + kRecallNeighborCount, expected_.row(i)[rank]));
    }
    return hit_count / static_cast<double>(rows_.size() * kRecallNeighborCount);
  }

  double compute_embedding_recall(Points embedding) const {
    const Matrix<std::int64_t> found = search(embedding);
    return compute_recall([&](size_t i, size_t) { return found.row(i) + 1; });
  }

 private:
  /// Each row starts with the query itself.
  Matrix<std::int64_t> search(Points x) const {
    Matrix<double> queries(rows_.size(), x.cols());
    x.visit([&](auto view) {
      for (size_t i = 0; i < rows_.size(); ++i)
        std::copy_n(view.row(rows_[i]), view.cols, queries.row(i));
    });
    return NeighborIndex(x).kneighbors(kRecallNeighborCount + 1, Points(queries.view())).indices;
  }

  std::vector<Index> rows_;
  Matrix<std::int64_t> expected_;
};

struct Measurement {
  double seconds;
  double recall;
  std::optional<double> kl_divergence{};
  /// Equal for equal results.
  size_t hash = 0;
};

template <class T>
size_t hash_matrix(const Matrix<T>& matrix) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(matrix.data()), matrix.size() * sizeof(T)});
}

enum class Job { tsne, tsne_3d, umap, neighbors };
constexpr const char* kJobNames[] = {"t-SNE", "t-SNE, 3-D", "UMAP", "approximate kNN"};

/// Times one public call, from host memory to host memory.
Measurement measure_job(Job job, Points x, Device device, int thread_count,
                        const RecallEvaluator& evaluator) {
  const Context context{thread_count, {}};
  const auto start = std::chrono::steady_clock::now();
  const auto get_seconds = [&] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  if (job == Job::neighbors) {
    const Neighbors found =
        NeighborIndex(x, {Metric::euclidean, SearchAlgorithm::approximate, 0.95, device}, context)
            .kneighbors(kRecallNeighborCount, {}, context);
    return {get_seconds(),
            evaluator.compute_recall([&](size_t, size_t row) { return found.indices.row(row); }),
            {},
            hash_matrix(found.indices)};
  }
  if (job == Job::umap) {
    UmapOptions options;
    options.device = device;
    const UmapResult result = umap(x, options, context);
    return {get_seconds(),
            evaluator.compute_embedding_recall(result.embedding.view()),
            {},
            hash_matrix(result.embedding)};
  }
  TsneOptions options;
  options.n_components = job == Job::tsne ? 2 : 3;
  options.device = device;
  const TsneResult result = tsne(x, options, context);
  return {get_seconds(), evaluator.compute_embedding_recall(result.embedding.view()),
          result.kl_divergence, hash_matrix(result.embedding)};
}

/// Prints one row of the table. Returns whether the GPU's runs gave equal bits.
bool print_row(const std::string& name, Job job, Points x, bool times_cpu,
               const RecallEvaluator& evaluator) {
  const Measurement first = measure_job(job, x, Device::cuda, -1, evaluator);
  std::vector<double> times(3);
  bool is_deterministic = true;
  for (double& seconds : times) {
    const Measurement repeated = measure_job(job, x, Device::cuda, -1, evaluator);
    seconds = repeated.seconds;
    is_deterministic = is_deterministic && repeated.hash == first.hash;
  }
  std::sort(times.begin(), times.end());
  std::printf("| %s | %s | %.3f | %.3f |", kJobNames[static_cast<size_t>(job)], name.c_str(),
              first.seconds, times[1]);

  std::optional<Measurement> cpu;
  for (const int thread_count : kThreadCounts) {
    // The limit keeps the whole program under five minutes.
    const bool is_too_slow = x.rows() > 200'000 && job == Job::tsne_3d && thread_count < 16;
    if (!times_cpu || is_too_slow || thread_count > get_cpu_resources().default_thread_count) {
      std::printf(" |");
      continue;
    }
    cpu = measure_job(job, x, Device::cpu, thread_count, evaluator);
    std::printf(" %.3f |", cpu->seconds);
  }
  std::printf(" %.3f", first.recall);
  if (cpu) std::printf(", %.3f", cpu->recall);
  std::printf(" |");
  if (first.kl_divergence) std::printf(" %.3f", *first.kl_divergence);
  if (cpu && cpu->kl_divergence) std::printf(", %.3f", *cpu->kl_divergence);
  std::printf(" | %s |\n", is_deterministic ? "yes" : "NO");
  std::fflush(stdout);
  return is_deterministic;
}

bool run_benchmark(std::vector<std::string> arguments) {
  const bool times_cpu = arguments.empty() || arguments[0] != "--no-cpu";
  if (!times_cpu) arguments.erase(arguments.begin());
  if (arguments.empty()) arguments = {"70000", "1000000"};
  std::printf("\n%s, and %d CPU cores with %s. Times are in seconds.\n\n",
              get_cuda_device_name().c_str(), get_cpu_resources().default_thread_count,
              std::string(simd_level()).c_str());
  std::printf(
      "| Job | Data | GPU, first run | GPU, median | CPU, 1 thread | 2 | 4 | 8 | 16 | Recall: GPU, "
      "CPU | KL: GPU, CPU | Equal bits |\n"
      "|---|---|---|---|---|---|---|---|---|---|---|---|\n");
  bool is_deterministic = true;
  for (const std::string& name : arguments) {
    const bool is_count = name.find_first_not_of("0123456789") == std::string::npos;
    const Matrix<float> x =
        is_count ? make_samples(std::stoul(name)) : read_rows(name, kColumnCount);
    const RecallEvaluator evaluator(x.view());
    for (const Job job : {Job::tsne, Job::tsne_3d, Job::umap, Job::neighbors})
      is_deterministic = print_row(name, job, x.view(), times_cpu, evaluator) && is_deterministic;
  }
  return is_deterministic;
}

}  // namespace
}  // namespace lowdim

int main(int argument_count, char** arguments) try {
  const std::string command = argument_count > 1 ? arguments[1] : "";
  lowdim::require(command.empty() || command == "test" || command == "bench", lowdim::kUsage);
  lowdim::get_cuda_device_name();
  if (command == "bench")
    return lowdim::run_benchmark({arguments + 2, arguments + argument_count}) ? 0 : 1;
  const int status = doctest::Context(argument_count, arguments).run();
  return status != 0 || command == "test" ? status : lowdim::run_benchmark({}) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
