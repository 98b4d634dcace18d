#include "plan/autotuner.hpp"

#include <chrono>
#include <cstdlib>
#include <new>
#include <utility>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace reaxis {
namespace {

// Smaller gains are noise, or costs that fall on whoever reads the result.
constexpr double kMargin = 0.05;
// Streaming stores leave the destination out of the cache, and it takes this many runs to return.
constexpr int kRefillingRuns = 2;

bool is_same_way(const PlanInfo& a, const PlanInfo& b) {
  return a.kernel == b.kernel && a.tile == b.tile && a.tile_order == b.tile_order &&
         a.streaming == b.streaming && a.workers == b.workers;
}

void run_with_enough_workspace(const Executor& executor, const std::byte* src, std::byte* dst,
                               RunOptions options) {
  if (!options.workspace.empty() && std::ssize(options.workspace) < executor.workspace_bytes()) {
    options.workspace = {};
  }
  executor.run(src, dst, options);
}

}  // namespace

double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

bool measuring_is_on() {
  const char* const value = std::getenv("REAXIS_MEASURE");
  const std::string_view text = value == nullptr ? "" : value;
  if (!text.empty() && text != "0" && text != "1") {
    refuse("REAXIS_MEASURE must be 0 or 1, not ", quote(text));
  }
  return text != "0";
}

Autotuner::Autotuner(Compile compile, int changes, Clock clock)
    : compile_(std::move(compile)), changes_(changes), clock_(std::move(clock)), trial_(kMargin) {
  enter(0, compile_(0));
  best_ = entrants_[0].executor.get();
  estimate_ = best_;
}

void Autotuner::run(const std::byte* src, std::byte* dst, const RunOptions& options) const {
  if (settled_ || timing_.exchange(true)) {
    return run_with_enough_workspace(*best_, src, dst, options);
  }
  const auto release = [](std::atomic<bool>* flag) { *flag = false; };
  const std::unique_ptr<std::atomic<bool>, decltype(release)> turn(&timing_, release);
  try {
    if (trial_.current() < std::ssize(entrants_) || enter_challenger()) {
      return run_timed(src, dst, options);
    }
  } catch (const Error& error) {
    // Scratch is taken before anything is written, and the best so far may need less.
    if (error.code() != ErrorCode::out_of_memory) throw;
  }
  settled_ = true;
  run_with_enough_workspace(*best_, src, dst, options);
}

void Autotuner::enter(unsigned variant, std::unique_ptr<Executor> executor) const {
  const bool streams = executor->info().streaming;
  entrants_.push_back({variant, std::move(executor)});
  if (std::exchange(streamed_, streams) && !streams) warm_ups_ = kRefillingRuns;
}

bool Autotuner::enter_challenger() const try {
  const PlanInfo to_beat = info();
  while (next_change_ < changes_) {
    const unsigned variant = entrants_[trial_.best()].variant | 1U << next_change_++;
    std::unique_ptr<Executor> executor = compile_(variant);
    if (is_same_way(executor->info(), to_beat)) continue;
    enter(variant, std::move(executor));
    return true;
  }
  // The estimate ran first, when threads and caches were at their coldest.
  if (trial_.best() == 0 || entrants_.back().variant == 0) return false;
  enter(0, compile_(0));
  return true;
} catch (const std::bad_alloc&) {
  return false;
}

void Autotuner::run_timed(const std::byte* src, std::byte* dst, const RunOptions& options) const {
  const double start = clock_();
  run_with_enough_workspace(*entrants_[trial_.current()].executor, src, dst, options);
  if (warm_ups_ > 0) {
    --warm_ups_;
    return;
  }
  const int runner = trial_.current();
  if (!trial_.record(clock_() - start, entrants_[runner].variant == 0)) return;
  best_ = entrants_[trial_.best()].executor.get();
  if (runner != trial_.best()) entrants_[runner].executor.reset();
}

}  // namespace reaxis
