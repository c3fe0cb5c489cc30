#include "base/thread_pool.hpp"

#include <hwy/cache_control.h>
#ifndef _WIN32
#include <pthread.h>
#endif

#include <system_error>
#include <thread>

#include "base/system_resources.hpp"
#include "base/validation.hpp"

namespace lowdim {
namespace {

constexpr std::chrono::microseconds kSpinTime{20};
/// The minimum operation count that amortizes waking one more thread.
constexpr double kOperationsPerThread = 2e7;

}  // namespace

template <class Condition>
void SpinConditionVariable::wait(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  while (std::chrono::steady_clock::now() < deadline) {
    if (condition()) return;
    hwy::Pause();
  }
  std::unique_lock lock(mutex_);
  ++waiter_count_;
  condition_variable_.wait(lock, condition);
  --waiter_count_;
}

void SpinConditionVariable::notify() {
  if (waiter_count_ == 0) return;
  // Acquiring the mutex prevents a lost wakeup: no waiter is between its check and its wait.
  mutex_.lock();
  mutex_.unlock();
  condition_variable_.notify_all();
}

/// A thread that runs one task at a time, and sleeps between tasks.
///
/// OpenMP's threads are not used: libgomp deadlocks in a forked child if any library has run a
/// parallel region in the parent, and a library that is loaded after the fork cannot detect that.
class WorkerThread {
 public:
  WorkerThread() : thread_([this] { run_tasks(); }) {}

  ~WorkerThread() {
    is_stop_requested_ = true;
    state_changed_.notify();
    thread_.join();
  }

  void set_affinity(const std::vector<int>& cpu_ids) {
    if (cpu_ids == cpu_ids_) return;
    set_thread_affinity(thread_, cpu_ids);
    cpu_ids_ = cpu_ids;
  }

  /// Starts `task(worker_index)`. `task` must be valid until `wait_until_idle` returns.
  void start_task(const std::function<void(size_t)>& task, size_t worker_index) {
    worker_index_ = worker_index;
    task_ = &task;
    state_changed_.notify();
  }

  void wait_until_idle() {
    state_changed_.wait([this] { return task_ == nullptr; });
  }

 private:
  void run_tasks() {
    while (true) {
      state_changed_.wait([this] { return is_stop_requested_ || task_ != nullptr; });
      if (is_stop_requested_) return;
      (*task_)(worker_index_);
      task_ = nullptr;
      state_changed_.notify();
    }
  }

