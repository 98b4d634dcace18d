#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "runtime/machine.hpp"
#include "runtime/openmp.hpp"
#include "runtime/threads.hpp"

namespace reaxis {
namespace {

constinit std::atomic<int> chosen_threads{0};
constinit std::atomic<int> default_threads{0};
constinit std::atomic<bool> default_follows_openmp{false};

// A forked worker often narrows its affinity mask before its first call.
const int recount_on_fork = pthread_atfork(nullptr, nullptr, [] { default_threads.store(0); });

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::optional<int> parse_count(std::string_view text) {
  int count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  const bool whole = error == std::errc{} && end == text.data() + text.size();
  return whole && count >= 1 && count <= kMaxThreads ? std::optional(count) : std::nullopt;
}

int detect_threads() {
  const std::string_view own = environment("REAXIS_NUM_THREADS");
  default_follows_openmp = own.empty();
  if (!own.empty()) {
    if (const auto count = parse_count(own)) return *count;
    refuse("REAXIS_NUM_THREADS must be a number from 1 to ", kMaxThreads, ", not ", quote(own));
  }
  // OpenMP's variable may list a count per nesting level. It is not ours to complain about.
  const std::string_view openmp = environment("OMP_NUM_THREADS");
  if (const auto count = parse_count(openmp.substr(0, openmp.find(',')))) return *count;
  return allowed_cores();
}

void check_threads(int threads) {
  if (threads < 0 || threads > kMaxThreads) {
    refuse("threads must be from 1 to ", kMaxThreads, " (or 0 for the default), not ", threads);
  }
}

}  // namespace

int num_threads() {
  if (const int chosen = chosen_threads.load(std::memory_order_relaxed)) return chosen;
  int threads = default_threads;
  if (threads == 0) default_threads = threads = detect_threads();
  // Its count may change at any time, as by `torch.set_num_threads`.
  return default_follows_openmp ? std::clamp(openmp_threads().value_or(threads), 1, threads)
                                : threads;
}

void set_num_threads(int threads) {
  check_threads(threads);
  chosen_threads.store(threads);
  default_threads.store(0);
}

int resolve_threads(int requested) {
  check_threads(requested);
  return requested > 0 ? requested : num_threads();
}

}  // namespace reaxis
