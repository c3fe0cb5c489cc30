#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <string_view>

#include "lowdim/context.hpp"

namespace lowdim {

/// The progress reporting and cancellation of one public API call.
class Progress {
 public:
  explicit Progress(const Context& context);

  /// Starts the stage `name`, which is complete when `add_units` reaches `unit_count`.
  void begin_stage(std::string_view name, std::size_t unit_count = 0);
  /// May be called on any thread.
  void add_units(std::size_t unit_count) {
    completed_units_.fetch_add(unit_count, std::memory_order_relaxed);
  }
  /// Calls the context's callback if the report interval has elapsed, and throws `Cancelled` if it
  /// returns false. Must be called on the thread that made the API call.
  void poll();

 private:
  using Clock = std::chrono::steady_clock;

  const Context& context_;
  std::string_view stage_ = "preparing";
  std::size_t total_units_ = 0;
  std::atomic<std::size_t> completed_units_{0};
  Clock::time_point next_report_time_;
};

}  // namespace lowdim
