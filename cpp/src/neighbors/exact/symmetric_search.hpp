#pragma once

#include "neighbors/quantized/code_panels.hpp"

namespace lowdim {

using CandidateHandler = std::function<void(CandidateList& list, Index query, size_t worker)>;

/// Whether `search_symmetric` has the memory for every sample's candidates.
bool can_search_symmetric(const Codes& codes, size_t k);

/// Finds the candidates of every indexed sample, and computes each pair's key only once. It skips
/// no panel. `panels` hold `codes.encoded_indices` in order, and `block_size` is a multiple of
/// `kPanel`.
void search_symmetric(const Codes& codes, const CodePanels& panels, size_t block_size,
                      PerWorker<Reranker>& rerankers, const CandidateHandler& handle_candidates,
                      ThreadPool& thread_pool);

}  // namespace lowdim
