#include "cluster/leiden/partition.hpp"

#include "graph/disjoint_set.hpp"

namespace lowdim {

Labels make_singletons(size_t vertex_count) {
  Labels labels(vertex_count);
  std::iota(labels.begin(), labels.end(), 0);
  return labels;
}

size_t renumber_labels(Labels& labels) {
  // 0 is a label that has not occurred.
  VertexArray<Index> numbers(labels.size());
  Index count = 0;
  for (Index& label : labels) {
    Index& number = numbers[label];
    count += number == 0 ? 1 : 0;
    number = number == 0 ? count : number;
    label = number - 1;
  }
  return count;
}

Csr<Index> group_by_key(const VertexArray<Index>& keys, size_t key_count) {
  Csr<Index> groups{std::vector<Range>(key_count), Matrix<Index>(keys.size())};
  for (const Index key : keys) ++groups.rows[key].end;
  size_t offset = 0;
  for (Range& row : groups.rows) {
    row.begin = offset;
    offset += std::exchange(row.end, offset);
  }
  for (Index index = 0; index < keys.size(); ++index)
    groups.entries[groups.rows[keys[index]].end++] = index;
  return groups;
}

VertexArray<double> compute_volumes(const LevelGraph& graph, const Labels& labels) {
  VertexArray<double> volumes(graph.size());
  for (size_t vertex = 0; vertex < graph.size(); ++vertex)
    volumes[labels[vertex]] += graph.degrees[vertex];
  return volumes;
}

void split_disconnected(const LevelGraph& graph, Labels& labels, Progress& progress) {
  // Afforest (Sutton, Ben-Nun and Barak, 2018): two edges of each vertex connect most of a
  // community, and only the vertices outside that majority need their other edges.
  const size_t n = graph.size();
  DisjointSet components(n);
  const auto unite_neighbors = [&](Index vertex, size_t max_count) {
    if (vertex % 4096 == 0) progress.poll();
    for (const Edge edge : graph.edges[vertex]) {
      if (labels[edge.target] != labels[vertex]) continue;
      // Linking to the lower root keeps the trees shallow.
      const Index first = components.find(vertex);
      const Index second = components.find(edge.target);
      components.unite(std::min(first, second), std::max(first, second));
      if (--max_count == 0) break;
    }
  };
  for (Index vertex = 0; vertex < n; ++vertex) {
    hwy::Prefetch(graph.edges[std::min<size_t>(vertex + 16, n - 1)].begin());
    unite_neighbors(vertex, 2);
  }

  // The Boyer-Moore majority vote, in each community.
  struct Vote {
    Index root = 0;
    Index lead = 0;
  };
  VertexArray<Vote> votes(n);
  VertexArray<Index> roots(n);
  for (Index vertex = 0; vertex < n; ++vertex) {
    roots[vertex] = components.find(vertex);
    Vote& vote = votes[labels[vertex]];
    if (vote.lead == 0) vote.root = roots[vertex];
    vote.lead = vote.root == roots[vertex] ? vote.lead + 1 : vote.lead - 1;
  }
  for (Index vertex = 0; vertex < n; ++vertex) {
    if (roots[vertex] != votes[labels[vertex]].root) unite_neighbors(vertex, n);
  }
  for (Index vertex = 0; vertex < n; ++vertex) labels[vertex] = components.find(vertex);
}

double compute_modularity(const LevelGraph& graph, const Labels& labels, double resolution,
                          ThreadPool& thread_pool) {
  if (graph.degree_sum == 0) return 0;
  const double cut_weight = thread_pool.parallel_sum(
      graph.size(), graph.get_block_size(1 << 15), [&](Range vertices, size_t) {
        double sum = 0;
        for (size_t vertex = vertices.begin; vertex < vertices.end; ++vertex) {
          for (const Edge edge : graph.edges[vertex])
            sum += mask_weight(edge.weight, labels[edge.target] != labels[vertex]);
        }
        return sum;
      });
  const VertexArray<double> volumes = compute_volumes(graph, labels);
  const double square_sum =
      std::inner_product(volumes.begin(), volumes.end(), volumes.begin(), 0.0);
  return 1 - cut_weight / graph.degree_sum -
         resolution * (square_sum / (graph.degree_sum * graph.degree_sum));
}

}  // namespace lowdim
