// What every call on the cuda device guarantees: hard inputs, determinism, cancellation and memory.
#include <future>
#include <map>

#include "gpu/runtime/buffer.hpp"
#include "support.hpp"

namespace lowdim::tests {
namespace {

static_assert(!std::is_convertible_v<gpu::DevicePointer<float>, const float*>);
static_assert(!std::is_constructible_v<gpu::DevicePointer<float>, float*>);
static_assert(!std::is_constructible_v<gpu::DevicePointer<float>, gpu::DevicePointer<const float>>);

using Call = std::function<Samples(Points, const Context&)>;

Call make_tsne_call(TsneMethod method, std::int64_t dims, std::optional<std::int64_t> max_iter) {
  auto options = make_options<TsneOptions>(Device::cuda);
  options.method = method;
  options.n_components = dims;
  options.max_iter = max_iter;
  return [options](Points x, const Context& context) {
    return to_samples(tsne(x, options, context).embedding);
  };
}

std::map<std::string, Call> get_embedding_calls(std::optional<std::int64_t> max_iter = {}) {
  auto options = make_options<UmapOptions>(Device::cuda);
  options.n_epochs = max_iter;
  return {{"tsne", make_tsne_call(TsneMethod::automatic, 2, max_iter)},
          {"barnes_hut", make_tsne_call(TsneMethod::barnes_hut, 3, max_iter)},
          {"fft", make_tsne_call(TsneMethod::fft, 2, max_iter)},
          {"umap", [options](Points x, const Context& context) {
             return to_samples(umap(x, options, context).embedding);
           }}};
}

std::map<std::string, Call> get_all_calls(std::optional<std::int64_t> max_iter) {
  auto calls = get_embedding_calls(max_iter);
  calls["neighbors"] = [](Points x, const Context& context) {
    const NeighborIndex index(
        x, {Metric::euclidean, SearchAlgorithm::approximate, 0.9, Device::cuda}, context);
    return Samples{flatten(index.kneighbors(1, {}, context).distances), 1};
  };
  return calls;
}

TEST_CASE("the cuda device refuses other combinations by name") {
  const auto x = make_blobs();
  auto tsne_options = make_options<TsneOptions>(Device::cuda);
  auto umap_options = make_options<UmapOptions>(Device::cuda);
  const std::int32_t columns[] = {0, 1};
  const std::int64_t starts[] = {0, 1, 2};
  const SparseRows sparse{MatrixView<double>{x.values.data(), 2, 1}, columns, starts, 2, 2};
  CHECK_THROWS_WITH_AS(tsne(sparse, tsne_options), Contains("X must be dense"), InputError);
  CHECK_THROWS_WITH_AS(umap(sparse, umap_options), Contains("X must be dense"), InputError);
  CHECK_THROWS_WITH_AS(NeighborIndex(x.points(), {Metric::manhattan, {}, 1, Device::cuda}),
                       Contains("got manhattan"), InputError);
  tsne_options.n_components = 1;
  CHECK_THROWS_WITH_AS(tsne(x.points(), tsne_options), Contains("n_components"), InputError);
  umap_options.densmap = true;
  CHECK_THROWS_WITH_AS(umap(x.points(), umap_options), Contains("densmap"), InputError);
}

TEST_CASE("the cuda device reports NaN, and accepts constant input and few samples") {
  auto invalid = make_blobs();
  invalid.at(57, 2) = std::nan("");
  for (const auto& entry : get_all_calls(50)) {
    INFO(entry.first);
    CHECK_THROWS_WITH_AS(entry.second(invalid.view(), {}), Contains("row 57, column 2"),
                         InputError);
    CHECK_THROWS_AS(entry.second(MatrixView<double>{invalid.values.data(), 0, 6}, {}), InputError);
    for (const Samples& x : {Samples{Doubles(160, 2.5), 4}, Samples{Doubles(160), 4},
                             make_blobs(2, 1), make_blobs(3), make_blobs(12, 1), make_blobs(31)}) {
      const Doubles result = entry.second(x.view(), {}).values;
      CHECK(std::all_of(result.begin(), result.end(),
                        [](double value) { return std::isfinite(value); }));
    }
  }
}

TEST_CASE(
    "embeddings on the cuda device separate groups of duplicates, and blobs beside an outlier") {
  const Samples duplicates = repeat_samples(make_blobs(7), 300);
  auto with_outlier = make_blobs(300);
  with_outlier.at(0, 0) = 1e7;
  for (const auto& entry : get_embedding_calls()) {
    INFO(entry.first);
    CHECK(compute_label_purity(entry.second(duplicates.view(), {}).view(), 7) > 0.99);
    CHECK(compute_label_purity(entry.second(with_outlier.view(), {}).view()) > 0.98);
  }
}

TEST_CASE(
    "a seed gives equal bits on the cuda device, at any thread count and in concurrent calls") {
  const auto x = make_blobs<float>(4200, 10);
  for (const auto& entry : get_all_calls(8)) {
    INFO(entry.first);
    const auto run = [&](int thread_count) {
      return entry.second(x.view(), {thread_count, {}}).values;
    };
    const Doubles expected = run(1);
    auto concurrent = std::async(std::launch::async, run, 3);
    CHECK(run(2) == expected);
    CHECK(concurrent.get() == expected);
  }
}

TEST_CASE("the progress callback cancels a fit on the cuda device") {
  const auto x = make_blobs(300);
  for (const auto& entry : get_embedding_calls(100'000'000)) {
    INFO(entry.first);
    const Context context{
        -1, [](std::string_view stage, double done) { return stage != "optimizing" || done == 0; }};
    CHECK_THROWS_AS(entry.second(x.view(), context), Cancelled);
  }
}

TEST_CASE("a job is refused with the device memory that it needs, and then runs in that much") {
  const auto x = make_blobs<float>(6000, 40);
  gpu::Stream outer_stream;
  const gpu::Buffer<std::byte> bulk(outer_stream, gpu::get_free_memory() - (size_t{3} << 28));
  for (const auto& entry : get_all_calls(2)) {
    INFO(entry.first);
    std::vector<std::string> messages;
    // A search checks its memory after the index has taken some.
    for (size_t free_bytes = 0;;) {
      gpu::Stream stream;
      REQUIRE(free_bytes < gpu::get_free_memory());
      const gpu::Buffer<std::byte> occupied(stream, gpu::get_free_memory() - free_bytes);
      try {
        entry.second(x.view(), {});
        break;
      } catch (const InputError& error) {
        const std::string& message = messages.emplace_back(error.what());
        REQUIRE(messages.size() < 40);
        REQUIRE(message.find(" MB of GPU memory") != std::string::npos);
        const size_t required_bytes =
            (std::stoul(message.substr(message.find("needs ") + 6)) + 1) * 1'000'000;
        free_bytes = std::max(required_bytes, free_bytes + 4'000'000);
      }
    }
    CHECK(!messages.empty());
  }
}

}  // namespace
}  // namespace lowdim::tests
