#pragma once

#include <string>

namespace lowdim {

/// Where a call computes. `cuda` is the calling thread's current CUDA device, and needs a library
/// built with `-DLOWDIM_CUDA=ON`. It takes dense input under the Euclidean and cosine metrics.
enum class Device { cpu, cuda };

/// The model name of the GPU that `Device::cuda` selects.
/// @throws std::invalid_argument naming the cause if there is none.
std::string get_cuda_device_name();

}  // namespace lowdim
