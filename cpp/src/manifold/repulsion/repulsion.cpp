#include "manifold/repulsion/repulsion.hpp"

#include "manifold/repulsion/fft_grid.hpp"

namespace lowdim {
namespace {

/// Barnes-Hut replaces a grid larger than this, so that a few outliers cannot exhaust memory.
constexpr double kMaxGridCells = 1 << 22;
/// The grid's error in a point's self-interaction is about 1%. If Z per point is below this value,
/// that error is comparable to the other terms, so such a sparse embedding also uses Barnes-Hut.
constexpr double kMinGridDensity = 3;

/// On one AVX-512 core, for 1, 2 and 3 dimensions.
constexpr RepulsionCosts kCpuCosts[] = {
    {0.033, 34, 4, 50, 0, 1e4}, {0.04, 85, 6, 8.5, 0, 1e4}, {0.058, 150, 20, 20, 0, 1e4}};

class AdaptiveRepulsion final : public Repulsion {
 public:
  AdaptiveRepulsion(TsneMethod method, double angle, float dof)
      : selector_(method, dof), angle_(angle), dof_(dof) {}

  double evaluate(const SoaMatrix& positions, const BoundingBox& box, SoaMatrix& forces,
                  ThreadPool& thread_pool) override {
    const size_t n = positions.size();
    const size_t dims = positions.dims();
    return selector_.evaluate(n, dims, box, kCpuCosts[dims - 1], [&](TsneMethod method) {
      if (method != current_method_) {
        current_method_ = method;
        current_ = method == TsneMethod::exact ? make_exact_repulsion(dof_)
                   : method == TsneMethod::fft ? make_fft_repulsion(dims, dof_)
                                               : make_tree_repulsion(n, dims, angle_, dof_);
      }
      return current_->evaluate(positions, box, forces, thread_pool);
    });
  }

 private:
  RepulsionSelector selector_;
  double angle_;
  float dof_;
  TsneMethod current_method_ = TsneMethod::automatic;
  std::unique_ptr<Repulsion> current_;
};

}  // namespace

double RepulsionSelector::evaluate(size_t point_count, size_t dims, const BoundingBox& box,
                                   const RepulsionCosts& costs,
                                   const std::function<double(TsneMethod)>& evaluate_method) {
  const auto n = static_cast<double>(point_count);
  const TsneMethod method = choose_method(n, estimate_grid_cell_count(box, dims, dof_), costs);
  const double z = evaluate_method(method);
  is_sparse_ = z < kMinGridDensity * n;
  if (is_sparse_ && method == TsneMethod::fft)
    return evaluate(point_count, dims, box, costs, evaluate_method);
  // Z is computed as a sum minus the n self-interactions, which limits it to this resolution.
  return std::max(z, 1e-7 * n);
}

TsneMethod RepulsionSelector::choose_method(double n, double cell_count,
                                            const RepulsionCosts& costs) const {
  const bool grid_fits = !is_sparse_ && cell_count <= std::max(kMaxGridCells, 4 * n);
  if (method_ == TsneMethod::fft && !grid_fits) return TsneMethod::barnes_hut;
  if (method_ != TsneMethod::automatic) return method_;

  const double exact_cost = costs.exact_per_pair * n * n;
  const double tree_cost = costs.tree_overhead + costs.tree_per_point * n;
  const double grid_cost =
      costs.grid_overhead + costs.grid_per_point * n + costs.grid_per_cell * cell_count;
  if (grid_fits && grid_cost < std::min(exact_cost, tree_cost)) return TsneMethod::fft;
  return exact_cost < tree_cost ? TsneMethod::exact : TsneMethod::barnes_hut;
}

std::unique_ptr<Repulsion> make_repulsion(TsneMethod method, double angle, float dof) {
  return std::make_unique<AdaptiveRepulsion>(method, angle, dof);
}

}  // namespace lowdim
