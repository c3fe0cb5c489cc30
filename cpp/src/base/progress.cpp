#include "base/progress.hpp"

#include <algorithm>

namespace lowdim {
namespace {

constexpr std::chrono::milliseconds kReportInterval{50};

}  // namespace

Progress::Progress(const Context& context)
    : context_(context), next_report_time_(Clock::now() + kReportInterval) {}

void Progress::begin_stage(std::string_view name, std::size_t unit_count) {
  stage_ = name;
  total_units_ = unit_count;
  completed_units_ = 0;
}

void Progress::poll() {
  if (!context_.progress || Clock::now() < next_report_time_) return;
  const double fraction =
      total_units_ == 0 ? 0
                        : static_cast<double>(completed_units_) / static_cast<double>(total_units_);
  if (!context_.progress(stage_, std::min(fraction, 1.0))) throw Cancelled();
  next_report_time_ = Clock::now() + kReportInterval;
}

}  // namespace lowdim
