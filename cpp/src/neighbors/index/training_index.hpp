#pragma once

#include "neighbors/index/knn_searcher.hpp"

namespace lowdim {

/// A searcher that shares the ownership of its input, so that it can outlive a fit.
struct TrainingIndex::State {
  State(std::shared_ptr<const MetricInput> samples, const SearchParameters& parameters,
        ThreadPool& thread_pool)
      : input(std::move(samples)),
        searcher(*input, parameters, Duplicates::collapse, thread_pool) {}

  std::shared_ptr<const MetricInput> input;
  KnnSearcher searcher;
};

}  // namespace lowdim
