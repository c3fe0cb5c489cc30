#include "base/system_resources.hpp"

#include <omp.h>
#ifdef _WIN32
#include <windows.h>
#else
#include <sys/resource.h>
#include <unistd.h>
#endif
#ifdef __linux__
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <sched.h>
#endif

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <limits>
#include <set>
#include <string>
#include <string_view>

namespace lowdim {
namespace {

namespace fs = std::filesystem;

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

/// The number at `position` in a file. A missing file, "max" and -1 all mean no limit.
double read_limit(const fs::path& file, int position = 0) {
  std::ifstream stream(file);
  double value = 0;
  for (int skipped = 0; skipped <= position; ++skipped) stream >> value;
  return stream && value > 0 ? value : kUnlimited;
}

/// The minimum of `get_limit(directory)` over this process's cgroup and its ancestors, in cgroup
/// version 1 or 2.
template <class LimitFunction>
double get_min_cgroup_limit(const std::string& controller, LimitFunction get_limit) {
  const fs::path root = "/sys/fs/cgroup";
  double min_limit = kUnlimited;
  std::ifstream groups("/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, group)) {
    const bool is_unified = controllers.empty();
    if (!is_unified &&
        (',' + controllers + ',').find(',' + controller + ',') == std::string::npos) {
      continue;
    }
    fs::path directory = is_unified ? root : root / controller;
    min_limit = std::min(min_limit, get_limit(directory));
    for (const fs::path& component : fs::path(group).relative_path()) {
      min_limit = std::min(min_limit, get_limit(directory /= component));
    }
  }
  return min_limit;
}

double compute_cpu_limit(double quota, double period) {
  return std::isinf(quota) ? quota : quota / period;
}

#ifdef __linux__
/// The sum in bytes of some fields of a file such as /proc/meminfo or memory.stat.
double sum_fields(const fs::path& file, std::initializer_list<std::string_view> names) {
  std::ifstream stream(file);
  double sum = 0;
  for (std::string name, value_text; stream >> name && std::getline(stream, value_text);) {
    if (std::find(names.begin(), names.end(), name) == names.end()) continue;
    sum += std::stod(value_text) * (value_text.find("kB") == std::string::npos ? 1 : 1024);
  }
  return sum;
}

double get_remaining_rlimit(decltype(RLIMIT_AS) resource, std::string_view usage_field) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return kUnlimited;
  return static_cast<double>(limit.rlim_cur) - sum_fields("/proc/self/status", {usage_field});
}

/// The number in a file, or 0 if the file is missing.
double read_counter(const fs::path& file) {
  double value = 0;
  std::ifstream(file) >> value;
  return value;
}

/// The memory of a cgroup and its descendants, minus the caches that the kernel can reclaim.
double read_unreclaimable_memory(const fs::path& directory) {
  // The file LRU lists exclude tmpfs, shared memory and locked pages, unlike "file" and "cache".
  const fs::path statistics = directory / "memory.stat";
  if (const double usage = read_counter(directory / "memory.current"); usage > 0) {
    return usage - sum_fields(statistics, {"active_file", "inactive_file", "slab_reclaimable"});
  }
  // Version 1 does not itemize kernel memory, which includes the dentry and inode caches.
  return read_counter(directory / "memory.usage_in_bytes") -
         read_counter(directory / "memory.kmem.usage_in_bytes") -
         sum_fields(statistics, {"total_active_file", "total_inactive_file"});
}

double get_remaining_cgroup_memory(const fs::path& directory) {
  const double limit = std::min(read_limit(directory / "memory.max"),
                                read_limit(directory / "memory.limit_in_bytes"));
  // Version 1 reports no limit as about 2^63.
  if (limit > 0x1p62) return kUnlimited;
  // Sandboxes such as gVisor report a limit but not every counter.
  return limit - std::max(read_unreclaimable_memory(directory),
                          sum_fields("/proc/self/status", {"RssAnon:"}));
}

/// 8,192 CPUs, the most that Linux supports. One `cpu_set_t` holds 1,024.
using CpuMask = std::array<cpu_set_t, 8>;

std::vector<int> get_thread_affinity() {
  CpuMask mask{};
  sched_getaffinity(0, sizeof(mask), mask.data());
  const size_t cpu_count = CPU_COUNT_S(sizeof(mask), mask.data());
  std::vector<int> cpu_ids;
  for (int id = 0; cpu_ids.size() < cpu_count; ++id) {
    if (CPU_ISSET_S(id, sizeof(mask), mask.data())) cpu_ids.push_back(id);
  }
  return cpu_ids;
}

/// Whether the environment tells OpenMP runtimes to bind their threads.
bool is_binding_requested() {
  static const bool is_requested = std::getenv("OMP_PROC_BIND") || std::getenv("OMP_PLACES") ||
                                   std::getenv("GOMP_CPU_AFFINITY") || std::getenv("KMP_AFFINITY");
  return is_requested;
}

/// The paths of the loaded OpenMP runtimes, in load order. Wheels bundle renamed copies.
std::vector<std::string> find_openmp_paths() {
  std::vector<std::string> paths;
  const auto collect_path = [](dl_phdr_info* library, size_t, void* output) {
    const std::string_view path = library->dlpi_name;
    const std::string_view name = path.substr(path.rfind('/') + 1);
    const auto has_prefix = [&](std::string_view prefix) {
      return name.substr(0, prefix.size()) == prefix;
    };
    // A query initializes LLVM's and Intel's runtimes, so they are only queried where necessary.
    if (has_prefix("libgomp") ||
        (is_binding_requested() && (has_prefix("libomp") || has_prefix("libiomp")))) {
      static_cast<std::vector<std::string>*>(output)->emplace_back(path);
    }
    return 0;
  };
  dl_iterate_phdr(collect_path, &paths);
  return paths;
}

/// Calls the OpenMP API of one loaded runtime, which then stays loaded.
class OpenMpRuntime {
 public:
  explicit OpenMpRuntime(void* handle)
      : get_num_procs_(dlsym(handle, "omp_get_num_procs")),
        get_max_threads_(dlsym(handle, "omp_get_max_threads")),
        get_num_places_(dlsym(handle, "omp_get_num_places")),
        get_place_num_procs_(dlsym(handle, "omp_get_place_num_procs")),
        get_place_proc_ids_(dlsym(handle, "omp_get_place_proc_ids")),
        // libgomp always uses place 0, and its omp_get_place_num would bind the thread. LLVM's
        // and Intel's runtimes give each thread its own place.
        get_place_num_(dlsym(handle, "__kmpc_fork_call") ? dlsym(handle, "omp_get_place_num")
                                                         : nullptr) {}

