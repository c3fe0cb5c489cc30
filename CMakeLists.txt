cmake_minimum_required(VERSION 3.24)
project(lowdim VERSION 0.2.0 LANGUAGES CXX)

option(LOWDIM_PYTHON "Build the Python module, and install only that" OFF)
option(LOWDIM_CUDA "Build the cuda device, which needs the CUDA Toolkit" OFF)
option(LOWDIM_BENCH "Build lowdim_stages, which runs one stage at a time for perf" OFF)
option(LOWDIM_TESTS "Build lowdim_tests, which needs doctest" OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

if(MSVC)
  message(FATAL_ERROR "lowdim's kernels need GCC or Clang. On Windows, run clang++ under Ninja: "
                      "set CXX=clang++ and CMAKE_GENERATOR=Ninja")
endif()
find_package(OpenMP COMPONENTS CXX)
if(NOT OpenMP_CXX_FOUND)
  message(FATAL_ERROR "lowdim needs OpenMP. GCC has it. For Clang, install libomp-dev (Debian), or "
                      "on macOS run: brew install libomp; export OpenMP_ROOT=$(brew --prefix libomp)")
endif()
if(LOWDIM_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # Later GPUs compile the PTX of the last one.
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
  endif()
  enable_language(CUDA)
  # The Python module must find cuBLAS and cuFFT where it was linked to them.
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
endif()
if(LOWDIM_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
endif()
include(third_party/dependencies.cmake)

# Frame pointers let perf show call stacks.
set(options -Wall -Wextra -fno-omit-frame-pointer -fno-math-errno
            $<$<PLATFORM_ID:Linux>:-fno-semantic-interposition>)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${options}>")
if(WIN32)
  add_compile_definitions(_USE_MATH_DEFINES NOMINMAX _CRT_SECURE_NO_WARNINGS)
endif()

add_library(lowdim
  cpp/src/base/allocate.cpp
  cpp/src/base/progress.cpp
  cpp/src/base/system_resources.cpp
  cpp/src/base/thread_pool.cpp
  cpp/src/base/validation.cpp
  cpp/src/simd/dispatch.cpp
  cpp/src/matrix/columns.cpp
  cpp/src/matrix/columns_kernel.cpp
  cpp/src/matrix/duplicates.cpp
  cpp/src/matrix/owned_table.cpp
  cpp/src/matrix/rows.cpp
  cpp/src/matrix/rows_kernel.cpp
  cpp/src/matrix/sparse_transpose.cpp
  cpp/src/matrix/table.cpp
  cpp/src/linalg/block_lanczos.cpp
  cpp/src/linalg/centered_matrix.cpp
  cpp/src/linalg/column_major.cpp
  cpp/src/linalg/dense_eigensolver.cpp
  cpp/src/linalg/dense_eigensolver_kernel.cpp
  cpp/src/linalg/eigen_decompositions.cpp
  cpp/src/linalg/gram_kernel.cpp
  cpp/src/linalg/gram_schmidt.cpp
  cpp/src/linalg/householder.cpp
  cpp/src/linalg/label_sums.cpp
  cpp/src/linalg/label_sums_kernel.cpp
  cpp/src/linalg/operators.cpp
  cpp/src/linalg/principal_axes.cpp
  cpp/src/linalg/product_kernel.cpp
  cpp/src/linalg/sparse_gram_kernel.cpp
  cpp/src/linalg/sparse_kernel.cpp
  cpp/src/linalg/strided.cpp
  cpp/src/linalg/thin_product_kernel.cpp
  cpp/src/linalg/tridiagonal_eigensolver.cpp
  cpp/src/poincare/ball.cpp
  cpp/src/poincare/frechet.cpp
  cpp/src/poincare/poincare.cpp
  cpp/src/distance/bit_distances.cpp
  cpp/src/distance/distance_rows.cpp
  cpp/src/distance/metric_input.cpp
  cpp/src/distance/metric_space.cpp
  cpp/src/distance/ordering.cpp
  cpp/src/distance/pairwise_distances.cpp
  cpp/src/distance/pairwise_distances_kernel.cpp
  cpp/src/distance/term_distances.cpp
  cpp/src/graph/hierarchy.cpp
  cpp/src/graph/shortest_paths.cpp
  cpp/src/graph/knn_graph.cpp
  cpp/src/graph/weighted_graph.cpp
  cpp/src/neighbors/common/candidate_list.cpp
  cpp/src/neighbors/common/candidate_list_kernel.cpp
  cpp/src/neighbors/common/knn_index.cpp
  cpp/src/neighbors/quantized/head_panels.cpp
  cpp/src/neighbors/quantized/code_panels.cpp
  cpp/src/neighbors/quantized/panel_scanner_kernel.cpp
  cpp/src/neighbors/quantized/pca_rotation.cpp
  cpp/src/neighbors/quantized/quantized_index.cpp
  cpp/src/neighbors/quantized/quantizer.cpp
  cpp/src/neighbors/quantized/quantizer_kernel.cpp
  cpp/src/neighbors/exact/bit_sliced_index.cpp
  cpp/src/neighbors/exact/pairwise_index.cpp
  cpp/src/neighbors/exact/panel_filter_kernel.cpp
  cpp/src/neighbors/exact/poincare_index.cpp
  cpp/src/neighbors/exact/poincare_index_kernel.cpp
  cpp/src/neighbors/exact/precomputed.cpp
  cpp/src/neighbors/exact/quantized_exact_index.cpp
  cpp/src/neighbors/exact/scan.cpp
  cpp/src/neighbors/exact/scan_kernel.cpp
  cpp/src/neighbors/exact/sparse_index.cpp
  cpp/src/neighbors/exact/symmetric_search.cpp
  cpp/src/neighbors/exact/vp_tree.cpp
  cpp/src/neighbors/exact/vp_tree_kernel.cpp
  cpp/src/neighbors/approximate/cell_prober.cpp
  cpp/src/neighbors/approximate/cells.cpp
  cpp/src/neighbors/approximate/cells_kernel.cpp
  cpp/src/neighbors/approximate/graph_refiner.cpp
  cpp/src/neighbors/approximate/inverted_file.cpp
  cpp/src/neighbors/approximate/inverted_file_index.cpp
  cpp/src/neighbors/approximate/probe_rule.cpp
  cpp/src/neighbors/index/build_knn_graph.cpp
  cpp/src/neighbors/index/deduplicated_index.cpp
  cpp/src/neighbors/index/factory.cpp
  cpp/src/neighbors/index/isolated_clusters.cpp
  cpp/src/neighbors/index/knn_searcher.cpp
  cpp/src/neighbors/index/lazy_index.cpp
  cpp/src/neighbors/index/neighbor_graph.cpp
  cpp/src/neighbors/index/neighbor_index.cpp
  cpp/src/neighbors/index/partitioned_index.cpp
  cpp/src/preprocessing/scaler.cpp
  cpp/src/decomposition/pca/minka.cpp
  cpp/src/decomposition/pca/pca.cpp
  cpp/src/decomposition/pca/projection.cpp
  cpp/src/decomposition/pca/refinement.cpp
  cpp/src/decomposition/pca/scatter.cpp
  cpp/src/decomposition/horo_pca/component_search.cpp
  cpp/src/decomposition/horo_pca/horo_pca.cpp
  cpp/src/decomposition/horo_pca/horospheres_kernel.cpp
  cpp/src/cluster/kmeans/assigner.cpp
  cpp/src/cluster/kmeans/assigner_kernel.cpp
  cpp/src/cluster/kmeans/codes_kernel.cpp
  cpp/src/cluster/kmeans/dense_space.cpp
  cpp/src/cluster/kmeans/kmeans.cpp
  cpp/src/cluster/kmeans/lloyd.cpp
  cpp/src/cluster/kmeans/nearest_centers.cpp
  cpp/src/cluster/kmeans/predict.cpp
  cpp/src/cluster/kmeans/seeding.cpp
  cpp/src/cluster/kmeans/sparse_centers.cpp
  cpp/src/cluster/kmeans/sparse_centers_kernel.cpp
  cpp/src/cluster/kmeans/sparse_means.cpp
  cpp/src/cluster/kmeans/sparse_space.cpp
  cpp/src/cluster/hierarchy/cell_edge_search.cpp
  cpp/src/cluster/hierarchy/centroid_bound_linkage.cpp
  cpp/src/cluster/hierarchy/cluster_distances.cpp
  cpp/src/cluster/hierarchy/component_kd_tree.cpp
  cpp/src/cluster/hierarchy/component_kd_tree_kernel.cpp
  cpp/src/cluster/hierarchy/constrained_linkage.cpp
  cpp/src/cluster/hierarchy/dendrogram.cpp
  cpp/src/cluster/hierarchy/leaves.cpp
  cpp/src/cluster/hierarchy/linkage.cpp
  cpp/src/cluster/hierarchy/matrix_linkage.cpp
  cpp/src/cluster/hierarchy/nearest_cluster_search.cpp
  cpp/src/cluster/hierarchy/nearest_cluster_search_kernel.cpp
  cpp/src/cluster/hierarchy/nn_chain.cpp
  cpp/src/cluster/hierarchy/pairwise_linkage.cpp
  cpp/src/cluster/hierarchy/pruned_edge_search.cpp
  cpp/src/cluster/hierarchy/spanning_tree.cpp
  cpp/src/cluster/hdbscan/cluster_selection.cpp
  cpp/src/cluster/hdbscan/hdbscan.cpp
  cpp/src/cluster/hdbscan/medoid.cpp
  cpp/src/cluster/hdbscan/predictor.cpp
  cpp/src/cluster/hdbscan/reachability_tree.cpp
  cpp/src/cluster/leiden/aggregation.cpp
  cpp/src/cluster/leiden/input_graph.cpp
  cpp/src/cluster/leiden/leiden.cpp
  cpp/src/cluster/leiden/local_moving.cpp
  cpp/src/cluster/leiden/multilevel.cpp
  cpp/src/cluster/leiden/partition.cpp
  cpp/src/metrics/embedding_quality.cpp
  cpp/src/metrics/joint_partition_kernel.cpp
  cpp/src/metrics/reconstruction.cpp
  cpp/src/metrics/silhouette.cpp
  cpp/src/metrics/supervised_cluster.cpp
  cpp/src/metrics/unsupervised_cluster.cpp
  cpp/src/manifold/tsne/affinities.cpp
  cpp/src/manifold/tsne/affinities_kernel.cpp
  cpp/src/manifold/common/sliced_ell_graph.cpp
  cpp/src/manifold/tsne/attraction_kernel.cpp
  cpp/src/graph/connected_components.cpp
  cpp/src/manifold/tsne/gradient_step_kernel.cpp
  cpp/src/manifold/common/initialization.cpp
  cpp/src/manifold/common/optimizer.cpp
  cpp/src/manifold/tsne/schedule.cpp
  cpp/src/manifold/common/spectral_embedding.cpp
  cpp/src/manifold/tsne/validation.cpp
  cpp/src/manifold/repulsion/barnes_hut_kernel.cpp
  cpp/src/manifold/repulsion/convolver_kernel.cpp
  cpp/src/manifold/repulsion/exact_kernel.cpp
  cpp/src/manifold/repulsion/fft_grid.cpp
  cpp/src/manifold/repulsion/fft_grid_kernel.cpp
  cpp/src/manifold/repulsion/repulsion.cpp
  cpp/src/manifold/tsne/tsne.cpp
  cpp/src/manifold/tsne/tsne_backend.cpp
  cpp/src/manifold/tsne/tsne_engine.cpp
  cpp/src/manifold/hyperbolic/poincare_attraction_kernel.cpp
  cpp/src/manifold/hyperbolic/poincare_optimizer.cpp
  cpp/src/manifold/hyperbolic/poincare_optimizer_kernel.cpp
  cpp/src/manifold/hyperbolic/hyperbolic_tsne_engine.cpp
  cpp/src/manifold/hyperbolic/poincare_repulsion_kernel.cpp
  cpp/src/manifold/hyperbolic/contrastive_loss_kernel.cpp
  cpp/src/manifold/hyperbolic/radius_scale.cpp
  cpp/src/manifold/hyperbolic/hyperbolic_tsne.cpp
  cpp/src/manifold/hyperbolic/poincare_embedding.cpp
  cpp/src/manifold/hyperbolic/contrastive_trainer.cpp
  cpp/src/manifold/hyperbolic/stress_trainer.cpp
  cpp/src/manifold/hyperbolic/implied_edges.cpp
  cpp/src/manifold/hyperbolic/tree_layout.cpp
  cpp/src/manifold/umap/curve.cpp
  cpp/src/manifold/umap/densities.cpp
  cpp/src/manifold/umap/forces_kernel.cpp
  cpp/src/manifold/umap/fuzzy_graph.cpp
  cpp/src/manifold/umap/schedule.cpp
  cpp/src/manifold/umap/umap.cpp
  cpp/src/manifold/umap/umap_backend.cpp
  cpp/src/manifold/umap/umap_engine.cpp
  cpp/src/manifold/umap/validation.cpp
  cpp/src/manifold/transform/out_of_sample.cpp
  cpp/src/manifold/transform/placer.cpp
)
add_library(lowdim::lowdim ALIAS lowdim)
set(integer_kernels
  cpp/src/cluster/kmeans/assigner_kernel.cpp
  cpp/src/linalg/gram_kernel.cpp
  cpp/src/neighbors/exact/panel_filter_kernel.cpp
  cpp/src/neighbors/quantized/panel_scanner_kernel.cpp
  cpp/src/neighbors/quantized/quantizer_kernel.cpp)
# Otherwise GCC copies every accumulator of the int16 tile kernel in each iteration, since it has two
# vector types.
set_source_files_properties(${integer_kernels}
  PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fno-tree-coalesce-vars>)
# With CMAKE_UNITY_BUILD, each directory is one translation unit, which shortens the build. A
# kernel includes itself, and so stays separate.
set_target_properties(lowdim PROPERTIES UNITY_BUILD_MODE GROUP)
get_target_property(plain_sources lowdim SOURCES)
list(FILTER plain_sources EXCLUDE REGEX "_kernel.cpp$")
foreach(source ${plain_sources})
  string(REGEX REPLACE "cpp/src/(.*)/[^/]*" "\\1" directory ${source})
  string(MAKE_C_IDENTIFIER ${directory} group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()
target_compile_features(lowdim PUBLIC cxx_std_17)
target_include_directories(lowdim
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/cpp/include>
  PRIVATE cpp/src)
target_include_directories(lowdim SYSTEM PRIVATE
  ${LOWDIM_HIGHWAY_DIR} ${LOWDIM_POCKETFFT_DIR} ${LOWDIM_EIGEN_DIR})
target_link_libraries(lowdim PRIVATE OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
target_compile_definitions(lowdim PRIVATE EIGEN_DONT_PARALLELIZE EIGEN_MPL2_ONLY)

# The targets of cpp/src/simd/dispatch.cpp: three above the compiler's baseline on x86-64, and the
# baseline alone elsewhere.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_definitions(lowdim PRIVATE
    "HWY_DISABLED_TARGETS=(~(HWY_AVX3_DL|HWY_AVX3|HWY_AVX2|HWY_SSE2))")
  # Only integer dot products and population counts gain from AVX3_DL. Other kernels use AVX3's code
  # there, which shortens the build.
  get_target_property(float_kernels lowdim SOURCES)
  list(FILTER float_kernels INCLUDE REGEX "_kernel.cpp$")
  list(REMOVE_ITEM float_kernels ${integer_kernels} cpp/src/distance/pairwise_distances_kernel.cpp)
  set_source_files_properties(${float_kernels} PROPERTIES COMPILE_OPTIONS
    "-UHWY_DISABLED_TARGETS;-DHWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_SSE2))")
else()
  target_compile_definitions(lowdim PRIVATE HWY_COMPILE_ONLY_STATIC "HWY_DISABLED_TARGETS=HWY_ALL_SVE")
endif()

if(EXISTS ${LOWDIM_HIGHWAY_DIR}/hwy/targets.cc)
  set(LOWDIM_SYSTEM_HIGHWAY OFF)
  target_sources(lowdim PRIVATE ${LOWDIM_HIGHWAY_DIR}/hwy/targets.cc ${LOWDIM_HIGHWAY_DIR}/hwy/abort.cc)
else()
  set(LOWDIM_SYSTEM_HIGHWAY ON)
  find_package(hwy 1.2 CONFIG REQUIRED HINTS ${LOWDIM_HIGHWAY_DIR}/..)
  target_link_libraries(lowdim PRIVATE hwy::hwy)
endif()

include(cpp/src/gpu/backend.cmake)

if(LOWDIM_BENCH)
  add_executable(lowdim_stages bench/native/stages.cpp)
  target_include_directories(lowdim_stages PRIVATE cpp/src)
  target_include_directories(lowdim_stages SYSTEM PRIVATE ${LOWDIM_HIGHWAY_DIR})
  target_link_libraries(lowdim_stages PRIVATE lowdim OpenMP::OpenMP_CXX)

  add_executable(lowdim_eigensolvers EXCLUDE_FROM_ALL bench/native/eigensolvers.cpp)
  target_include_directories(lowdim_eigensolvers PRIVATE cpp/src)
  target_include_directories(lowdim_eigensolvers SYSTEM PRIVATE ${LOWDIM_EIGEN_DIR})
  target_link_libraries(lowdim_eigensolvers PRIVATE lowdim)
endif()

if(LOWDIM_TESTS)
  add_subdirectory(cpp/tests)
endif()

if(LOWDIM_PYTHON)
  find_package(pybind11 CONFIG REQUIRED)
  # NO_EXTRAS keeps the symbols that perf needs.
  pybind11_add_module(_core NO_EXTRAS
    cpp/bindings/module.cpp cpp/bindings/cluster.cpp cpp/bindings/decomposition.cpp
    cpp/bindings/hyperbolic.cpp cpp/bindings/metrics.cpp cpp/bindings/neighbors.cpp
    cpp/bindings/tsne.cpp cpp/bindings/umap.cpp
    cpp/bindings/hdbscan.cpp cpp/bindings/leiden.cpp)
  target_link_libraries(_core PRIVATE lowdim)
  set_target_properties(_core PROPERTIES UNITY_BUILD_BATCH_SIZE 5)
  # The bindings have no hot loops, and compile faster this way.
  target_compile_options(_core PRIVATE -O1)
  # Another module in the process may hold its own Highway or Eigen.
  target_link_options(_core PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
  install(TARGETS _core DESTINATION lowdim)
  if(SKBUILD)
    # A binary must carry these notices. A system's include directory has none to copy.
    set(highway_license ${LOWDIM_HIGHWAY_DIR}/LICENSE)
    set(pocketfft_license ${LOWDIM_POCKETFFT_DIR}/LICENSE.md)
    file(GLOB pybind11_license ${pybind11_DIR}/../../../../pybind11-*.dist-info/licenses/LICENSE)
    foreach(name highway pocketfft pybind11)
      install(FILES ${${name}_license} DESTINATION ${SKBUILD_METADATA_DIR}/licenses/third_party/${name}
              OPTIONAL)
    endforeach()
  endif()
else()
  include(GNUInstallDirs)
  include(CMakePackageConfigHelpers)
  set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/lowdim)
  configure_file(cpp/lowdim-config.cmake.in lowdim-config.cmake @ONLY)
  write_basic_package_version_file(lowdim-config-version.cmake COMPATIBILITY SameMajorVersion)
  install(TARGETS lowdim EXPORT lowdim-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY cpp/include/ TYPE INCLUDE)
  install(EXPORT lowdim-targets NAMESPACE lowdim:: DESTINATION ${config_dir})
  install(FILES ${PROJECT_BINARY_DIR}/lowdim-config.cmake
                ${PROJECT_BINARY_DIR}/lowdim-config-version.cmake DESTINATION ${config_dir})
endif()
