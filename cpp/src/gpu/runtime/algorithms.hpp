// Thrust's algorithms, which are compiled once. Each gives equal bits in every run on one device.
#pragma once

#include "gpu/runtime/buffer.hpp"

namespace lowdim::gpu {

/// The indices from 0 to `count` - 1.
Buffer<Index> make_index_buffer(Stream& stream, size_t count);
Buffer<Index> copy_buffer(Stream& stream, const Buffer<Index>& source);

/// Sorts `keys`, and returns their previous offsets. Equal keys keep their order.
template <class Key>
Buffer<Index> sort_keys(Stream& stream, Buffer<Key>& keys);

/// Replaces each count by the sum of those before it. The last becomes the total of the others, and
/// must be initialized.
void convert_counts_to_offsets(Stream& stream, Buffer<Index>& counts);

double compute_sum(Stream& stream, const Buffer<float>& values);

/// The items with key i are `items[starts[i]]` to `items[starts[i + 1] - 1]`, in ascending order.
struct Groups {
  Buffer<Index> items;
  Buffer<Index> starts;
};

/// Groups the offsets of `keys`, which are below `key_count`, by key.
Groups group_by_key(Stream& stream, Buffer<Index> keys, size_t key_count);

}  // namespace lowdim::gpu
