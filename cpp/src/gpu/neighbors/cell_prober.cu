#include "gpu/neighbors/cell_prober.hpp"

#include "gpu/neighbors/block_scan.hpp"

namespace lowdim::gpu {
namespace {

/// Cells are probed in bands from near to far, so that the limits tighten early.
struct Band {
  /// The band includes this many nearest cells.
  Index nearest_count;
  /// If positive, it also includes the cells with at most this relative gap.
  float max_gap;
};

/// Sets of cells. Bit c % 32 of word c / 32 * `query_count` + q stands for query q and cell c.
struct CellSets {
  Index word_count;
  Buffer<std::uint32_t> probed;
  /// The cells of the current band.
  Buffer<std::uint32_t> pending;
};

/// Sets the pending cells, and returns each query's count of blocks in them.
Buffer<Index> select_band(Stream& stream, const InvertedFile& file, const CellRanking& ranking,
                          Band band, const CandidateLists& lists, CellSets& sets) {
  const Index query_count = lists.query_count;
  const DevicePointer<const Index> block_starts = file.block_starts.data();
  const DevicePointer<std::uint32_t> pending = sets.pending.data();
  launch(
      stream, sets.pending.size(),
      [=, model = ErrorModel(file.samples.cols()),
       cell_count = static_cast<Index>(file.centroids.count), distances = ranking.distances.view(),
       nearest = ranking.nearest.data(), states = lists.states, radii = file.radii.data(),
       probed = sets.probed.data()] LOWDIM_DEVICE(Index index) {
        const Index query = index % query_count;
        const Index first_cell = index / query_count * 32;
        const float limit = states[query].limit;
        float max_distance = nearest[query].distances[band.nearest_count - 1];
        if (band.max_gap > 0) {
          max_distance = band.max_gap == kInfinity<float>
                             ? kInfinity<float>
                             : std::max(max_distance,
                                        nearest[query].distances[0] + band.max_gap * limit * limit);
        }
        std::uint32_t bits = 0;
        LOWDIM_UNROLL
        for (Index bit = 0; bit < 32; ++bit) {
          const bool is_in_band =
              first_cell + bit < cell_count && distances(query, first_cell + bit) <= max_distance;
          bits |= is_in_band ? 1U << bit : 0;
        }
        bits &= ~probed[index];
        probed[index] |= bits;
        for (std::uint32_t remaining = bits; remaining != 0; remaining &= remaining - 1) {
          const Index bit = count_trailing_zeros(remaining);
          const Index cell = first_cell + bit;
          // By the triangle inequality. A distance that overflowed is at least this large.
          const bool is_beyond_limit =
              model.get_min_norm(std::min(distances(query, cell), 1e38F)) - radii[cell] > limit;
          if (is_beyond_limit || block_starts[cell] == block_starts[cell + 1]) bits ^= 1U << bit;
        }
        pending[index] = bits;
      });

  Buffer<Index> block_counts(stream, query_count);
  launch(
      stream, query_count,
      [=, word_count = sets.word_count, counts = block_counts.data()] LOWDIM_DEVICE(Index query) {
        Index count = 0;
        for (Index word = 0; word < word_count; ++word) {
          for (std::uint32_t bits = pending[word * query_count + query]; bits != 0;
               bits &= bits - 1) {
            const Index cell = 32 * word + count_trailing_zeros(bits);
            count += block_starts[cell + 1] - block_starts[cell];
          }
        }
        counts[query] = count;
      });
  return block_counts;
}

/// One round takes each query's blocks of a band whose ranks are in `ranks`.
struct Round {
  Range ranks;
  size_t probe_count = 0;
};

/// Divides a band into rounds of at most `max_probe_count` pairs, which must be at least the query
/// count.
std::vector<Round> plan_rounds(const std::vector<Index>& block_counts, size_t max_probe_count) {
  std::vector<size_t> histogram(*std::max_element(block_counts.begin(), block_counts.end()) + 1);
  for (const Index count : block_counts) ++histogram[count];
  std::vector<Round> rounds;
  size_t active_count = block_counts.size();
  for (size_t rank = 0; rank + 1 < histogram.size(); ++rank) {
    active_count -= histogram[rank];
    if (rounds.empty() || rounds.back().probe_count + active_count > max_probe_count)
      rounds.push_back({{rank, rank}});
    ++rounds.back().ranks.end;
    rounds.back().probe_count += active_count;
  }
  return rounds;
}

/// `cursors` holds each query's first block that no earlier round has passed.
Probes list_probes(Stream& stream, const InvertedFile& file, const CellSets& sets,
                   const Buffer<Index>& block_counts, const Round& round, Buffer<Index>& cursors) {
  const auto query_count = static_cast<Index>(block_counts.size());
  Probes probes{Buffer<Index>(stream, query_count + 1), Buffer<Index>(stream, round.probe_count),
                Buffer<Index>(stream, round.probe_count)};
  const DevicePointer<Index> starts = probes.starts.data();
  launch(stream, query_count + 1,
         [=, ranks = round.ranks, counts = block_counts.data()] LOWDIM_DEVICE(Index query) {
           starts[query] =
               query < query_count
                   ? std::clamp<size_t>(counts[query], ranks.begin, ranks.end) - ranks.begin
                   : 0;
         });
  convert_counts_to_offsets(stream, probes.starts);
  launch(stream, query_count,
         [=, is_first = round.ranks.begin == 0, pending = sets.pending.data(),
          blocks = file.blocks.data(), block_starts = file.block_starts.data(),
          cursors = cursors.data(), pair_queries = probes.queries.data(),
          pair_blocks = probes.blocks.data()] LOWDIM_DEVICE(Index query) {
           Index block = is_first ? 0 : cursors[query];
           const Index end = starts[query + 1];
           for (Index pair = starts[query]; pair < end; ++pair) {
             const Index cell = blocks[block].cell;
             Index word = cell / 32;
             std::uint32_t bits = pending[word * query_count + query] & (~0U << (cell % 32));
             while (bits == 0) bits = pending[++word * query_count + query];
             block = std::max(block, block_starts[32 * word + count_trailing_zeros(bits)]);
             pair_queries[pair] = query;
             pair_blocks[pair] = block++;
           }
           cursors[query] = block;
         });
  return probes;
}

}  // namespace

CellRanking rank_cells(Stream& stream, const InvertedFile& file, const CandidateLists& lists) {
  CellRanking ranking{compute_cell_distances(stream, file.centroids, lists.compute_distance.queries,
                                             lists.rows, lists.query_count),
                      Buffer<NearestCells>(stream, lists.query_count)};
  launch(
      stream, lists.query_count,
      [distances = ranking.distances.view(), cell_count = static_cast<Index>(file.centroids.count),
       results = ranking.nearest.data()] LOWDIM_DEVICE(Index query) {
        NearestCells nearest{};
        for (float& distance : nearest.distances) distance = kInfinity<float>;
        for (Index cell = 0; cell < cell_count; ++cell) {
          // An insertion without branches.
          float distance = distances(query, cell);
          for (float& ranked : nearest.distances) {
            const float larger = std::max(ranked, distance);
            ranked = std::min(ranked, distance);
            distance = larger;
          }
        }
        results[query] = nearest;
      });
  return ranking;
}

void probe_cells(Stream& stream, const InvertedFile& file, const CellRanking& ranking,
                 float max_gap, const CandidateLists& lists, Progress& progress) {
  const auto word_count = static_cast<Index>(ceil_div(file.centroids.count, 32));
  const size_t set_size = size_t{word_count} * lists.query_count;
  CellSets sets{word_count, make_filled_buffer(stream, set_size, std::uint32_t{0}),
                Buffer<std::uint32_t>(stream, set_size)};
  Buffer<Index> cursors(stream, lists.query_count);
  // The last gap must be positive, so that a query with fewer than k candidates probes every cell.
  const float last_gap = std::max(max_gap, 1e-6F);
  const Band bands[] = {{1, 0},
                        {3, 0},
                        {kMinProbeCount, 0},
                        {kMinProbeCount, std::min(last_gap / 2, 0.5F)},
                        {kMinProbeCount, last_gap}};
  for (const Band band : bands) {
    const Buffer<Index> block_counts = select_band(stream, file, ranking, band, lists, sets);
    for (const Round& round :
         plan_rounds(block_counts.download(), get_max_probe_count(file.samples.cols()))) {
      scan_blocks(stream, file, list_probes(stream, file, sets, block_counts, round, cursors),
                  lists);
      progress.poll();
    }
  }
}

}  // namespace lowdim::gpu
