#include "cluster/hierarchy/dendrogram.hpp"

#include "base/validation.hpp"
#include "lowdim/linkage.hpp"

namespace lowdim {

void check_linkage_matrix(MatrixView<double> tree) {
  require(tree.cols == 4, Parameter("linkage_matrix"), " must have 4 columns, got ", tree.cols);
  for (size_t row = 0; row < tree.rows; ++row) {
    for (const double child : {tree.row(row)[0], tree.row(row)[1]}) {
      require(child >= 0 && child <= static_cast<double>(tree.rows + row), "row ", Row{row}, " of ",
              Parameter("linkage_matrix"), " merges cluster ", child, ", which does not exist yet");
    }
  }
}

void sort_by_height(std::vector<Merge>& merges) {
  std::vector<std::pair<double, size_t>> keys(merges.size());
  for (size_t i = 0; i < keys.size(); ++i) keys[i] = {merges[i].height, i};
  std::sort(keys.begin(), keys.end());
  const std::vector<Merge> unsorted = merges;
  for (size_t i = 0; i < keys.size(); ++i) merges[i] = unsorted[keys[i].second];
}

Matrix<double> to_linkage_matrix(const std::vector<Merge>& merges, size_t sample_count) {
  Matrix<double> tree(sample_count - 1, 4);
  DisjointSet sets(sample_count);
  std::vector<Index> node_of = make_index_range(sample_count);
  std::vector<double> sizes(sample_count, 1);
  size_t merge_count = 0;
  for (const Merge& merge : merges) {
    const Index first = sets.find(merge.first);
    const Index second = sets.find(merge.second);
    if (!sets.unite(first, second)) continue;
    double* out = tree.row(merge_count);
    std::tie(out[0], out[1]) = std::minmax(node_of[first], node_of[second]);
    out[2] = merge.height;
    out[3] = sizes[first] += sizes[second];
    node_of[first] = sample_count + merge_count++;
  }
  return tree;
}

std::vector<std::int64_t> cut(MatrixView<double> linkage_matrix, std::int64_t n_clusters) {
  check_linkage_matrix(linkage_matrix);
  const size_t sample_count = linkage_matrix.rows + 1;
  require(n_clusters >= 1 && static_cast<size_t>(n_clusters) <= sample_count,
          Parameter("n_clusters"), " must be from 1 to n_samples=", sample_count, ", got ",
          n_clusters);
  DisjointSet sets(2 * sample_count);
  for (size_t merge = 0; merge < sample_count - n_clusters; ++merge) {
    for (size_t side = 0; side < 2; ++side)
      sets.unite(sample_count + merge, static_cast<Index>(linkage_matrix.row(merge)[side]));
  }
  std::vector<std::int64_t> label_of(2 * sample_count, -1);
  std::vector<std::int64_t> labels(sample_count);
  std::int64_t next_label = 0;
  for (Index row = 0; row < sample_count; ++row) {
    std::int64_t& label = label_of[sets.find(row)];
    if (label < 0) label = next_label++;
    labels[row] = label;
  }
  return labels;
}

std::int64_t clusters_below(MatrixView<double> linkage_matrix, double distance_threshold) {
  check_linkage_matrix(linkage_matrix);
  require(distance_threshold >= 0, Parameter("distance_threshold"), " must not be negative, got ",
          distance_threshold);
  std::int64_t cluster_count = 1;
  for (size_t merge = 0; merge < linkage_matrix.rows; ++merge)
    cluster_count += linkage_matrix.row(merge)[2] >= distance_threshold ? 1 : 0;
  return cluster_count;
}

}  // namespace lowdim