  /// The CPU count when the runtime was loaded, if it binds threads; otherwise the current one.
  int get_cpu_count() const { return call_function<int>(get_num_procs_); }
  int get_max_threads() const { return call_function<int>(get_max_threads_); }
  int get_place_count() const { return call_function<int>(get_num_places_); }
  /// The index of the OpenMP place to which this runtime binds the calling thread.
  int get_caller_place() const { return call_function<int>(get_place_num_); }

  /// The sorted CPUs of the places from `begin` to `end`, exclusive.
  std::vector<int> get_place_cpus(int begin, int end) const {
    std::set<int> all_ids;
    for (int place = begin; place < end; ++place) {
      std::vector<int> ids(call_function<int>(get_place_num_procs_, place));
      call_function<void>(get_place_proc_ids_, place, ids.data());
      all_ids.insert(ids.begin(), ids.end());
    }
    return {all_ids.begin(), all_ids.end()};
  }

 private:
  /// Returns 0 if `function` is null: the place API dates from OpenMP 4.5.
  template <class Result, class... Arguments>
  static Result call_function(void* function, Arguments... arguments) {
    return function ? reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...) : Result();
  }

  void* get_num_procs_;
  void* get_max_threads_;
  void* get_num_places_;
  void* get_place_num_procs_;
  void* get_place_proc_ids_;
  void* get_place_num_;
};

/// The loaded runtimes, in load order. The search takes about 0.1 ms in Python, so it is repeated
/// only after another library has been loaded.
const std::vector<OpenMpRuntime>& get_openmp_runtimes() {
  static auto& runtimes = *new std::vector<OpenMpRuntime>;
  static size_t previous_load_count = 0;
  size_t load_count = 0;
  const auto read_load_count = [](dl_phdr_info* library, size_t, void* output) {
    *static_cast<size_t*>(output) = library->dlpi_adds;
    return 1;
  };
  dl_iterate_phdr(read_load_count, &load_count);
  if (load_count != previous_load_count) {
    runtimes.clear();
    for (const std::string& path : find_openmp_paths()) {
      if (void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD))
        runtimes.emplace_back(handle);
    }
    previous_load_count = load_count;
  }
  return runtimes;
}

