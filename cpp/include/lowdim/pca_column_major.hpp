// PCA of a column-major matrix X, which is read in place. Each row of `columns` is a feature of X.
// It is meant for tall input: with thousands of features, a row-major copy is faster.
#pragma once

#include "lowdim/pca.hpp"

namespace lowdim {

PcaResult pca_column_major(Points columns, const PcaOptions& options = {},
                           const Context& context = {});
Values pca_transform_column_major(Points columns, const Projection& projection,
                                  const Context& context = {});

}  // namespace lowdim
