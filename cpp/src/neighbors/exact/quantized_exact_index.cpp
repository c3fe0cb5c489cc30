#include "neighbors/exact/quantized_exact_index.hpp"

#include "base/random.hpp"
#include "neighbors/exact/symmetric_search.hpp"

namespace lowdim {
namespace {

/// The later columns would widen the panels' bounds about as much as they separate the panels.
size_t get_leading_column_count(const CodePanels& panels) {
  return std::min(2 * panels.stages().front().end, kMaxLeadingCols);
}

}  // namespace

QuantizedExactIndex::QuantizedExactIndex(const MetricSpace& space, ThreadPool& thread_pool)
    : QuantizedIndex(space, thread_pool),
      panels_(space.norm(), choose_stages(codes_, space.norm()), codes_.encoded_indices.size()),
      spheres_{Matrix<std::int16_t>(panels_.count(), get_leading_column_count(panels_)),
               std::vector<DistanceKey>(panels_.count()), std::vector<float>(panels_.count()),
               Matrix<DistanceKey>(panels_.count(), kPanel)} {
  set_order(order_queries(codes_, thread_pool));
  thread_pool.parallel_for_blocks(codes_.encoded_indices.size(), kPanel, [&](Range range, size_t) {
    const Index* rows = &codes_.encoded_indices[range.begin];
    panels_.pack(range.begin / kPanel, codes_.values.view(), rows, range.size());
    compute_bounding_sphere(range.begin / kPanel, rows, range.size());
  });
}

std::vector<Index> QuantizedExactIndex::order_queries(const Codes& codes,
                                                      ThreadPool& thread_pool) const {
  return order_by_two_means(codes.values.view(), get_leading_column_count(panels_),
                            codes.encoded_indices, thread_pool);
}

void QuantizedExactIndex::compute_bounding_sphere(size_t panel, const Index* rows, size_t count) {
  const size_t cols = spheres_.centers.cols();
  std::int16_t* center = spheres_.centers.row(panel);
  compute_mean_code(codes_.values.view(), rows, count, cols, center);
  DistanceKey max_reduced_distance = 0;
  for (size_t i = 0; i < count; ++i) {
    const std::int16_t* code = codes_.values.row(rows[i]);
    const DistanceKey reduced = compute_code_distance(space_.norm(), code, center, cols);
    max_reduced_distance = std::max(max_reduced_distance, reduced);
    spheres_.center_products.row(panel)[i] =
        reduced - panels_.compute_norm_term(code, {0, cols / 2});
  }
  spheres_.terms[panel] = panels_.compute_norm_term(center, {0, cols / 2});
  // Unused lanes hold the origin.
  std::fill(spheres_.center_products.row(panel) + count, spheres_.center_products.row(panel + 1),
            spheres_.terms[panel]);
  spheres_.radii[panel] = static_cast<float>(space_.to_length(max_reduced_distance));
}

double QuantizedExactIndex::estimate_scanned_fraction(PerWorker<Reranker>& rerankers,
                                                      ThreadPool& thread_pool) const {
  const std::vector<Index>& rows = codes_.encoded_indices;
  const MatrixView<std::int16_t> codes = codes_.values.view();
  const size_t group_count = std::min<size_t>(8, rows.size() / 2048);
  const double scan_count =
      thread_pool.parallel_sum(group_count, 1, [&](Range range, size_t worker) {
        const size_t panel = draw_stratified_index(range.begin, group_count, rows.size() / kPanel);
        const auto scanner = make_staged_scanner(
            panels_, std::vector<float>(), PanelScan{codes, codes, kPanel}, rerankers[worker]);
        return static_cast<double>(
            make_panel_filter(panels_, spheres_, kPanel)
                ->scan_panels(codes, &rows[panel * kPanel], kPanel, *scanner));
      });
  return scan_count / static_cast<double>(group_count * kPanel * panels_.count());
}

bool QuantizedExactIndex::prefers_symmetric_search(PerWorker<Reranker>& rerankers,
                                                   ThreadPool& thread_pool) const {
  // The bounds of leading columns cannot skip a panel of wide samples that have only one stage.
  if (panels_.stages().size() == 1 && codes_.values.cols() >= 256) return true;
  // Its limits tighten more slowly, so it gains only where the filter skips almost nothing.
  return codes_.encoded_indices.size() >= 8192 &&
         estimate_scanned_fraction(rerankers, thread_pool) > 0.85;
}

void QuantizedExactIndex::search_encoded(const MetricSpace& queries, const Codes& codes, size_t k,
                                         const KnnResultHandler& handle_result,
                                         ThreadPool& thread_pool) const {
  const std::vector<Index>& rows = codes.encoded_indices;
  PerWorker<Reranker> rerankers = make_rerankers(queries, k, thread_pool);
  const CandidateHandler handle_candidates = [&](CandidateList& list, Index query, size_t worker) {
    handle_result(rerankers[worker].rerank(list, query, codes_.outlier_indices), worker);
  };
  // The block size keeps the candidate lists in cache and the tasks short, and gives every worker a
  // task.
  const auto choose_block_size = [&](size_t min_block_count) {
    const size_t max_size =
        std::min({(size_t{1} << 16) / k, (size_t{1} << 33) / codes_.values.size(),
                  rows.size() / std::max(min_block_count, 4 * thread_pool.size())});
    return std::clamp(max_size / kPanel * kPanel, kPanel, 16 * kPanel);
  };
  if (is_self_query(queries) && prefers_symmetric_search(rerankers, thread_pool) &&
      can_search_symmetric(codes, k)) {
    return search_symmetric(codes, panels_, choose_block_size(32), rerankers, handle_candidates,
                            thread_pool);
  }

  const size_t block_size = choose_block_size(1);
  std::vector<std::unique_ptr<PanelFilter>> filters(thread_pool.size());
  std::vector<std::unique_ptr<StagedScanner>> scanners(thread_pool.size());
  thread_pool.parallel_for_blocks(rows.size(), block_size, [&](Range range, size_t worker) {
    if (!filters[worker]) {
      filters[worker] = make_panel_filter(panels_, spheres_, block_size);
      scanners[worker] = make_staged_scanner(
          panels_, std::vector<float>(),
          PanelScan{codes_.values.view(), codes.values.view(), block_size}, rerankers[worker]);
    }
    StagedScanner& scanner = *scanners[worker];
    filters[worker]->scan_panels(codes.values.view(), &rows[range.begin], range.size(), scanner);
    for (size_t i = 0; i < range.size(); ++i)
      handle_candidates(scanner.get_candidates(i), rows[range.begin + i], worker);
    thread_pool.progress().add_units(range.size());
  });
}

}  // namespace lowdim
