#pragma once

#include "lowdim/horo_pca.hpp"
#include "poincare/ball.hpp"

namespace lowdim {

/// Finds unordered orthonormal components that maximize the mean squared distance between the
/// projected samples. `mean` is translated to the origin first.
Matrix<double> search_components(const PoincarePoints& x, PoincarePoint mean,
                                 const HoroPcaOptions& options, ThreadPool& thread_pool);

}  // namespace lowdim
