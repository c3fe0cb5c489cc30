#pragma once

#include <utility>

#include "base/validation.hpp"
#include "gpu/runtime/stream.hpp"

namespace lowdim::gpu {

/// Device memory from a `Stream`, which must outlive it. The values are not initialized.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Stream& stream, size_t size)
      : stream_(&stream), size_(size), memory_(stream.allocate(get_byte_count())) {}
  Buffer(Stream& stream, const T* values, size_t size) : Buffer(stream, size) {
    stream.upload(values, size, data());
  }
  Buffer(Stream& stream, const std::vector<T>& values)
      : Buffer(stream, values.data(), values.size()) {}
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(stream_, other.stream_);
    std::swap(size_, other.size_);
    std::swap(memory_, other.memory_);
    return *this;
  }
  ~Buffer() {
    if (stream_ != nullptr) stream_->deallocate(memory_, get_byte_count());
  }

  size_t size() const { return size_; }
  DevicePointer<T> data() { return memory_.cast<T>(); }
  DevicePointer<const T> data() const { return memory_.cast<const T>(); }

  std::vector<T> download() const {
    std::vector<T> values(size_);
    stream_->download(data(), size_, values.data());
    return values;
  }
  T download_last() const {
    T value;
    stream_->download(data() + (size_ - 1), 1, &value);
    return value;
  }

 private:
  size_t get_byte_count() const { return std::max<size_t>(size_, 1) * sizeof(T); }

  Stream* stream_ = nullptr;
  size_t size_ = 0;
  DevicePointer<std::byte> memory_;
};

/// Throws an InputError that names `description` if `bytes` exceeds the free device memory.
inline void require_device_memory(std::string_view description, double bytes) {
  const auto free_bytes = static_cast<double>(get_free_memory());
  require(bytes <= free_bytes, description, " needs ", format_bytes(bytes),
          " of GPU memory, but the available GPU memory is ", format_bytes(free_bytes));
}

}  // namespace lowdim::gpu
