#pragma once

#include "lowdim/context.hpp"
#include "lowdim/kmeans.hpp"
#include "lowdim/linkage.hpp"
#include "lowdim/matrix.hpp"
#include "lowdim/metrics.hpp"
#include "lowdim/neighbors.hpp"
#include "lowdim/pca.hpp"
#include "lowdim/scaler.hpp"
#include "lowdim/table.hpp"
#include "lowdim/tsne.hpp"
