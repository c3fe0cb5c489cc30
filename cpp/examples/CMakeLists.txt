cmake_minimum_required(VERSION 3.24)
project(lowdim_examples LANGUAGES CXX)

find_package(lowdim 0.1 REQUIRED)
add_executable(map_blobs map_blobs.cpp)
target_link_libraries(map_blobs PRIVATE lowdim::lowdim)
