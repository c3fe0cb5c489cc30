#include "gpu/runtime/algorithms.hpp"

#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include "gpu/runtime/launch.hpp"

namespace lowdim::gpu {

Buffer<Index> make_index_buffer(Stream& stream, size_t count) {
  Buffer<Index> indices(stream, count);
  launch(stream, count,
         [indices = indices.data()] LOWDIM_DEVICE(Index index) { indices[index] = index; });
  return indices;
}

Buffer<Index> copy_buffer(Stream& stream, const Buffer<Index>& source) {
  Buffer<Index> copy(stream, source.size());
  launch(stream, source.size(),
         [source = source.data(), copy = copy.data()] LOWDIM_DEVICE(Index index) {
           copy[index] = source[index];
         });
  return copy;
}

template <class Key>
Buffer<Index> sort_keys(Stream& stream, Buffer<Key>& keys) {
  Buffer<Index> offsets = make_index_buffer(stream, keys.size());
  Key* first = keys.data().get_library_address();
  thrust::stable_sort_by_key(make_policy(stream), first, first + keys.size(),
                             offsets.data().get_library_address());
  return offsets;
}
template Buffer<Index> sort_keys(Stream&, Buffer<std::uint64_t>&);

void convert_counts_to_offsets(Stream& stream, Buffer<Index>& counts) {
  Index* first = counts.data().get_library_address();
  thrust::exclusive_scan(make_policy(stream), first, first + counts.size(), first);
}

double compute_sum(Stream& stream, const Buffer<float>& values) {
  const float* first = values.data().get_library_address();
  return thrust::reduce(make_policy(stream), first, first + values.size(), 0.0);
}

Groups group_by_key(Stream& stream, Buffer<Index> keys, size_t key_count) {
  Groups groups{sort_keys(stream, keys), Buffer<Index>(stream, key_count + 1)};
  launch(stream, key_count + 1,
         [sorted = keys.data(), count = static_cast<Index>(keys.size()),
          starts = groups.starts.data()] LOWDIM_DEVICE(Index key) {
           starts[key] = find_lower_bound(sorted, count, key);
         });
  return groups;
}

}  // namespace lowdim::gpu
