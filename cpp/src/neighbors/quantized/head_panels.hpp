#pragma once

#include "neighbors/quantized/code_panels.hpp"

namespace lowdim {

/// Four adjacent 8-bit columns: the element type of the tile kernel.
using ByteQuad = std::int32_t;

/// The leading columns, or heads, of `l2` codes, rounded to 8 bits and packed in panels.
///
/// A head key ranks a query's candidates: it is the squared distance between two heads times the
/// sample's weight. That grows with the fraction of the sample's squared norm outside its head,
/// since such a sample is usually farther than its head suggests.
class HeadPanels {
 public:
  static constexpr size_t kCols = PcaRotation::kMaxRank;
  static constexpr size_t kQuads = kCols / 4;

  /// Whether heads and 8 bits suffice to rank near samples. `codes.encoded_indices` must be in
  /// locality order.
  static bool is_suitable(const Codes& codes);

  HeadPanels(const Codes& codes, size_t panel_count);

  /// Like `CodePanels::pack`.
  void pack(size_t panel, MatrixView<std::int16_t> codes, const Index* rows, size_t count);
  /// Writes `kQuads` quads to `head`, and returns the query's term.
  std::uint16_t encode_query(const std::int16_t* code, ByteQuad* head) const;

  /// The head key from `code` to the sample at `row`, without the rounding to 8 bits.
  float compute_key(const std::int16_t* code, MatrixView<std::int16_t> codes, Index row) const;
  /// By how much the rounding may reorder head keys near `key`.
  float get_rounding_margin(DistanceKey key) const {
    // In byte units, a squared distance d² has a deviation of 0.8 d, and of 5 if d is small.
    return std::max(std::sqrt(static_cast<float>(key) * byte_key_), 40 * byte_key_);
  }

  /// Half of a squared distance is the sum of both terms and the products, modulo 2¹⁶.
  struct Lanes {
    std::int32_t terms[kPanel];
    /// Convert that sum to a head key.
    std::int32_t factors[kPanel];
    /// 0, or a key above every limit if the lane is unused.
    DistanceKey min_keys[kPanel];
    Index rows[kPanel];
  };
  const ByteQuad* get_heads(size_t panel) const { return heads_.row(panel); }
  const Lanes& get_lanes(size_t panel) const { return lanes_[panel]; }

 private:
  /// Writes each rounded column v as the byte `sign` v + `offset`, and returns the term.
  std::uint16_t encode(const std::int16_t* code, int sign, int offset, ByteQuad* head) const;

  /// Byte units per code unit.
  float scale_;
  /// The key of one byte unit.
  float byte_key_;
  Matrix<ByteQuad> heads_;
  Matrix<Lanes> lanes_;
  /// By sample index.
  std::vector<float> weights_;
};

/// x86 multiplies unsigned by signed bytes, and saturates the sum of two products at 2¹⁵. So a
/// query is offset by this maximum, and 2 · 180 · 90 < 2¹⁵.
constexpr int kMaxByte = 90;

struct RoundedSums {
  std::int32_t sum;
  std::int32_t squared_sum;
};

/// Rounds `scale` times each column of a head to v, clipped to ±`kMaxByte`, and writes the bytes
/// v + `offset`.
extern const Kernel<RoundedSums(const std::int16_t* head, float scale, int offset, ByteQuad* out)>
    round_to_bytes;

}  // namespace lowdim
