#pragma once

#include <optional>

#include "distance/metric_space.hpp"
#include "matrix/owned_points.hpp"

namespace lowdim {

/// The metric space of some samples, whose reduced distances equal those of `full_space`.
class SampleSubset {
 public:
  /// `rows` are strictly increasing. The samples are copied, unless they are all of them.
  SampleSubset(const MetricSpace& full_space, const std::vector<Index>& rows,
               ThreadPool& thread_pool)
      : space_(rows.size() < full_space.points().rows()
                   ? copy_.emplace(full_space.points(), rows, thread_pool).points()
                   : full_space.points(),
               full_space.max_abs(), full_space.get_points_metric(), thread_pool) {}

  const MetricSpace& space() const { return space_; }

 private:
  std::optional<OwnedPoints> copy_;
  MetricSpace space_;
};

}  // namespace lowdim
