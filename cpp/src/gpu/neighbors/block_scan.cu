#include "gpu/neighbors/block_scan.hpp"

namespace lowdim::gpu {
namespace {

/// The query count of one matrix product.
constexpr Index kTileSize = 64;
constexpr Index kWordsPerBlock = kBlockSize / 32;
constexpr Index kNoPair = ~Index{0};

/// The pairs, in tiles of one block. Slot s is column s % `kTileSize` of tile s / `kTileSize`.
struct Tiles {
  Buffer<Index> blocks;
  /// By slot. The padding of a block's last tile is `kNoPair`.
  Buffer<Index> pairs;
  /// By slot: the residual of the query in the block's cell.
  Buffer<Vector<4>> residuals{};
  /// For each tile, one row for each sample of its block.
  Buffer<float> products{};
};

LOWDIM_DEVICE size_t get_product_offset(Index slot) {
  return size_t{slot / kTileSize} * kTileSize * kBlockSize + slot % kTileSize;
}

/// What the filter leaves of one pair.
struct alignas(16) FilteredPair {
  Index slot;
  Index first_position;
  float squared_norm;
  /// Bit i is set if word i of the pair's mask is not 0. The other words are not written.
  std::uint32_t nonzero_words;
};

Tiles arrange_tiles(Stream& stream, const Probes& probes, Index block_count) {
  const Groups groups = group_by_key(stream, copy_buffer(stream, probes.blocks), block_count);
  const DevicePointer<const Index> pair_starts = groups.starts.data();
  Buffer<Index> tile_start_buffer(stream, block_count + 1);
  const DevicePointer<Index> tile_starts = tile_start_buffer.data();
  launch(stream, block_count + 1, [=] LOWDIM_DEVICE(Index block) {
    tile_starts[block] =
        block < block_count ? ceil_div(pair_starts[block + 1] - pair_starts[block], kTileSize) : 0;
  });
  convert_counts_to_offsets(stream, tile_start_buffer);

  const size_t tile_count = tile_start_buffer.download_last();
  Tiles tiles{Buffer<Index>(stream, tile_count), Buffer<Index>(stream, tile_count * kTileSize)};
  launch(stream, tiles.pairs.size(),
         [=, items = groups.items.data(), blocks = tiles.blocks.data(),
          pairs = tiles.pairs.data()] LOWDIM_DEVICE(Index slot) {
           const Index block = find_lower_bound(tile_starts, block_count, slot / kTileSize + 1) - 1;
           const Index item = pair_starts[block] + slot - tile_starts[block] * kTileSize;
           pairs[slot] = item < pair_starts[block + 1] ? items[item] : kNoPair;
           if (slot % kTileSize == 0) blocks[slot / kTileSize] = block;
         });
  return tiles;
}

void multiply_tiles(Stream& stream, const InvertedFile& file, const Probes& probes,
                    const CandidateLists& lists, Tiles& tiles) {
  const SampleView queries = lists.compute_distance.queries;
  const Index vector_count = get_vector_count(queries.cols);
  const DevicePointer<const Block> blocks = file.blocks.data();
  const DevicePointer<const Index> tile_blocks = tiles.blocks.data();
  tiles.residuals = Buffer<Vector<4>>(stream, tiles.pairs.size() * vector_count);
  const DevicePointer<Vector<4>> residuals = tiles.residuals.data();
  launch(stream, tiles.residuals.size(),
         [=, pairs = tiles.pairs.data(), pair_queries = probes.queries.data(), rows = lists.rows,
          scale = file.centroids.scale, centers = file.centers.data()] LOWDIM_DEVICE(Index index) {
           const Index slot = index / vector_count;
           const Index pair = pairs[slot];
           const size_t cell = blocks[tile_blocks[slot / kTileSize]].cell;
           residuals[index] = pair == kNoPair ? Vector<4>{}
                                              : compute_residual(queries, rows[pair_queries[pair]],
                                                                 4 * (index % vector_count), scale,
                                                                 centers + cell * queries.cols);
         });

  const size_t tile_count = tiles.blocks.size();
  tiles.products = Buffer<float>(stream, tiles.pairs.size() * kBlockSize);
  Buffer<DevicePointer<const float>> factors(stream, 2 * tile_count);
  Buffer<DevicePointer<float>> outputs(stream, tile_count);
  launch(
      stream, tile_count,
      [=, samples = file.residuals.data(), products = tiles.products.data(),
       factors = factors.data(), outputs = outputs.data()] LOWDIM_DEVICE(Index tile) {
        const size_t first_position = blocks[tile_blocks[tile]].first_position;
        factors[tile] = (residuals + size_t{tile} * kTileSize * vector_count).cast<const float>();
        factors[tile_count + tile] = (samples + first_position * vector_count).cast<const float>();
        outputs[tile] = products + get_product_offset(tile * kTileSize);
      });
  stream.multiply({factors.data(), factors.data() + tile_count, outputs.data(), tile_count,
                   kTileSize, kBlockSize, size_t{4} * vector_count});
}

/// Sets a bit of `masks` for each product that does not exclude its sample. This pass reads all the
/// products, with one thread for each pair, and leaves few to the one thread of a query.
void filter_products(Stream& stream, const InvertedFile& file, const Probes& probes,
                     const CandidateLists& lists, const Tiles& tiles,
                     DevicePointer<FilteredPair> filtered, DevicePointer<std::uint32_t> masks) {
  launch(stream, tiles.pairs.size(),
         [=, model = ErrorModel(file.samples.cols()),
          vector_count = get_vector_count(file.samples.cols()), pairs = tiles.pairs.data(),
          pair_queries = probes.queries.data(), tile_blocks = tiles.blocks.data(),
          blocks = file.blocks.data(), residuals = tiles.residuals.data(),
          all_products = tiles.products.data(), all_norms = file.squared_norms.data(),
          order = file.cells.items.data()] LOWDIM_DEVICE(Index slot) {
           const Index pair = pairs[slot];
           if (pair == kNoPair) return;
           const Index query = pair_queries[pair];
           const Block block = blocks[tile_blocks[slot / kTileSize]];
           const QueryState& state = lists.states[query];
           const float squared_norm =
               compute_squared_norm(residuals + size_t{slot} * vector_count, vector_count);
           const float threshold = model.get_threshold(squared_norm, state.limit);
           const bool is_resolved = state.is_resolved;
           std::uint32_t nonzero_words = 0;
           for (Index first = 0; first < block.size; first += 32) {
             const DevicePointer<const float> products =
                 all_products + (get_product_offset(slot) + size_t{first} * kTileSize);
             const DevicePointer<const float> norms = all_norms + (block.first_position + first);
             std::uint32_t bits = 0;
             LOWDIM_UNROLL
             for (Index bit = 0; bit < 32; ++bit) {
               const bool is_far =
                   model.get_norm_weight() * norms[bit] - 2 * products[size_t{bit} * kTileSize] >
                   threshold;
               bits |= is_far ? 0 : 1U << bit;
             }
             if (block.size - first < 32) bits &= (1U << (block.size - first)) - 1;
             // The bounds of a resolved query exclude too few samples.
             for (std::uint32_t remaining = is_resolved ? bits : 0; remaining != 0;
                  remaining &= remaining - 1) {
               const Index bit = count_trailing_zeros(remaining);
               Candidate candidate{{}, order[block.first_position + first + bit]};
               candidate.reduced_distance =
                   lists.compute_distance(lists.rows[query], candidate.sample);
               if (!candidate.is_nearer_than(state.exact_limit)) bits ^= 1U << bit;
             }
             if (bits == 0) continue;
             masks[size_t{pair} * kWordsPerBlock + first / 32] = bits;
             nonzero_words |= 1U << (first / 32);
           }
           filtered[pair] = {slot, block.first_position, squared_norm, nonzero_words};
         });
}

void collect_candidates(Stream& stream, const InvertedFile& file, const Probes& probes,
                        const CandidateLists& lists, const Tiles& tiles,
                        DevicePointer<const FilteredPair> filtered,
                        DevicePointer<const std::uint32_t> masks) {
  launch(stream, lists.query_count,
         [=, model = ErrorModel(file.samples.cols()), starts = probes.starts.data(),
          products = tiles.products.data(), norms = file.squared_norms.data(),
          order = file.cells.items.data()] LOWDIM_DEVICE(Index query) {
           Index next_pair = starts[query];
           const Index end_pair = starts[query + 1];
           if (next_pair == end_pair) return;
           const DevicePointer<Candidate> list = lists.get_list(query);
           QueryState state = lists.states[query];
           FilteredPair pair{};
           Index word = 0;
           std::uint32_t bits = 0;
           // The loops are flat, so that the threads of a warp prune at the same time.
           for (bool is_done = false; !is_done;) {
             while (state.count < lists.capacity) {
               if (bits == 0) {
                 while (pair.nonzero_words == 0 && next_pair < end_pair)
                   pair = filtered[next_pair++];
                 is_done = pair.nonzero_words == 0;
                 if (is_done) break;
                 word = count_trailing_zeros(pair.nonzero_words);
                 pair.nonzero_words &= pair.nonzero_words - 1;
                 bits = masks[size_t{next_pair - 1} * kWordsPerBlock + word];
               }
               const Index offset = 32 * word + count_trailing_zeros(bits);
               bits &= bits - 1;
               const Index position = pair.first_position + offset;
               const Candidate candidate{
                   {model.compute_bounds(
                       pair.squared_norm, norms[position],
                       products[get_product_offset(pair.slot) + size_t{offset} * kTileSize])},
                   order[position]};
               if (candidate.bounds.lower <= state.limit) list[state.count++] = candidate;
             }
             if (state.count >= lists.k + (state.limit < kInfinity<float> ? lists.k / 4 + 4 : 0))
               lists.prune(query, state);
             if (2 * state.count > lists.k + lists.capacity) lists.resolve(query, state);
           }
           lists.states[query] = state;
         });
}

size_t get_slot_bytes(size_t cols) {
  return sizeof(float) * kBlockSize + sizeof(Vector<4>) * get_vector_count(cols);
}

}  // namespace

size_t get_max_probe_count(size_t cols) {
  return ceil_div(get_workspace_bytes(), get_slot_bytes(cols));
}

double estimate_scan_bytes(Points samples, size_t query_count) {
  constexpr size_t kPairBytes = 80;
  const size_t block_count = samples.rows() / kBlockSize + choose_cell_count(samples.rows());
  const size_t pair_count =
      std::min(get_max_probe_count(samples.cols()), query_count * block_count);
  const size_t slot_count = pair_count + std::min(pair_count, block_count) * kTileSize;
  return static_cast<double>(slot_count * (get_slot_bytes(samples.cols()) + kPairBytes));
}

void scan_blocks(Stream& stream, const InvertedFile& file, const Probes& probes,
                 const CandidateLists& lists) {
  Tiles tiles = arrange_tiles(stream, probes, file.blocks.size());
  multiply_tiles(stream, file, probes, lists, tiles);
  Buffer<FilteredPair> filtered(stream, probes.blocks.size());
  Buffer<std::uint32_t> masks(stream, probes.blocks.size() * kWordsPerBlock);
  filter_products(stream, file, probes, lists, tiles, filtered.data(), masks.data());
  collect_candidates(stream, file, probes, lists, tiles, filtered.data(), masks.data());
}

}  // namespace lowdim::gpu
