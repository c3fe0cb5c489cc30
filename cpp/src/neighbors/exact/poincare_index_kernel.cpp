#include "neighbors/exact/poincare_index.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "neighbors/exact/poincare_index_kernel.cpp"
#include <hwy/foreach_target.h>

#include "linalg/tile-inl.hpp"
#include "neighbors/common/candidate_list-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace lowdim::HWY_NAMESPACE {

class GroupScanner {
 public:
  GroupScanner(const PoincareIndex::Groups& groups, MatrixView<double> weighted,
               CandidateList* lists)
      : groups_(groups),
        weighted_(weighted),
        dims_(weighted.cols - 1),
        lists_(lists),
        query_columns_(make_filled_matrix(dims_, kMaxQueries, 0.0)) {
    std::fill_n(limits_, kMaxQueries, -1.0);
    for (size_t q = 0; q < weighted.rows; ++q) {
      for (size_t axis = 0; axis < dims_; ++axis)
        query_columns_.row(axis)[q] = weighted.row(q)[axis];
      update_bounds(q);
    }
  }

  void visit(size_t group, const Index* queries, Reranker& reranker) {
    Index active[kMaxQueries + kMaxLanes];
    const size_t count = select(group, active);
    for (size_t first = 0; first < count; first += kTileRows)
      compare(group, active + first, std::min(kTileRows, count - first));
    for (size_t i = 0; i < count; ++i) {
      if (!reranker.needs_pruning(lists_[active[i]])) continue;
      reranker.prune(lists_[active[i]], queries[active[i]]);
      update_bounds(active[i]);
    }
  }

 private:
  static constexpr size_t kMaxQueries = PoincareIndex::kMaxQueries;

  void update_bounds(size_t q) {
    limits_[q] = get_high_word_upper_bound(lists_[q].limit) / weighted_.row(q)[dims_];
  }

  /// Writes to `active` the queries whose search radius may intersect `group`, and returns their
  /// count.
  HWY_INLINE size_t select(size_t group, Index* active) const {
    const double* center = groups_.bounds.row(group);
    size_t count = 0;
    for (size_t first = 0; first < weighted_.rows; first += kLanes) {
      Doubles sums[2] = {hn::Zero(kF64), hn::Zero(kF64)};
      for (size_t axis = 0; axis < dims_; ++axis) {
        for (size_t half = 0; half < 2; ++half) {
          const Doubles values =
              hn::Load(kF64, query_columns_.row(axis) + first + half * kDoubleLanes);
          sums[half] = accumulate_difference<Norm::l2>(hn::Sub(values, hn::Set(kF64, center[axis])),
                                                       sums[half]);
        }
      }
      for (size_t half = 0; half < 2; ++half) {
        const Doubles min_distance =
            hn::ZeroIfNegative(hn::Sub(hn::Sqrt(sums[half]), hn::Set(kF64, center[dims_])));
        sums[half] =
            hn::NegMulAdd(hn::Mul(min_distance, min_distance), hn::Set(kF64, center[dims_ + 1]),
                          hn::Load(kF64, limits_ + first + half * kDoubleLanes));
      }
      const auto mask = hn::Not(hn::IsNegative(extract_high_words(sums[0], sums[1])));
      store_compressed(hn::Iota(kI32, first), mask, kI32, as_ints(active + count));
      count += hn::CountTrue(kI32, mask);
    }
    return count;
  }

  HWY_INLINE void compare(size_t group, const Index* active, size_t count) {
    constexpr size_t kWidth = Panels<double>::kWidth;
    const double* rows[kTileRows];
    for (size_t r = 0; r < kTileRows; ++r) rows[r] = weighted_.row(active[std::min(r, count - 1)]);
    for (size_t lane = 0; lane < kPanel; lane += kWidth) {
      const double* panel = groups_.points.panel((group * kPanel + lane) / kWidth);
      tile<DifferenceOp<double, Norm::l2>>(
          rows, panel, {0, dims_}, [&](size_t, size_t) HWY_ATTR { return hn::Zero(kF64); },
          [&](size_t r, const Doubles* sums) HWY_ATTR {
            if (r >= count) return;
            const auto reduced = [&](size_t v) HWY_ATTR {
              return hn::Mul(hn::Mul(sums[v], hn::Set(kF64, rows[r][dims_])),
                             hn::Load(kF64, panel + dims_ * kWidth + v * kDoubleLanes));
            };
            CandidateList& list = lists_[active[r]];
            LOWDIM_UNROLL
            for (size_t v = 0; v < kPanelVectors; v += 2) {
              const Ints keys = extract_high_words(reduced(v), reduced(v + 1));
              append(list, keys, groups_.rows.row(group) + lane + v * kDoubleLanes,
                     hn::Le(keys, hn::Set(kI32, list.limit)));
            }
          });
    }
  }

  const PoincareIndex::Groups& groups_;
  MatrixView<double> weighted_;
  size_t dims_;
  CandidateList* lists_;
  Matrix<double> query_columns_;
  /// Each query's limit divided by its weight. Unused lanes hold -1, which excludes every group.
  HWY_ALIGN double limits_[kMaxQueries];
};

void scan_poincare_groups(const PoincareIndex::Groups& groups, MatrixView<double> weighted,
                          const Index* queries, size_t start_group, CandidateList* lists,
                          Reranker& reranker) {
  GroupScanner scan(groups, weighted, lists);
  for (size_t step = 0; step < groups.rows.rows(); ++step)
    scan.visit(get_alternating_index(start_group, step, groups.rows.rows()), queries, reranker);
}

}  // namespace lowdim::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lowdim {
LOWDIM_KERNEL(scan_poincare_groups);
}  // namespace lowdim
#endif
