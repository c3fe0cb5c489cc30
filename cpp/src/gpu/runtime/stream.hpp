// Everything that differs between the CUDA backend and the host backend of the tests, apart from
// launch.hpp: memory, GEMM and the FFT.
#pragma once

#include <memory>
#include <vector>

#include "gpu/runtime/device_pointer.hpp"

namespace lowdim::gpu {

/// The bytes that a new `Stream` can allocate.
size_t get_free_memory();
/// The size for the scratch buffers of work that is done in batches.
size_t get_workspace_bytes();

/// `products[b] = right[b] left[b]ᵀ` for each b below `batch_count`. All matrices are row-major.
struct BatchedProduct {
  DevicePointer<const DevicePointer<const float>> left;
  DevicePointer<const DevicePointer<const float>> right;
  DevicePointer<const DevicePointer<float>> products;
  size_t batch_count;
  size_t left_row_count;
  size_t right_row_count;
  size_t column_count;
};

/// An ordered queue of device work, with a memory pool of its own. One thread may use it at a time.
/// Members throw std::runtime_error if the device reports an error.
class Stream {
 public:
  Stream();
  ~Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  DevicePointer<std::byte> allocate(size_t byte_count);
  /// A failure is reported by the next `synchronize`.
  void deallocate(DevicePointer<std::byte> memory, size_t byte_count) noexcept;
  /// For memory from `allocate` that a library hands back.
  static DevicePointer<std::byte> wrap_library_address(void* address) {
    return DevicePointer(static_cast<std::byte*>(address));
  }
  /// Returns the pool's unused memory to the device.
  void trim_pool();

  /// Both copies are complete when they return.
  template <class T>
  void upload(const T* source, size_t count, DevicePointer<T> target) {
    copy_bytes(target.address_, source, count * sizeof(T));
  }
  template <class T>
  void download(DevicePointer<T> source, size_t count, std::remove_const_t<T>* target) {
    copy_bytes(target, source.address_, count * sizeof(T));
  }
  void synchronize();

  /// The factors must have at most 11 significant bits, which tensor cores multiply exactly.
  void multiply(const BatchedProduct& product);
  /// Unnormalized transforms of row-major real `values`. The last axis of `spectrum` holds the
  /// frequencies up to half of its length. The inverse overwrites `spectrum`.
  void run_forward_fft(const std::vector<int>& shape, DevicePointer<float> values,
                       DevicePointer<Vector<2>> spectrum);
  void run_inverse_fft(const std::vector<int>& shape, DevicePointer<Vector<2>> spectrum,
                       DevicePointer<float> values);

  /// The `cudaStream_t`.
  void* get_native_handle() const;
  /// The CUDA device number.
  int get_device_index() const;

 private:
  void copy_bytes(void* target, const void* source, size_t byte_count);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace lowdim::gpu
