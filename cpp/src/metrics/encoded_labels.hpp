#pragma once

#include <unordered_map>
#include <vector>

#include "base/validation.hpp"

namespace lowdim {

/// Labels encoded as 0, 1, ... in order of first occurrence, and the sample count of each.
struct EncodedLabels {
  EncodedLabels(const std::int64_t* labels, size_t sample_count) : codes(sample_count) {
    std::unordered_map<std::int64_t, Index> code_of;
    for (size_t row = 0; row < sample_count; ++row) {
      const auto [entry, inserted] = code_of.try_emplace(labels[row], count());
      if (inserted) sizes.push_back(0);
      ++sizes[codes[row] = entry->second];
    }
  }

  size_t count() const { return sizes.size(); }

  /// Checks that there are `sample_count` labels, with 2 to `sample_count` - 1 distinct values.
  void require_clustering(size_t sample_count) const {
    require(codes.size() == sample_count, Parameter("labels"), " has ", codes.size(),
            " values for ", sample_count, " samples");
    require(count() >= 2 && count() < sample_count, Parameter("labels"),
            " must have from 2 to n_samples - 1 = ", sample_count - 1, " distinct values, got ",
            count());
  }

  std::vector<Index> codes;
  std::vector<std::int64_t> sizes;
};

}  // namespace lowdim
