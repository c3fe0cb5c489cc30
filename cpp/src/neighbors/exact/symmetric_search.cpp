#include "neighbors/exact/symmetric_search.hpp"

#include <mutex>

#include "base/system_resources.hpp"
#include "neighbors/quantized/panel_scanner.hpp"

namespace lowdim {

bool can_search_symmetric(const Codes& codes, size_t k) {
  constexpr size_t kSmallBytes = size_t{1} << 27;
  const size_t bytes =
      codes.encoded_indices.size() * Reranker::capacity(k) * (sizeof(DistanceKey) + sizeof(Index));
  return bytes <= std::max(kSmallBytes, 8 * codes.values.size()) &&
         4 * static_cast<double>(bytes) <= get_available_memory();
}

void search_symmetric(const Codes& codes, const CodePanels& panels, size_t block_size,
                      PerWorker<Reranker>& rerankers, const CandidateHandler& handle_candidates,
                      ThreadPool& thread_pool) {
  const std::vector<Index>& rows = codes.encoded_indices;
  const std::vector<Index> offsets = make_index_range(block_size);
  // By position in `rows`. Their order of insertion varies, but the exact result cannot.
  CandidateLists lists(panels.count() * kPanel, Reranker::capacity(rerankers[0].k()));
  for (size_t i = 0; i < lists.size(); ++i) lists.reset(i, ScalarQuantizer::kLargestKey);
  std::vector<std::mutex> panel_mutexes(panels.count());

  PerWorker<std::unique_ptr<StagedScanner>> scanners(thread_pool);
  // Calls `scan(scanner)` for the queries of `block`, and adds their candidates to `lists`.
  const auto scan_block = [&](Range block, size_t worker, const auto& scan) {
    std::unique_ptr<StagedScanner>& scanner = scanners[worker];
    if (!scanner) {
      scanner = make_staged_scanner(panels, std::vector<float>(),
                                    PanelScan{codes.values.view(), codes.values.view(), block_size},
                                    rerankers[worker]);
    }
    scanner->load(&rows[block.begin], block.size());
    for (size_t i = block.begin; i < block.end; ++i) {
      const std::lock_guard lock(panel_mutexes[i / kPanel]);
      scanner->get_candidates(i - block.begin).limit = lists[i].limit;
      scanner->prune(i - block.begin);
    }
    scan(*scanner);
    for (size_t i = block.begin; i < block.end; ++i) {
      const std::lock_guard lock(panel_mutexes[i / kPanel]);
      const CandidateList& found = scanner->get_candidates(i - block.begin);
      for (size_t j = 0; j < found.count; ++j)
        rerankers[worker].append(lists[i], rows[i], found.rows[j], found.keys[j]);
      rerankers[worker].prune(lists[i], rows[i]);
    }
  };

  // The pairs within each block come first, since they give every sample a limit.
  thread_pool.parallel_for_blocks(rows.size(), block_size, [&](Range block, size_t worker) {
    scan_block(block, worker, [&](StagedScanner& scanner) {
      scanner.scan({block.begin / kPanel, ceil_div(block.end, kPanel)}, offsets.data(),
                   block.size());
    });
  });
  // A block is paired with the next half of the blocks, cyclically, so that tasks are equally long.
  const size_t block_count = ceil_div(rows.size(), block_size);
  thread_pool.parallel_for_blocks(rows.size(), block_size, [&](Range block, size_t worker) {
    const size_t index = block.begin / block_size;
    const size_t partner_count = (block_count - (2 * index < block_count ? 0 : 1)) / 2;
    scan_block(block, worker, [&](StagedScanner& scanner) {
      for (size_t step = 1; step <= partner_count; ++step) {
        const size_t first = (index + step) % block_count * block_size / kPanel;
        const size_t end = std::min(first + block_size / kPanel, panels.count());
        for (size_t panel = first; panel < end; ++panel) {
          const std::lock_guard lock(panel_mutexes[panel]);
          scanner.scan_mutually(panel, offsets.data(), block.size(), &lists[panel * kPanel]);
        }
      }
    });
    thread_pool.progress().add_units(block.size());
  });
  thread_pool.parallel_for_blocks(rows.size(), kPanel, [&](Range range, size_t worker) {
    for (size_t i = range.begin; i < range.end; ++i) handle_candidates(lists[i], rows[i], worker);
  });
}

}  // namespace lowdim
