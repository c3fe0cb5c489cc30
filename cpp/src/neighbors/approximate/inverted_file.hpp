#pragma once

#include "neighbors/approximate/cells.hpp"
#include "neighbors/quantized/head_panels.hpp"

namespace lowdim {

/// The samples' codes, grouped by their nearest centroid.
struct InvertedFile {
  static constexpr Index kNoCell = std::numeric_limits<Index>::max();

  /// The codes by sample index, which must outlive the file.
  MatrixView<std::int16_t> codes;
  Centroids centroids;
  /// The cell of each sample, or `kNoCell` if it has no code.
  std::vector<Index> sample_cells;
  /// Each cell's range of `panels`.
  std::vector<Range> cell_panels;
  std::variant<CodePanels, HeadPanels> panels;

  /// Null if the panels hold whole codes.
  const HeadPanels* get_head_panels() const { return std::get_if<HeadPanels>(&panels); }
};

/// Also sorts `codes.encoded_indices` by cell, and each cell in locality order.
InvertedFile build_inverted_file(Codes& codes, Norm norm, ThreadPool& thread_pool);

}  // namespace lowdim