/// With OMP_PROC_BIND, a runtime binds the thread that loads it to one place, and a runtime that
/// is loaded later sees only that place. So the bindings are undone in reverse load order. An
/// affinity other than a runtime's binding was set by the user, and is kept.
CpuResources query_openmp_resources() {
  const std::vector<int> affinity = get_thread_affinity();
  std::vector<int> cpu_ids = affinity;
  int cpu_count = static_cast<int>(cpu_ids.size());
  int thread_limit = std::numeric_limits<int>::max();
  const std::vector<OpenMpRuntime>& runtimes = get_openmp_runtimes();
  for (size_t index = runtimes.size(); index-- > 0;) {
    const OpenMpRuntime& runtime = runtimes[index];
    if (const int place_count = runtime.get_place_count(); place_count > 0) {
      const int place = runtime.get_caller_place();
      const std::vector<int> binding = runtime.get_place_cpus(place, place + 1);
      if (binding == affinity || binding == cpu_ids) {
        cpu_ids = runtime.get_place_cpus(0, place_count);
        // GOMP_CPU_AFFINITY may list CPUs that the process may not use.
        cpu_count = std::min(static_cast<int>(cpu_ids.size()), runtime.get_cpu_count());
      }
    }
    // A default of one thread per visible CPU is no limit. Any other value is, in any runtime:
    // threadpoolctl reaches only those that were loaded before it was called.
    if (const int max_threads = runtime.get_max_threads(); max_threads != runtime.get_cpu_count()) {
      thread_limit = std::min(thread_limit, max_threads);
    }
  }
  if (omp_get_max_threads() != omp_get_num_procs()) {
    thread_limit = std::min(thread_limit, omp_get_max_threads());
  }
  return {std::move(cpu_ids), cpu_count, thread_limit};
}
#else
CpuResources query_openmp_resources() {
  return {{}, omp_get_num_procs(), omp_get_max_threads()};
}
#endif

}  // namespace

CpuResources get_cpu_resources() {
  static const double quota = get_min_cgroup_limit("cpu", [](const fs::path& directory) {
    return std::min(
        compute_cpu_limit(read_limit(directory / "cpu.max"), read_limit(directory / "cpu.max", 1)),
        compute_cpu_limit(read_limit(directory / "cpu.cfs_quota_us"),
                          read_limit(directory / "cpu.cfs_period_us")));
  });
  CpuResources resources = query_openmp_resources();
  // Inside the caller's own parallel region, OpenMP's limit on nesting applies.
  const int openmp_limit =
      omp_get_active_level() < omp_get_max_active_levels() ? omp_get_thread_limit() : 1;
  const int cpu_count = std::min(resources.max_thread_count, openmp_limit);
  resources.max_thread_count =
      static_cast<int>(std::max(1.0, std::min<double>(std::ceil(quota), cpu_count)));
  resources.default_thread_count =
      std::min(resources.default_thread_count, resources.max_thread_count);
  return resources;
}

void set_thread_affinity([[maybe_unused]] std::thread& thread,
                         [[maybe_unused]] const std::vector<int>& cpu_ids) {
#ifdef __linux__
  CpuMask mask{};
  for (const int id : cpu_ids) CPU_SET_S(id, sizeof(mask), mask.data());
  pthread_setaffinity_np(thread.native_handle(), sizeof(mask), mask.data());
#endif
}

double get_available_memory() {
#if defined(__linux__)
  const double available = sum_fields("/proc/meminfo", {"MemAvailable:", "SwapFree:"});
  return std::max(0.0, std::min({available > 0 ? available : kUnlimited,
                                 get_min_cgroup_limit("memory", get_remaining_cgroup_memory),
                                 get_remaining_rlimit(RLIMIT_AS, "VmSize:"),
                                 get_remaining_rlimit(RLIMIT_DATA, "VmData:")}));
#elif defined(_WIN32)
  MEMORYSTATUSEX status = {};
  status.dwLength = sizeof(status);
  return GlobalMemoryStatusEx(&status) ? static_cast<double>(status.ullAvailPageFile) : kUnlimited;
#else
  return static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
#endif
}

}  // namespace lowdim