  std::vector<int> cpu_ids_;
  size_t worker_index_ = 0;
  std::atomic<const std::function<void(size_t)>*> task_{nullptr};
  std::atomic<bool> is_stop_requested_{false};
  SpinConditionVariable state_changed_;
  /// Declared last, since it starts running during construction.
  std::thread thread_;
};

namespace {

/// The threads that no call is using, kept to save the cost of creating them for each call.
struct WorkerCache {
  std::mutex mutex;
  std::list<WorkerThread> idle_workers;
};

/// Never destroyed, since daemon threads may still be in a call when the process exits.
WorkerCache& get_worker_cache() {
  static WorkerCache* const cache = [] {
#ifndef _WIN32
    // A forked child has none of its parent's threads, so the cache must be empty at a fork.
    const auto lock_and_clear = [] {
      get_worker_cache().mutex.lock();
      get_worker_cache().idle_workers.clear();
    };
    const auto unlock = [] { get_worker_cache().mutex.unlock(); };
    pthread_atfork(lock_and_clear, unlock, unlock);
#endif
    return new WorkerCache;
  }();
  return *cache;
}

/// The threads that a call may use in addition to the caller's.
std::list<WorkerThread> acquire_workers(int n_jobs, double operation_count) {
  simd_level();  // throws for an invalid LOWDIM_SIMD, even if the call runs no kernel
  require(n_jobs != 0, Parameter("n_jobs"),
          " must not be 0: use 1 for one thread, or -1 for all cores");
  std::list<WorkerThread> workers;
  if (n_jobs == 1 || operation_count < 2 * kOperationsPerThread) return workers;
  auto& [mutex, idle_workers] = get_worker_cache();
  const std::lock_guard lock(mutex);
  const CpuResources resources = get_cpu_resources();
  const int requested_count = n_jobs > 0 ? n_jobs : resources.default_thread_count + 1 + n_jobs;
  const auto thread_count = static_cast<size_t>(
      std::clamp<double>(std::min<double>(requested_count, operation_count / kOperationsPerThread),
                         1, resources.max_thread_count));
  while (workers.size() + 1 < thread_count) {
    try {
      if (idle_workers.empty()) idle_workers.emplace_back();
    } catch (const std::system_error&) {
      // The process is at a limit on threads or memory. Fewer threads give the same result.
      break;
    }
    workers.splice(workers.end(), idle_workers, idle_workers.begin());
    workers.back().set_affinity(resources.cpu_ids);
  }
  return workers;
}

}  // namespace

ThreadPool::ThreadPool(const Context& context, double operation_count)
    : progress_(context),
      workers_(acquire_workers(context.n_jobs, operation_count)),
      worker_task_([this](size_t worker) { run_worker(worker); }),
      task_ranges_(workers_.size() + 1) {
  size_t worker_index = 0;
  for (WorkerThread& worker : workers_) worker.start_task(worker_task_, ++worker_index);
}

ThreadPool::~ThreadPool() {
  if (workers_.empty()) return;
  stop_requested_ = true;
  job_opened_.notify();
  for (WorkerThread& worker : workers_) worker.wait_until_idle();
  auto& [mutex, idle_workers] = get_worker_cache();
  const std::lock_guard lock(mutex);
  idle_workers.splice(idle_workers.begin(), workers_);
}

void ThreadPool::dispatch(size_t count, const Job& job) {
  if (size() == 1 || count <= 1) {
    for (size_t index = 0; index < count; ++index) {
      job(index, 0);
      progress_.poll();
    }
    return;
  }
  for (size_t worker = 0; worker < size(); ++worker) {
    task_ranges_[worker].next.store(count * worker / size(), std::memory_order_relaxed);
    task_ranges_[worker].end = count * (worker + 1) / size();
  }
  job_ = &job;
  ++epoch_;
  job_opened_.notify();
  execute_tasks(0);
  // Close the job. Workers that have not woken yet are not waited for.
  ++epoch_;
  worker_finished_.wait([this] { return active_worker_count_ == 0; });
  if (has_failed_) std::rethrow_exception(exception_);
}

void ThreadPool::execute_tasks(size_t worker) {
  try {
    for (size_t offset = 0; offset < size(); ++offset) {
      TaskRange& task_range = task_ranges_[(worker + offset) % size()];
      for (size_t index = task_range.next++; index < task_range.end && !has_failed_;
           index = task_range.next++) {
        (*job_)(index, worker);
        if (worker == 0) progress_.poll();
      }
    }
  } catch (...) {
    if (!has_failed_.exchange(true)) exception_ = std::current_exception();
  }
}

void ThreadPool::run_worker(size_t worker) {
  // A thread's first exception allocates thread-local state, and glibc aborts if that fails.
  // Allocate it now, before memory can run out.
  [[maybe_unused]] const volatile int exception_count = std::uncaught_exceptions();
  for (size_t last_epoch = 0; !stop_requested_;) {
    size_t epoch = 0;
    job_opened_.wait([&] {
      epoch = epoch_;
      return stop_requested_ || (epoch % 2 == 1 && epoch != last_epoch);
    });
    last_epoch = epoch;
    ++active_worker_count_;
    if (epoch % 2 == 1 && epoch == epoch_) execute_tasks(worker);
    --active_worker_count_;
    worker_finished_.notify();
  }
}

}  // namespace lowdim
