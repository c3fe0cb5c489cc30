// The host backend, on which the tests run the GPU's kernels without a GPU.
#include <pocketfft_hdronly.h>

#include <cstring>

#include "gpu/runtime/stream.hpp"
#include "linalg/product.hpp"
#include "lowdim/device.hpp"

namespace lowdim::gpu {
namespace {

/// The emulated device has a capacity, so that the tests can exhaust it.
std::atomic<size_t> free_byte_count{size_t{2} << 30};

/// The shape, and the strides in bytes, of the arguments of a real FFT.
struct FftLayout {
  explicit FftLayout(const std::vector<int>& lengths)
      : shape(lengths.begin(), lengths.end()),
        axes(shape.size()),
        value_strides(shape.size(), sizeof(float)),
        spectrum_strides(shape.size(), sizeof(Vector<2>)) {
    std::iota(axes.begin(), axes.end(), 0);
    for (size_t axis = shape.size() - 1; axis > 0; --axis) {
      value_strides[axis - 1] = value_strides[axis] * lengths[axis];
      spectrum_strides[axis - 1] =
          spectrum_strides[axis] * (axis == axes.back() ? lengths[axis] / 2 + 1 : lengths[axis]);
    }
  }

  pocketfft::shape_t shape;
  pocketfft::shape_t axes;
  pocketfft::stride_t value_strides;
  pocketfft::stride_t spectrum_strides;
};

}  // namespace

size_t get_free_memory() {
  return free_byte_count;
}

size_t get_workspace_bytes() {
  // Small, so that the tests' inputs need several batches.
  return size_t{1} << 22;
}

struct Stream::State {};

Stream::Stream() = default;
Stream::~Stream() = default;

DevicePointer<std::byte> Stream::allocate(size_t byte_count) {
  if (byte_count > free_byte_count) throw std::runtime_error("the host backend is out of memory");
  auto* address = static_cast<std::byte*>(::operator new(byte_count));
  free_byte_count -= byte_count;
  // A kernel that reads memory before it is written gets NaN or an invalid index. The largest
  // blocks only occupy the capacity in a test.
  std::memset(address, 0xff, std::min(byte_count, size_t{1} << 26));
  return DevicePointer(address);
}

void Stream::deallocate(DevicePointer<std::byte> memory, size_t byte_count) noexcept {
  ::operator delete(memory.address_);
  free_byte_count += byte_count;
}

void Stream::trim_pool() {}
void Stream::synchronize() {}

void Stream::copy_bytes(void* target, const void* source, size_t byte_count) {
  if (byte_count > 0) std::memcpy(target, source, byte_count);
}

void Stream::multiply(const BatchedProduct& product) {
#pragma omp parallel for
  for (size_t index = 0; index < product.batch_count; ++index) {
    Panels<float> left(product.left_row_count, product.column_count);
    for (size_t row = 0; row < left.size(); ++row)
      left.set_point(row, &product.left[index][row * left.depth()]);
    const MatrixView<float> right{product.right[index].address_, product.right_row_count,
                                  product.column_count};
    multiply_rows(right, left, product.products[index].address_);
  }
}

void Stream::run_forward_fft(const std::vector<int>& shape, DevicePointer<float> values,
                             DevicePointer<Vector<2>> spectrum) {
  const FftLayout layout(shape);
  pocketfft::r2c(layout.shape, layout.value_strides, layout.spectrum_strides, layout.axes, true,
                 values.address_, spectrum.cast<std::complex<float>>().address_, 1.0F);
}

void Stream::run_inverse_fft(const std::vector<int>& shape, DevicePointer<Vector<2>> spectrum,
                             DevicePointer<float> values) {
  const FftLayout layout(shape);
  pocketfft::c2r(layout.shape, layout.spectrum_strides, layout.value_strides, layout.axes, false,
                 spectrum.cast<std::complex<float>>().address_, values.address_, 1.0F);
}

void* Stream::get_native_handle() const {
  return nullptr;
}

int Stream::get_device_index() const {
  return 0;
}

}  // namespace lowdim::gpu

std::string lowdim::get_cuda_device_name() {
  return "host backend";
}
