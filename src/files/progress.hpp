#pragma once

#include <atomic>
#include <chrono>
#include <future>

#include "reaxis/files.hpp"
#include "reaxis/runtime.hpp"

namespace reaxis::files {

/// A thread's stack may need the room that the kept pages of freed results have.
template <class Work>
std::future<void> start_thread(const Work& work) try {
  return std::async(std::launch::async, work);
} catch (const std::system_error&) {
  empty_cache();
  return std::async(std::launch::async, work);
}

/// Any thread adds to `done`; the caller's reports it, and so may be cancelled.
class Progress {
 public:
  explicit Progress(const FileOptions& options) : report_(options.progress) {}

  void poll() {
    if (std::chrono::steady_clock::now() >= due_) report();
  }
  void report() {
    if (report_) report_(done, total);
    due_ = std::chrono::steady_clock::now() + kPollInterval;
  }
  void wait_for(std::future<void>& work) {
    poll();
    if (!work.valid()) return;
    while (work.wait_for(kPollInterval) != std::future_status::ready) poll();
    work.get();
  }

  std::atomic<Index> done = 0;
  Index total = 0;

 private:
  // Short enough that Ctrl-C feels immediate, even on a slow disk.
  static constexpr std::chrono::milliseconds kPollInterval{50};

  const std::function<void(Index, Index)>& report_;
  std::chrono::steady_clock::time_point due_;
};

}  // namespace reaxis::files
