#include "cluster/hdbscan/cluster_selection.hpp"

#include <tuple>

#include "base/validation.hpp"
#include "cluster/hierarchy/dendrogram.hpp"

namespace lowdim {
namespace {

constexpr std::int64_t kNoNode = -1;

std::int64_t add_node(CondensedTree& tree, std::int64_t parent, double size, double lambda) {
  tree.parents.push_back(parent);
  tree.sizes.push_back(static_cast<std::int64_t>(size));
  tree.birth_lambdas.push_back(lambda);
  tree.death_lambdas.push_back(lambda);
  tree.stabilities.push_back(0);
  return static_cast<std::int64_t>(tree.parents.size()) - 1;
}

/// Visits the merges from the last to the first, so that each follows its parent.
CondensedTree condense_tree(MatrixView<double> linkage_matrix, double min_cluster_size) {
  constexpr double kNotLeft = -1;
  const size_t n = linkage_matrix.rows + 1;
  CondensedTree tree;
  add_node(tree, kNoNode, static_cast<double>(n), 0);
  // For each sample and then each merge: its node, and the lambda at which it leaves that node.
  std::vector<std::int64_t> nodes(2 * n - 1);
  std::vector<double> lambdas(2 * n - 1, kNotLeft);
  for (size_t merge = n - 1; merge-- > 0;) {
    const double* row = linkage_matrix.row(merge);
    const size_t children[] = {static_cast<size_t>(row[0]), static_cast<size_t>(row[1])};
    const std::int64_t node = nodes[n + merge];
    for (const size_t child : children) {
      nodes[child] = node;
      lambdas[child] = lambdas[n + merge];
    }
    if (lambdas[n + merge] != kNotLeft) continue;

    const double lambda = 1 / std::abs(row[2]);
    const auto get_size = [&](size_t child) {
      return child < n ? 1 : linkage_matrix.row(child - n)[3];
    };
    // Samples at distance 0 are inseparable, whatever the order of their merges.
    const auto is_cluster = [&](size_t child) {
      return get_size(child) >= min_cluster_size && std::isfinite(lambda);
    };
    const bool is_split = is_cluster(children[0]) && is_cluster(children[1]);
    tree.death_lambdas[node] = lambda;
    for (const size_t child : children) {
      if (is_cluster(child) && !is_split) continue;
      tree.stabilities[node] += (lambda - tree.birth_lambdas[node]) * get_size(child);
      if (is_split) {
        nodes[child] = add_node(tree, node, get_size(child), lambda);
      } else {
        lambdas[child] = lambda;
      }
    }
  }
  tree.sample_nodes.assign(nodes.data(), nodes.data() + n);
  tree.sample_lambdas.assign(lambdas.data(), lambdas.data() + n);
  return tree;
}

/// Marks each node that is at least as stable as the best selection among its descendants.
std::vector<bool> mark_stable_nodes(const CondensedTree& tree,
                                    const ClusterSelectionOptions& options) {
  const size_t count = tree.parents.size();
  std::vector<bool> is_marked(count);
  std::vector<double> descendant_stabilities(count);
  const auto is_stable = [&](size_t node, std::int64_t size) {
    return tree.stabilities[node] >= descendant_stabilities[node] &&
           size <= options.max_cluster_size.value_or(size);
  };
  for (size_t node = count - 1; node > 0; --node) {
    is_marked[node] = is_stable(node, tree.sizes[node]);
    descendant_stabilities[tree.parents[node]] +=
        is_marked[node] ? tree.stabilities[node] : descendant_stabilities[node];
  }
  // The root's members are the samples that remain when it splits.
  is_marked[0] =
      options.allow_single_cluster && is_stable(0, count > 1 ? tree.sizes[1] + tree.sizes[2] : 0);
  return is_marked;
}

std::vector<bool> mark_leaf_nodes(const CondensedTree& tree) {
  std::vector<bool> is_marked(tree.parents.size(), true);
  is_marked[0] = false;
  for (size_t node = 1; node < is_marked.size(); ++node) is_marked[tree.parents[node]] = false;
  return is_marked;
}

/// For each node, its highest marked ancestor or itself, or `kNoNode`.
std::vector<std::int64_t> find_marked_ancestors(const CondensedTree& tree,
                                                const std::vector<bool>& is_marked) {
  std::vector<std::int64_t> ancestors(is_marked.size(), kNoNode);
  for (size_t node = 0; node < is_marked.size(); ++node) {
    if (node > 0) ancestors[node] = ancestors[tree.parents[node]];
    if (ancestors[node] == kNoNode && is_marked[node])
      ancestors[node] = static_cast<std::int64_t>(node);
  }
  return ancestors;
}

/// For each marked node born below the epsilon distance, marks its nearest ancestor born above it
/// (Malzer and Baum, 2020).
void mark_epsilon_ancestors(const CondensedTree& tree, const ClusterSelectionOptions& options,
                            std::vector<bool>& is_marked) {
  const double epsilon = options.cluster_selection_epsilon;
  std::vector<size_t> replacements(is_marked.size());
  for (size_t node = 1; node < is_marked.size(); ++node) {
    const size_t parent = tree.parents[node];
    // Tied splits give the root more than two children, through nodes of zero lifetime.
    if (tree.birth_lambdas[node] == tree.death_lambdas[0]) {
      replacements[node] = options.allow_single_cluster ? 0 : node;
    } else {
      replacements[node] = 1 / tree.birth_lambdas[parent] > epsilon ? parent : replacements[parent];
    }
    if (is_marked[node] && 1 / tree.birth_lambdas[node] < epsilon)
      is_marked[replacements[node]] = true;
  }
}

/// Sets the labels and probabilities, given each node's selected ancestor.
void label_samples(const std::vector<std::int64_t>& ancestors, double epsilon,
                   ClusterSelection& result) {
  const CondensedTree& tree = result.condensed_tree;
  const size_t n = tree.sample_nodes.size();
  // The root is born at lambda 0, which would leave no noise.
  const double root_lambda = epsilon > 0 ? 1 / epsilon : tree.death_lambdas[0];
  result.labels.assign(n, -1);
  result.probabilities.assign(n, 0);
  std::vector<size_t> member_counts(ancestors.size());
  std::vector<size_t> first_members(ancestors.size());
  for (size_t sample = 0; sample < n; ++sample) {
    const std::int64_t node = ancestors[tree.sample_nodes[sample]];
    const double lambda = tree.sample_lambdas[sample];
    if (node == kNoNode || (node == 0 && lambda < root_lambda)) continue;
    result.labels[sample] = node;
    result.probabilities[sample] = compute_probability(lambda, tree.death_lambdas[node]);
    if (member_counts[node]++ > 0) continue;
    first_members[node] = sample;
    result.cluster_nodes.push_back(node);
  }
  std::sort(result.cluster_nodes.begin(), result.cluster_nodes.end(),
            [&](std::int64_t a, std::int64_t b) {
              return std::tie(member_counts[b], first_members[a]) <
                     std::tie(member_counts[a], first_members[b]);
            });
  std::vector<std::int64_t> label_of(ancestors.size());
  for (const std::int64_t node : result.cluster_nodes) {
    label_of[node] = static_cast<std::int64_t>(result.cluster_min_lambdas.size());
    result.cluster_min_lambdas.push_back(node == 0 ? root_lambda : tree.birth_lambdas[node]);
  }
  for (std::int64_t& label : result.labels) label = label < 0 ? label : label_of[label];
}

std::vector<double> compute_outlier_scores(const CondensedTree& tree) {
  // The infinite lambda of duplicates would give the score 1 to every sample of their ancestors.
  std::vector<double> max_lambdas = tree.birth_lambdas;
  for (size_t sample = 0; sample < tree.sample_nodes.size(); ++sample) {
    double& maximum = max_lambdas[tree.sample_nodes[sample]];
    if (std::isfinite(tree.sample_lambdas[sample]))
      maximum = std::max(maximum, tree.sample_lambdas[sample]);
  }
  for (size_t node = max_lambdas.size() - 1; node > 0; --node) {
    double& maximum = max_lambdas[tree.parents[node]];
    maximum = std::max(maximum, max_lambdas[node]);
  }
  std::vector<double> scores(tree.sample_nodes.size());
  for (size_t sample = 0; sample < scores.size(); ++sample) {
    scores[sample] = 1 - compute_probability(tree.sample_lambdas[sample],
                                             max_lambdas[tree.sample_nodes[sample]]);
  }
  return scores;
}

}  // namespace

void check_selection_options(const ClusterSelectionOptions& options) {
  require(options.min_cluster_size >= 2, Parameter("min_cluster_size"), " must be at least 2, got ",
          options.min_cluster_size);
  require(options.max_cluster_size.value_or(1) >= 1, Parameter("max_cluster_size"),
          " must be at least 1, got ", options.max_cluster_size.value_or(1));
  require(options.cluster_selection_epsilon >= 0, Parameter("cluster_selection_epsilon"),
          " must not be negative, got ", options.cluster_selection_epsilon);
}

ClusterSelection select_clusters(MatrixView<double> linkage_matrix,
                                 const ClusterSelectionOptions& options) {
  check_selection_options(options);
  require_shape("linkage_matrix", linkage_matrix.rows, linkage_matrix.cols);
  check_linkage_matrix(linkage_matrix);
  ClusterSelection result;
  result.condensed_tree =
      condense_tree(linkage_matrix, static_cast<double>(options.min_cluster_size));
  const CondensedTree& tree = result.condensed_tree;
  std::vector<bool> is_marked = options.cluster_selection_method == ClusterSelectionMethod::eom
                                    ? mark_stable_nodes(tree, options)
                                    : mark_leaf_nodes(tree);
  // Only the highest marked nodes are selected, and only they may be replaced by an ancestor.
  const std::vector<std::int64_t> ancestors = find_marked_ancestors(tree, is_marked);
  for (size_t node = 0; node < is_marked.size(); ++node)
    is_marked[node] = ancestors[node] == static_cast<std::int64_t>(node);
  mark_epsilon_ancestors(tree, options, is_marked);
  label_samples(find_marked_ancestors(tree, is_marked), options.cluster_selection_epsilon, result);
  result.outlier_scores = compute_outlier_scores(tree);
  return result;
}

}  // namespace lowdim
