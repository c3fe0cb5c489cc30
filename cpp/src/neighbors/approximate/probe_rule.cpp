#include "neighbors/approximate/probe_rule.hpp"

namespace lowdim {
namespace {

/// With few intrinsic dimensions, one probe may reach the recall. Its misses would all lie along
/// the cells' boundaries, and cut a trajectory into pieces.
constexpr size_t kMinProbeCount = 6;
/// Scanning this many samples costs little beside the rest of a query. The misses that it avoids
/// would link samples by their cell, which slightly mixes the classes in an embedding.
constexpr size_t kMinScannedCount = 1700;
/// The fraction of the allowed misses that early termination may cause in each stage.
constexpr double kStageMissFraction = 0.05;
/// The same for the shortlists of `HeadPanels`.
constexpr double kHeadMissFraction = 0.25;
/// Bounds the error for a rare kind of query, which the sample does not represent.
constexpr double kMinStageFraction = 0.5;

/// A query is restarted if its heads hold less than this multiple of the median query's fraction of
/// the distances.
constexpr double kMinRelativeHeadFraction = 0.75;

/// The values of `get_value` for `items`, in descending order and followed by 0.
template <class Item, class GetValue>
std::vector<double> sort_values(const std::vector<Item>& items, const GetValue& get_value) {
  std::vector<double> values(items.size() + 1);
  std::transform(items.begin(), items.end(), values.begin(), get_value);
  std::sort(values.rbegin(), values.rend());
  return values;
}

/// The value that `count` of the `items` exceed, or 0 if there are too few items.
template <class Item, class GetValue>
double select_value(const std::vector<Item>& items, double count, const GetValue& get_value) {
  std::vector<double> values(items.size() + 1);
  std::transform(items.begin(), items.end(), values.begin(), get_value);
  double* selected = &values[std::min(static_cast<size_t>(count), items.size())];
  std::nth_element(values.data(), selected, values.data() + values.size(), std::greater<>());
  return *selected;
}

}  // namespace

ProbeCalibration::ProbeCalibration(const InvertedFile& file, size_t k,
                                   const ThreadPool& thread_pool)
    : file_(file),
      k_(k),
      rankers_(thread_pool, file.centroids),
      worker_requirements_(thread_pool) {}

void ProbeCalibration::add_query(const std::int16_t* code, KnnResult nearest, double kth_key,
                                 size_t worker) {
  // A sample with no code is compared with every query.
  std::vector<Index> rows;
  size_t neighbor_count = 0;
  for (size_t i = 0; i < nearest.count; ++i) {
    if (file_.sample_cells[nearest.indices[i]] == InvertedFile::kNoCell) continue;
    rows.push_back(nearest.indices[i]);
    neighbor_count += i < k_ ? 1 : 0;
  }
  if (neighbor_count == 0) return;
  std::vector<Requirement>& all = worker_requirements_[worker];
  all.resize(all.size() + neighbor_count);
  const Span<Requirement> requirements{&all[all.size() - neighbor_count], all.data() + all.size()};
  const auto set_cell_requirements = [&](size_t, const DistanceKey* keys) {
    const DistanceKey* keys_end = keys + file_.centroids.size();
    const DistanceKey nearest_key = *std::min_element(keys, keys_end);
    for (size_t i = 0; i < neighbor_count; ++i) {
      const DistanceKey key = keys[file_.sample_cells[rows[i]]];
      requirements[i].count =
          1 + std::count_if(keys, keys_end, [key](DistanceKey other) { return other < key; });
      requirements[i].relative_gap = (key - nearest_key) / (kth_key + 1);
    }
  };
  rankers_[worker].for_each_query(1, [code](size_t) { return code; }, set_cell_requirements);
  if (file_.get_head_panels() != nullptr)
    return set_head_requirements(code, rows, kth_key, requirements);
  set_stage_requirements(code, rows, kth_key, requirements);
}

void ProbeCalibration::set_stage_requirements(const std::int16_t* code,
                                              const std::vector<Index>& rows, double kth_key,
                                              Span<Requirement> requirements) const {
  const CodePanels& panels = std::get<CodePanels>(file_.panels);
  for (size_t i = 0; i < requirements.size(); ++i) {
    double partial_key = 0;
    for (size_t stage = 0; stage + 1 < panels.stages().size(); ++stage) {
      const Range pairs = panels.stages()[stage];
      partial_key +=
          compute_code_distance(panels.norm(), code + 2 * pairs.begin,
                                file_.codes.row(rows[i]) + 2 * pairs.begin, 2 * pairs.size());
      requirements[i].stage_fractions[stage] = static_cast<float>(partial_key / (kth_key + 1));
    }
  }
}

void ProbeCalibration::set_head_requirements(const std::int16_t* code,
                                             const std::vector<Index>& rows, double kth_key,
                                             Span<Requirement> requirements) const {
  std::vector<float> keys(rows.size());
  for (size_t i = 0; i < rows.size(); ++i)
    keys[i] = file_.get_head_panels()->compute_key(code, file_.codes, rows[i]);
  std::vector<float> sorted_keys = keys;
  std::sort(sorted_keys.begin(), sorted_keys.end());
  const float kth_head_key = sorted_keys[std::min(k_, rows.size()) - 1] + 1;
  for (size_t i = 0; i < requirements.size(); ++i) {
    requirements[i].head_rank =
        std::lower_bound(sorted_keys.begin(), sorted_keys.end(), keys[i]) - sorted_keys.begin();
    requirements[i].head_key_ratio = keys[i] / kth_head_key;
    requirements[i].kth_head_fraction = static_cast<float>(kth_head_key / (kth_key + 1));
  }
}

void ProbeCalibration::merge_queries(const ThreadPool& thread_pool) {
  for (size_t worker = 0; worker < thread_pool.size(); ++worker) {
    const std::vector<Requirement> items = std::move(worker_requirements_[worker]);
    requirements_.insert(requirements_.end(), items.begin(), items.end());
  }
  counts_ = sort_values(requirements_, [](const Requirement& item) { return item.count; });
  gaps_ = sort_values(requirements_, [](const Requirement& item) { return item.relative_gap; });
}

size_t ProbeCalibration::find_head_rank(double miss_count) const {
  return static_cast<size_t>(select_value(requirements_, miss_count,
                                          [](const Requirement& item) { return item.head_rank; }));
}

ProbeRule ProbeCalibration::choose_rule(double max_miss_count) const {
  // Both conditions are set so that each alone would miss the same number of neighbors.
  const auto is_sufficient = [&](Index rank) {
    const auto is_missed = [&](const Requirement& item) {
      return static_cast<double>(item.count) > counts_[rank] && item.relative_gap > gaps_[rank];
    };
    return static_cast<double>(std::count_if(requirements_.begin(), requirements_.end(),
                                             is_missed)) <= max_miss_count;
  };
  const std::vector<Index> ranks = make_index_range(counts_.size());
  const Index rank = *(std::partition_point(ranks.begin(), ranks.end(), is_sufficient) - 1);
  const size_t cheap_count = kMinScannedCount * file_.centroids.size() / file_.codes.rows;
  ProbeRule rule{std::max({static_cast<size_t>(counts_[rank]), kMinProbeCount, cheap_count}),
                 gaps_[rank],
                 {},
                 {}};
  if (file_.get_head_panels() != nullptr) {
    rule.head_rule = choose_head_rule(kHeadMissFraction * max_miss_count);
  } else {
    rule.stage_fractions = choose_stage_fractions(kStageMissFraction * max_miss_count);
  }
  return rule;
}

std::vector<float> ProbeCalibration::choose_stage_fractions(double miss_count) const {
  std::vector<float> fractions(std::get<CodePanels>(file_.panels).stages().size() - 1);
  for (size_t stage = 0; stage < fractions.size(); ++stage) {
    const double fraction =
        select_value(requirements_, miss_count,
                     [stage](const Requirement& item) { return item.stage_fractions[stage]; });
    fractions[stage] = static_cast<float>(std::clamp(fraction, kMinStageFraction, 1.0));
  }
  return fractions;
}

HeadRule ProbeCalibration::choose_head_rule(double miss_count) const {
  const double key_ratio =
      std::max(1.0, select_value(requirements_, miss_count,
                                 [](const Requirement& item) { return item.head_key_ratio; }));
  const double median_fraction =
      select_value(requirements_, 0.5 * static_cast<double>(requirements_.size()),
                   [](const Requirement& item) { return item.kth_head_fraction; });
  return {static_cast<float>(key_ratio),
          static_cast<float>(kMinRelativeHeadFraction * key_ratio * median_fraction),
          std::max(k_, find_head_rank(miss_count))};
}

}  // namespace lowdim
