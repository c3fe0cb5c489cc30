#pragma once

#include "gpu/runtime/buffer.hpp"

namespace lowdim::gpu {

/// Samples in device memory, in their own precision.
struct SampleView {
  LOWDIM_DEVICE double get_value(Index row, Index col) const {
    const size_t offset = size_t{row} * cols + col;
    return is_float64 ? bytes.cast<const double>()[offset] : bytes.cast<const float>()[offset];
  }

  DevicePointer<const std::byte> bytes;
  Index cols;
  bool is_float64;
};

class DeviceSamples {
 public:
  DeviceSamples(Stream& stream, Points x, Progress& progress)
      : bytes_(stream, x.rows() * x.cols() * static_cast<size_t>(get_element_size(x))),
        rows_(x.rows()),
        view_{bytes_.data(), static_cast<Index>(x.cols()), get_element_size(x) == sizeof(double)} {
    constexpr size_t kChunkBytes = size_t{1} << 28;
    const auto* source =
        x.visit([](auto view) { return reinterpret_cast<const std::byte*>(view.data); });
    for (size_t offset = 0; offset < bytes_.size(); offset += kChunkBytes) {
      stream.upload(source + offset, std::min(kChunkBytes, bytes_.size() - offset),
                    bytes_.data() + offset);
      progress.poll();
    }
  }

  size_t rows() const { return rows_; }
  size_t cols() const { return view_.cols; }
  SampleView view() const { return view_; }

 private:
  Buffer<std::byte> bytes_;
  size_t rows_;
  SampleView view_;
};

/// The reduced distance of a `MetricSpace` with this `scale`, from float64 differences.
struct ExactDistance {
  LOWDIM_DEVICE double operator()(Index query_row, Index sample) const {
    double sum = 0;
    for (Index col = 0; col < samples.cols; ++col) {
      const double difference =
          queries.get_value(query_row, col) * scale - samples.get_value(sample, col) * scale;
      sum += difference * difference;
    }
    return sum;
  }

  SampleView queries;
  SampleView samples;
  double scale;
};

}  // namespace lowdim::gpu
