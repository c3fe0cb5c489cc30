find_path(LOWDIM_DOCTEST_DIR doctest.h PATHS /usr/include/doctest PATH_SUFFIXES doctest REQUIRED)
add_executable(lowdim_tests main.cpp errors.cpp hard_inputs.cpp hdbscan.cpp leiden.cpp results.cpp)
target_include_directories(lowdim_tests SYSTEM PRIVATE ${LOWDIM_DOCTEST_DIR})
target_link_libraries(lowdim_tests PRIVATE lowdim::lowdim)
# doctest's implementation must precede its first include.
set_source_files_properties(main.cpp ${PROJECT_SOURCE_DIR}/bench/native/gpu.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(LOWDIM_CUDA OR LOWDIM_TEST_CCCL_DIR)
  # The tests of the cuda device and its benchmark, as one program to copy to a machine with a GPU.
  add_executable(lowdim_gpu gpu/calls.cpp gpu/neighbors.cpp gpu/tsne.cpp gpu/umap.cpp
                            ${PROJECT_SOURCE_DIR}/bench/native/gpu.cpp)
  target_include_directories(lowdim_gpu PRIVATE ../src)
  target_include_directories(lowdim_gpu SYSTEM PRIVATE ${LOWDIM_DOCTEST_DIR})
  target_link_libraries(lowdim_gpu PRIVATE lowdim::lowdim OpenMP::OpenMP_CXX)
  target_compile_options(lowdim_gpu PRIVATE -O1)
endif()
