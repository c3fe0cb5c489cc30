# Adds one of three implementations of Device::cuda to the target lowdim.
set(gpu_dir ${CMAKE_CURRENT_LIST_DIR})
set(gpu_kernels
  ${gpu_dir}/runtime/algorithms.cu
  ${gpu_dir}/graph/device_graph.cu
  ${gpu_dir}/graph/edge_segments.cu
  ${gpu_dir}/neighbors/block_scan.cu
  ${gpu_dir}/neighbors/cell_prober.cu
  ${gpu_dir}/neighbors/centroids.cu
  ${gpu_dir}/neighbors/device_index.cu
  ${gpu_dir}/neighbors/inverted_file.cu
  ${gpu_dir}/neighbors/knn_graph.cu
  ${gpu_dir}/neighbors/search.cu
  ${gpu_dir}/manifold/graphs.cu
  ${gpu_dir}/manifold/grid_repulsion.cu
  ${gpu_dir}/manifold/pair_repulsion.cu
  ${gpu_dir}/manifold/tsne_backend.cu
  ${gpu_dir}/manifold/umap_backend.cu)

if(LOWDIM_CUDA)
  find_package(CUDAToolkit 13 REQUIRED)
  target_sources(lowdim PRIVATE ${gpu_kernels} ${gpu_dir}/runtime/stream_cuda.cu)
  set_target_properties(lowdim PROPERTIES CUDA_STANDARD 17 CUDA_EXTENSIONS OFF)
  target_compile_options(lowdim PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda;--expt-relaxed-constexpr;-Xcompiler=-fopenmp>")
  target_link_libraries(lowdim PRIVATE CUDA::cudart_static CUDA::cublas CUDA::cufft)
elseif(LOWDIM_TEST_CCCL_DIR)
  # For tests only: the kernels run on Thrust's OpenMP backend, from the headers in this directory.
  # They are one translation unit, since parsing Thrust takes most of the time.
  list(TRANSFORM gpu_kernels REPLACE ".+" "#include \"\\0\"")
  list(JOIN gpu_kernels "\n" includes)
  file(CONFIGURE OUTPUT host_kernels.cpp CONTENT "${includes}\n")
  target_sources(lowdim PRIVATE ${PROJECT_BINARY_DIR}/host_kernels.cpp ${gpu_dir}/runtime/stream_host.cpp)
  set_source_files_properties(${PROJECT_BINARY_DIR}/host_kernels.cpp PROPERTIES COMPILE_OPTIONS
    "-O2;$<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>;-DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_OMP;-isystem${LOWDIM_TEST_CCCL_DIR}")
else()
  target_sources(lowdim PRIVATE ${gpu_dir}/unavailable.cpp)
endif()
