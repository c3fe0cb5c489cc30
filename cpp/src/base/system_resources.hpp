#pragma once

#include <thread>
#include <vector>

namespace lowdim {

/// The CPUs and thread limits of a call from the current thread.
struct CpuResources {
  /// The CPUs that worker threads may run on. Empty on systems other than Linux.
  std::vector<int> cpu_ids;
  /// The upper limit for any `n_jobs`, from affinity, the cgroup quota and `OMP_THREAD_LIMIT`.
  int max_thread_count = 1;
  /// The thread count for `n_jobs = -1`, which `OMP_NUM_THREADS` and threadpoolctl also limit.
  int default_thread_count = 1;
};

/// Must not run concurrently with itself, or with `fork`: it takes the dynamic loader's locks.
CpuResources get_cpu_resources();

/// Restricts `thread` to `cpu_ids`. If the system call fails, the thread keeps its affinity.
void set_thread_affinity(std::thread& thread, const std::vector<int>& cpu_ids);

/// The bytes that this process can still allocate, given system memory, cgroup limits and rlimits.
double get_available_memory();

}  // namespace lowdim
