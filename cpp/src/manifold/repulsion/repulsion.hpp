#pragma once

#include <memory>

#include "base/thread_pool.hpp"
#include "lowdim/tsne.hpp"
#include "manifold/common/soa_matrix.hpp"
#include "simd/dispatch.hpp"

namespace lowdim {

/// With w = 1 / (1 + d²) and q = w^dof: sums q w (y_i - y_j) over j for each point i, and q over
/// all pairs.
class Repulsion {
 public:
  virtual ~Repulsion() = default;
  /// Fills `forces` and returns Z, the sum of q over ordered pairs of distinct points.
  virtual double evaluate(const SoaMatrix& positions, const BoundingBox& box, SoaMatrix& forces,
                          ThreadPool& thread_pool) = 0;
};

extern const Kernel<std::unique_ptr<Repulsion>(float dof)> make_exact_repulsion;

extern const Kernel<std::unique_ptr<Repulsion>(size_t count, size_t dims, double angle, float dof)>
    make_tree_repulsion;

/// The nanoseconds of one evaluation by each method, on one device in one dimension.
struct RepulsionCosts {
  double exact_per_pair;
  double tree_per_point;
  double grid_per_point;
  double grid_per_cell;
  double tree_overhead;
  double grid_overhead;
};

/// Chooses the method for each iteration of one embedding.
class RepulsionSelector {
 public:
  RepulsionSelector(TsneMethod method, float dof) : method_(method), dof_(dof) {}

  /// Returns Z, from the last of one or two calls to `evaluate_method`.
  double evaluate(size_t point_count, size_t dims, const BoundingBox& box,
                  const RepulsionCosts& costs,
                  const std::function<double(TsneMethod)>& evaluate_method);

 private:
  TsneMethod choose_method(double n, double cell_count, const RepulsionCosts& costs) const;

  TsneMethod method_;
  float dof_;
  bool is_sparse_ = false;
};

/// Uses `method`. With `automatic`, uses the fastest one for the embedding's size and extent.
std::unique_ptr<Repulsion> make_repulsion(TsneMethod method, double angle, float dof);

}  // namespace lowdim
