#pragma once

#include <cstddef>
#include <optional>

#include "lowdim/table.hpp"

namespace lowdim {

/// The boundary between a method's driver and its backend. An engine owns an embedding, the graph
/// that it is fitted to, and the schedule of its parameters.
class Engine {
 public:
  virtual ~Engine() = default;

  /// Runs the iteration with this index. Returns the gradient norm, if the method measures it.
  virtual std::optional<double> run_iteration(std::size_t iteration) = 0;
  /// One row for each sample, in input order.
  virtual Values get_embedding() const = 0;
};

/// An engine that can evaluate its loss, which a method with a sampled gradient cannot.
class EngineWithLoss : public Engine {
 public:
  virtual double compute_loss() = 0;
};

}  // namespace lowdim
