#pragma once

#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>

#include <limits>

#include "gpu/runtime/buffer.hpp"

#ifdef __CUDACC__
#define LOWDIM_UNROLL _Pragma("unroll")
#else
#define LOWDIM_UNROLL
#endif

namespace lowdim::gpu {

#ifdef __CUDACC__
/// Takes Thrust's temporary storage from the pool, since cudaFree would synchronize the device.
struct PoolAllocator {
  using value_type = char;

  char* allocate(size_t byte_count) {
    return stream->allocate(std::max<size_t>(byte_count, 1)).cast<char>().get_library_address();
  }
  void deallocate(char* address, size_t byte_count) {
    stream->deallocate(Stream::wrap_library_address(address), byte_count);
  }

  Stream* stream;
};

inline auto make_policy(Stream& stream) {
  return thrust::cuda::par_nosync(PoolAllocator{&stream})
      .on(static_cast<cudaStream_t>(stream.get_native_handle()));
}
#else
inline auto make_policy(Stream& /*stream*/) {
  return thrust::device;
}
#endif

/// Integers add to the same sum in any order.
LOWDIM_DEVICE inline void add_atomically(unsigned long long& sum, unsigned long long value) {
#ifdef __CUDACC__
  atomicAdd(&sum, value);
#else
  __atomic_fetch_add(&sum, value, __ATOMIC_RELAXED);
#endif
}

/// Calls `kernel(index)` for each index below `count`, in any order. A kernel has no barrier, and
/// must be a lambda in a free function, so that it cannot capture `this`.
template <class Kernel>
void launch(Stream& stream, size_t count, const Kernel& kernel) {
  // 32-bit indices divide several times faster.
  require(count <= std::numeric_limits<Index>::max(), Parameter("X"),
          " is too large for the cuda device: one stage has ", count, " items");
  thrust::for_each_n(make_policy(stream), thrust::counting_iterator<Index>(0), count, kernel);
}

template <class T>
Buffer<T> make_filled_buffer(Stream& stream, size_t size, T value) {
  Buffer<T> buffer(stream, size);
  launch(stream, size,
         [value, values = buffer.data()] LOWDIM_DEVICE(Index index) { values[index] = value; });
  return buffer;
}

/// The offset of the first of `count` ascending `values` that is at least `limit`.
LOWDIM_DEVICE inline Index find_lower_bound(DevicePointer<const Index> values, Index count,
                                            Index limit) {
  Index first = 0;
  while (count > 0) {
    const Index half = count / 2;
    const bool is_below = values[first + half] < limit;
    first += is_below ? half + 1 : 0;
    count = is_below ? count - half - 1 : half;
  }
  return first;
}

LOWDIM_DEVICE inline Index count_trailing_zeros(std::uint32_t bits) {
#ifdef __CUDACC__
  return __ffs(static_cast<int>(bits)) - 1;
#else
  return __builtin_ctz(bits);
#endif
}

}  // namespace lowdim::gpu
