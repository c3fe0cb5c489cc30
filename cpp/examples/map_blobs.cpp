// Maps five Gaussian blobs, and fails unless the map keeps them apart.
#include <cstdio>
#include <lowdim/lowdim.hpp>
#include <random>
#include <string>
#include <vector>

int main() try {
  constexpr std::size_t kRows = 6000;
  constexpr std::size_t kCols = 20;
  constexpr std::size_t kBlobs = 5;
  std::mt19937 generator;
  std::normal_distribution<float> noise;
  std::vector<float> values(kRows * kCols);
  for (float& value : values) value = noise(generator);
  for (std::size_t row = 0; row < kRows; ++row) values[row * kCols + row % kBlobs] += 10;

  lowdim::TsneOptions options;
  options.perplexity = 20;
  const lowdim::TsneResult map =
      lowdim::tsne(lowdim::MatrixView<float>{values.data(), kRows, kCols}, options);

  const lowdim::Neighbors nearest = lowdim::NeighborIndex(map.embedding.view()).kneighbors(1);
  std::size_t strays = 0;
  for (std::size_t row = 0; row < kRows; ++row) {
    if (nearest.indices[row] % kBlobs != row % kBlobs) ++strays;
  }
  std::printf("KL divergence %.3f; %zu of %zu points lie beside another blob (%s)\n",
              map.kl_divergence, strays, kRows, std::string(lowdim::simd_level()).c_str());
  return strays == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
