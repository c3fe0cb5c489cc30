#pragma once

#include <type_traits>

#include "base/arrays.hpp"

/// Marks a kernel, or a function that only kernels call.
#ifdef __CUDACC__
#define LOWDIM_DEVICE __device__
#else
#define LOWDIM_DEVICE
#endif

namespace lowdim::gpu {

/// An address in device memory. It converts neither to nor from a host pointer, and nvcc lets only
/// kernels dereference it.
template <class T>
class DevicePointer {
 public:
  DevicePointer() = default;
  template <class Mutable, class = std::enable_if_t<std::is_same_v<const Mutable, T>>>
  constexpr DevicePointer(DevicePointer<Mutable> other) : address_(other.address_) {}

  LOWDIM_DEVICE T& operator[](size_t index) const { return address_[index]; }
  constexpr DevicePointer operator+(size_t offset) const {
    return DevicePointer(address_ + offset);
  }

  /// The same memory as other values, for which it must be aligned.
  template <class Other>
  constexpr DevicePointer<Other> cast() const {
    return DevicePointer<Other>(reinterpret_cast<Other*>(address_));
  }
  /// For the calls to CUDA's libraries in this directory.
  constexpr T* get_library_address() const { return address_; }

 private:
  template <class>
  friend class DevicePointer;
  friend class Stream;

  constexpr explicit DevicePointer(T* address) : address_(address) {}

  T* address_ = nullptr;
};

/// Up to four floats, which one instruction loads.
template <size_t kSize>
struct alignas(kSize == 2 ? 8 : 16) Vector {
  float values[kSize];

  constexpr float& operator[](size_t index) { return values[index]; }
  constexpr float operator[](size_t index) const { return values[index]; }
  constexpr Vector& operator+=(const Vector& other) {
    for (size_t index = 0; index < kSize; ++index) values[index] += other[index];
    return *this;
  }
};

}  // namespace lowdim::gpu
