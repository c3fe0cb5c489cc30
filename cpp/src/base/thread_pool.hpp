#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <list>
#include <mutex>
#include <vector>

#include "base/arrays.hpp"
#include "base/progress.hpp"

namespace lowdim {

/// A condition variable for predicates on atomics. Waiters spin briefly, then block.
class SpinConditionVariable {
 public:
  template <class Condition>
  void wait(Condition condition);
  void notify();

 private:
  std::mutex mutex_;
  std::condition_variable condition_variable_;
  std::atomic<int> waiter_count_{0};
};

class WorkerThread;

/// The fork-join thread pool of one public API call. It polls the call's progress between tasks.
///
/// Threads wait on `SpinConditionVariable`, because OpenMP's barriers spin for so long that two
/// programs on the same cores slow each other down many times over.
class ThreadPool {
 public:
  /// `operation_count` is an estimate of the call's arithmetic operations: a small call gets no
  /// worker threads. `context` must outlive the pool.
  ThreadPool(const Context& context, double operation_count);
  ~ThreadPool();

  Progress& progress() { return progress_; }
  size_t size() const { return task_ranges_.size(); }

  /// Calls `task(index, worker)` for each index below `count`; `worker` is below `size()`.
  /// A task should take far less than half a second, since cancellation is checked between tasks.
  template <class Task>
  void parallel_for(size_t count, const Task& task) {
    dispatch(count, std::cref(task));
  }

  /// Calls `task(range, worker)` on consecutive ranges of `block_size` items.
  template <class Task>
  void parallel_for_blocks(size_t count, size_t block_size, const Task& task) {
    parallel_for(ceil_div(count, block_size), [&](size_t index, size_t worker) {
      task(Range{index * block_size, std::min(count, (index + 1) * block_size)}, worker);
    });
  }

  /// The sum of `term(range, worker)` over the blocks, in a deterministic order.
  template <class Term>
  double parallel_sum(size_t count, size_t block_size, const Term& term) {
    std::vector<double> terms(ceil_div(count, block_size));
    parallel_for_blocks(count, block_size, [&](Range range, size_t worker) {
      terms[range.begin / block_size] = term(range, worker);
    });
    double sum = 0;
    for (const double value : terms) sum += value;
    return sum;
  }

 private:
  using Job = std::function<void(size_t, size_t)>;

  /// A worker gets the same task range in each job, which keeps its cache warm. It then steals
  /// tasks from the other ranges.
  struct alignas(64) TaskRange {
    std::atomic<size_t> next{0};
    size_t end = 0;
  };

  void dispatch(size_t count, const Job& job);
  void execute_tasks(size_t worker);
  void run_worker(size_t worker);

  Progress progress_;
  std::list<WorkerThread> workers_;
  std::function<void(size_t)> worker_task_;
  std::vector<TaskRange> task_ranges_;
  const Job* job_ = nullptr;
  /// Odd while a job is open to worker threads.
  std::atomic<size_t> epoch_{0};
  std::atomic<size_t> active_worker_count_{0};
  std::atomic<bool> stop_requested_{false};
  std::atomic<bool> has_failed_{false};
  std::exception_ptr exception_;
  SpinConditionVariable job_opened_;
  SpinConditionVariable worker_finished_;
};

/// One `T` for each worker of a thread pool, aligned to cache lines to prevent false sharing.
template <class T>
class PerWorker {
 public:
  template <class... Arguments>
  explicit PerWorker(const ThreadPool& thread_pool, const Arguments&... arguments) {
    slots_.reserve(thread_pool.size());
    for (size_t worker = 0; worker < thread_pool.size(); ++worker)
      slots_.push_back({T(arguments...)});
  }
  T& operator[](size_t worker) { return slots_[worker].value; }

 private:
  struct alignas(64) Slot {
    T value;
  };
  std::vector<Slot> slots_;
};

}  // namespace lowdim
