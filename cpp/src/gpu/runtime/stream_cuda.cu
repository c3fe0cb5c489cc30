#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <cufft.h>

#include <map>

#include "base/validation.hpp"
#include "gpu/runtime/stream.hpp"
#include "lowdim/device.hpp"

namespace lowdim::gpu {
namespace {

std::string describe_status(cudaError_t status) {
  // Otherwise the next launch would report this error again.
  cudaGetLastError();
  return cudaGetErrorString(status);
}
std::string describe_status(cublasStatus_t status) {
  return cublasGetStatusString(status);
}
std::string describe_status(cufftResult status) {
  return "cuFFT status " + std::to_string(status);
}

template <class Status>
void check_status(Status status, std::string_view call) {
  if (status == Status{}) return;
  throw std::runtime_error(std::string(call.substr(0, call.find('('))) +
                           " failed on the cuda device: " + describe_status(status));
}
#define CHECK_STATUS(call) check_status(call, #call)

int get_current_device() {
  int index = 0;
  cudaError_t status = cudaGetDevice(&index);
  // This creates the context, which fails in a child that was forked after its parent used CUDA.
  if (status == cudaSuccess) status = cudaSetDevice(index);
  if (status != cudaSuccess)
    throw_input_error(Parameter("device"),
                      " is cuda, but no GPU is usable: ", describe_status(status));
  return index;
}

}  // namespace

size_t get_free_memory() {
  // For the libraries' kernels and workspaces, and the granularity of the pool.
  constexpr size_t kReservedBytes = size_t{1} << 28;
  size_t free_bytes = 0;
  size_t total_bytes = 0;
  CHECK_STATUS(cudaMemGetInfo(&free_bytes, &total_bytes));
  return free_bytes - std::min(free_bytes, kReservedBytes);
}

size_t get_workspace_bytes() {
  return size_t{1} << 29;
}

struct Stream::State {
  /// A destructor cannot throw. These calls fail only after an error that was already reported.
  ~State() {
    for (const auto& entry : plans) cufftDestroy(entry.second);
    if (blas != nullptr) cublasDestroy(blas);
    if (stream != nullptr) cudaStreamSynchronize(stream);
    if (pool != nullptr) cudaMemPoolDestroy(pool);
    if (stream != nullptr) cudaStreamDestroy(stream);
  }

  cufftHandle get_plan(std::vector<int> shape, cufftType type) {
    const auto key = std::pair(shape, type);
    if (const auto found = plans.find(key); found != plans.end()) return found->second;
    cufftHandle plan = 0;
    CHECK_STATUS(cufftPlanMany(&plan, static_cast<int>(shape.size()), shape.data(), nullptr, 1, 0,
                               nullptr, 1, 0, type, 1));
    plans[key] = plan;
    CHECK_STATUS(cufftSetStream(plan, stream));
    return plan;
  }

  int device_index = get_current_device();
  cudaStream_t stream = nullptr;
  cudaMemPool_t pool = nullptr;
  cublasHandle_t blas = nullptr;
  std::map<std::pair<std::vector<int>, cufftType>, cufftHandle> plans;
  cudaError_t deallocation_status = cudaSuccess;
};

Stream::Stream() : state_(std::make_unique<State>()) {
  CHECK_STATUS(cudaStreamCreateWithFlags(&state_->stream, cudaStreamNonBlocking));
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, state_->device_index};
  CHECK_STATUS(cudaMemPoolCreate(&state_->pool, &properties));
  // By default a pool releases its free memory at every synchronization.
  std::uint64_t threshold = UINT64_MAX;
  CHECK_STATUS(cudaMemPoolSetAttribute(state_->pool, cudaMemPoolAttrReleaseThreshold, &threshold));
}

Stream::~Stream() = default;

DevicePointer<std::byte> Stream::allocate(size_t byte_count) {
  void* address = nullptr;
  check_status(cudaMallocFromPoolAsync(&address, byte_count, state_->pool, state_->stream),
               "allocating " + std::to_string(byte_count) + " bytes");
  return DevicePointer(static_cast<std::byte*>(address));
}

void Stream::deallocate(DevicePointer<std::byte> memory, size_t /*byte_count*/) noexcept {
  const cudaError_t status = cudaFreeAsync(memory.address_, state_->stream);
  if (status != cudaSuccess) state_->deallocation_status = status;
}

void Stream::trim_pool() {
  synchronize();
  CHECK_STATUS(cudaMemPoolTrimTo(state_->pool, 0));
}

void Stream::copy_bytes(void* target, const void* source, size_t byte_count) {
  CHECK_STATUS(cudaMemcpyAsync(target, source, byte_count, cudaMemcpyDefault, state_->stream));
  synchronize();
}

void Stream::synchronize() {
  CHECK_STATUS(cudaStreamSynchronize(state_->stream));
  check_status(state_->deallocation_status, "cudaFreeAsync");
}

void Stream::multiply(const BatchedProduct& product) {
  if (state_->blas == nullptr) {
    CHECK_STATUS(cublasCreate(&state_->blas));
    CHECK_STATUS(cublasSetStream(state_->blas, state_->stream));
    CHECK_STATUS(cublasSetMathMode(state_->blas, CUBLAS_TF32_TENSOR_OP_MATH));
  }
  const float one = 1;
  const float zero = 0;
  const auto left_row_count = static_cast<int>(product.left_row_count);
  const auto column_count = static_cast<int>(product.column_count);
  CHECK_STATUS(cublasSgemmBatched(state_->blas, CUBLAS_OP_T, CUBLAS_OP_N, left_row_count,
                                  static_cast<int>(product.right_row_count), column_count, &one,
                                  product.left.cast<const float* const>().address_, column_count,
                                  product.right.cast<const float* const>().address_, column_count,
                                  &zero, product.products.cast<float* const>().address_,
                                  left_row_count, static_cast<int>(product.batch_count)));
}

void Stream::run_forward_fft(const std::vector<int>& shape, DevicePointer<float> values,
                             DevicePointer<Vector<2>> spectrum) {
  CHECK_STATUS(cufftExecR2C(state_->get_plan(shape, CUFFT_R2C), values.address_,
                            spectrum.cast<cufftComplex>().address_));
}

void Stream::run_inverse_fft(const std::vector<int>& shape, DevicePointer<Vector<2>> spectrum,
                             DevicePointer<float> values) {
  CHECK_STATUS(cufftExecC2R(state_->get_plan(shape, CUFFT_C2R),
                            spectrum.cast<cufftComplex>().address_, values.address_));
}

void* Stream::get_native_handle() const {
  return state_->stream;
}

int Stream::get_device_index() const {
  return state_->device_index;
}

}  // namespace lowdim::gpu

std::string lowdim::get_cuda_device_name() {
  cudaDeviceProp properties{};
  gpu::check_status(cudaGetDeviceProperties(&properties, gpu::get_current_device()),
                    "cudaGetDeviceProperties");
  return properties.name;
}
