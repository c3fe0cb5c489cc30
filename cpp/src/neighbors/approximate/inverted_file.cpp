#include "neighbors/approximate/inverted_file.hpp"

namespace lowdim {

InvertedFile build_inverted_file(Codes& codes, Norm norm, ThreadPool& thread_pool) {
  const MatrixView<std::int16_t> values = codes.values.view();
  Centroids centroids(codes, norm, thread_pool);
  const Csr<Index> members = centroids.assign(values, codes.encoded_indices, thread_pool);
  std::vector<Index>& order = codes.encoded_indices;
  std::copy_n(members.entries.data(), order.size(), order.data());
  // The cells hold most of the locality, so their splits may be rough.
  order = order_by_two_means(values, std::min(centroids.get_column_count(), kMaxLeadingCols),
                             std::move(order), thread_pool, members.rows, 1);

  std::vector<Range> cell_panels;
  size_t panel_count = 0;
  for (const Range cell : members.rows) {
    cell_panels.push_back({panel_count, panel_count + ceil_div(cell.size(), kPanel)});
    panel_count = cell_panels.back().end;
  }
  using Panels = decltype(InvertedFile::panels);
  InvertedFile file{
      values, std::move(centroids), std::vector<Index>(values.rows, InvertedFile::kNoCell),
      std::move(cell_panels),
      norm == Norm::l2 && HeadPanels::is_suitable(codes)
          ? Panels(HeadPanels(codes, panel_count))
          : Panels(CodePanels(norm, choose_stages(codes, norm, true), panel_count * kPanel))};
  thread_pool.parallel_for(members.size(), [&](size_t cell, size_t) {
    for (const Index row : members[cell]) file.sample_cells[row] = cell;
    const Range range = members.rows[cell];
    size_t panel = file.cell_panels[cell].begin;
    for (size_t first = range.begin; first < range.end; first += kPanel, ++panel) {
      std::visit(
          [&](auto& panels) { panels.pack(panel, values, &order[first], range.end - first); },
          file.panels);
    }
  });
  return file;
}

}  // namespace lowdim
