#include "ops/batch.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <limits>
#include <map>
#include <optional>

#include "core/channels.hpp"
#include "core/checks.hpp"
#include "core/fail.hpp"
#include "core/host_buffer.hpp"
#include "core/integer.hpp"
#include "core/through_buffer.hpp"
#include "cuda/backend.hpp"
#include "plan/execute.hpp"
#include "runtime/machine.hpp"
#include "runtime/threads.hpp"

namespace reaxis::ops {
namespace {

// Less work than this is done before a sleeping thread has woken.
constexpr Index kBytesPerWorker = Index{64} << 10;
// Up to here the result stays in the second-level cache, and sharing the parts out among threads
// costs more than it saves.
constexpr Index kMaxBytesInTurn = Index{256} << 10;
// With this many parts each, no thread waits long for the last one.
constexpr Index kPartsPerWorker = 8;
// Parts that lie between each other in short runs take turns, a stripe of the destination at a
// time, while that is in the second-level cache. Single elements are then three times as fast.
constexpr Index kStripeBytes = Index{256} << 10;
constexpr Index kLongRunBytes = 512;
// A run of a plan costs about as much as this many scattered elements.
constexpr Index kMinStripeElements = 256;

Range addresses(const void* pointer, Range offsets) {
  const auto base = static_cast<Index>(reinterpret_cast<std::uintptr_t>(pointer));
  return {base + offsets.begin, base + offsets.end};
}

bool any_meets_hull(const std::vector<Range>& ranges, const std::vector<Range>& others) {
  Range hull{std::numeric_limits<Index>::max(), std::numeric_limits<Index>::min()};
  for (const Range other : others) {
    hull = {std::min(hull.begin, other.begin), std::max(hull.end, other.end)};
  }
  return std::ranges::any_of(
      ranges, [hull](Range range) { return range.begin < hull.end && hull.begin < range.end; });
}

// How many positions of the slowest axis make a stripe; 0 if the move is better left whole.
Index stripe_length(const Problem& problem) {
  const Move& move = problem.moves[0];
  if (problem.moves.size() > 1 || move.axes.empty() || move.axes[0].padding != 0) return 0;
  const Axis& slowest = move.axes[0];
  const Index elements = move.element_count() / slowest.extent;
  const Index run_bytes = elements * problem.dst_dtype.width();
  if (run_bytes == slowest.dst_stride || run_bytes >= kLongRunBytes) return 0;
  return std::max(kStripeBytes / slowest.dst_stride, ceil_div(kMinStripeElements, elements));
}

// Channels count from the destination's pointer.
bool keeps_channels(const Options& options, Index dst_shift) {
  const PerChannel* const channels = options.arithmetic.channels;
  if (channels == nullptr) return true;
  const ChannelIndex& index = channels->tables().index;
  return index.channel_at(dst_shift) == index.channel_at(0);
}

class Batch {
 public:
  /// `bytes` is the size of all results.
  Batch(Index bytes, const Options& options);

  /// Plans the moves from `src` to `dst`, whose offsets count from the given ones.
  void add(std::vector<Move> moves, const ConstView& src, Index src_offset, const View& dst,
           Index dst_offset);

  /// If a source overlaps a destination, the result is as if all had been copied first.
  void run();

 private:
  struct Planned {
    Problem problem;
    /// For a GPU, whose refusals must come before the first write, and where the whole job outgrows
    /// the cache, which `execute` could not know.
    std::optional<Plan> plan;
    Range read;
    Range written;
  };
  struct Job {
    const Planned* planned;
    const std::byte* src;
    std::byte* dst;
  };

  void add_stripes(Problem problem, Index length, const std::byte* src, std::byte* dst);
  [[nodiscard]] const Planned& plan_for(const Problem& problem, bool one_thread);
  [[nodiscard]] bool overlaps(const std::vector<Job>& parts) const;
  void run_job(const Job& job, int threads) const;
  void run_side_by_side();
  void run_through_buffer(const std::vector<Job>& parts) const;

  Index bytes_;
  Options options_;
  std::map<std::vector<Index>, Planned> plans_;
  /// Each of these runs on one thread, beside the others.
  std::vector<Job> small_;
  /// Each of these has all threads in turn.
  std::vector<Job> large_;
};

Batch::Batch(Index bytes, const Options& options) : bytes_(bytes), options_(options) {
  options_.threads = resolve_threads(options.threads);
}

void Batch::add(std::vector<Move> moves, const ConstView& src, Index src_offset, const View& dst,
                Index dst_offset) {
  if (src.dtype != dst.dtype || !options_.arithmetic.is_identity()) {
    check_arithmetic(src.dtype, dst.dtype, options_.arithmetic);
  }
  // Parts share a plan if their offsets go into the pointers. But a pointer cannot lead to a
  // nibble.
  const Index src_shift = src.dtype.is_nibble() ? 0 : src_offset;
  const Index dst_shift =
      dst.dtype.is_nibble() || !keeps_channels(options_, dst_offset) ? 0 : dst_offset;
  for (Move& move : moves) {
    move.src_offset += src_offset - src_shift;
    move.dst_offset += dst_offset - dst_shift;
  }
  const Problem problem =
      simplify(Problem{std::move(moves), src.dtype, dst.dtype, src.device, dst.device});
  if (problem.moves.empty()) return;
  if (src.data == nullptr || dst.data == nullptr) refuse("the pointer of an array is null");

  const auto* const from = static_cast<const std::byte*>(src.data) + src_shift;
  auto* const to = static_cast<std::byte*>(dst.data) + dst_shift;
  // Two threads must not share a byte.
  const bool on_threads = src.device.is_cpu() && dst.device.is_cpu() && !dst.dtype.is_nibble();
  const Index length = on_threads ? stripe_length(problem) : 0;
  if (length > 0 && keeps_channels(options_, length * problem.moves[0].axes[0].dst_stride)) {
    return add_stripes(problem, length, from, to);
  }
  const Index share = std::max(bytes_ / (kPartsPerWorker * options_.threads), kBytesPerWorker);
  const bool is_small = on_threads && destination_bytes(problem).size() <= share;
  (is_small ? small_ : large_).push_back({&plan_for(problem, is_small), from, to});
}

void Batch::add_stripes(Problem problem, Index length, const std::byte* src, std::byte* dst) {
  Axis& axis = problem.moves[0].axes[0];
  const Index extent = axis.extent;
  const Planned* planned = nullptr;
  for (Index first = 0; first < extent; first += length) {
    if (first == 0 || first + length > extent) {
      axis.extent = std::min(length, extent - first);
      planned = &plan_for(problem, true);
    }
    small_.push_back({planned, src + first * axis.src_stride, dst + first * axis.dst_stride});
  }
}

const Batch::Planned& Batch::plan_for(const Problem& problem, bool one_thread) {
  std::vector<Index> key;
  for (const DType dtype : {problem.src_dtype, problem.dst_dtype}) {
    key.insert(key.end(), {static_cast<Index>(dtype.kind), dtype.bits});
  }
  for (const Move& move : problem.moves) {
    key.insert(key.end(), {move.src_offset, move.dst_offset, move.axes.size()});
    for (const Axis& axis : move.axes) {
      key.insert(key.end(), {axis.extent, axis.src_stride, axis.dst_stride, axis.padding});
    }
  }
  if (const auto known = plans_.find(key); known != plans_.end()) return known->second;

  PlanOptions options{.threads = one_thread ? 1 : options_.threads};
  // The whole job, read and written, decides whether the result can stay in the cache.
  if (outgrows(caches(), 2 * bytes_)) options.streaming = true;
  if (!one_thread) options.effort = Effort::settle;
  Planned planned{problem, std::nullopt, source_bytes(problem), destination_bytes(problem)};
  if (options.streaming || !problem.src_device.is_cpu() || !problem.dst_device.is_cpu()) {
    planned.plan = cached_plan(problem, options);
  }
  return plans_.emplace(std::move(key), std::move(planned)).first->second;
}

void Batch::run() {
  std::vector<Job> all = large_;
  all.insert(all.end(), small_.begin(), small_.end());
  if (overlaps(all)) return run_through_buffer(all);
  for (const Job& part : large_) {
    run_job(part, options_.threads);
  }
  run_side_by_side();
}

void Batch::run_job(const Job& job, int threads) const {
  const Planned& planned = *job.planned;
  if (planned.plan) {
    return planned.plan->run(job.src, job.dst, {options_.arithmetic, options_.stream});
  }
  const Problem& problem = planned.problem;
  execute_checked({problem.moves, problem.src_dtype, problem.dst_dtype}, job.src, job.dst,
                  {threads, options_.arithmetic});
}

// Exact enough, since one side is a single array.
bool Batch::overlaps(const std::vector<Job>& parts) const {
  std::vector<Range> read;
  std::vector<Range> written;
  for (const auto& [planned, src, dst] : parts) {
    const Problem& problem = planned->problem;
    if (problem.src_device != problem.dst_device) return false;
    if (!planned->read.empty()) read.push_back(addresses(src, planned->read));
    written.push_back(addresses(dst, planned->written));
  }
  return any_meets_hull(read, written) && any_meets_hull(written, read);
}

void Batch::run_side_by_side() {
  const auto written = [](const Job& part) { return addresses(part.dst, part.planned->written); };
  std::ranges::sort(small_, {}, [&](const Job& part) { return written(part).begin; });
  // A thread takes a stretch of the destination, with all the parts that begin in it.
  std::vector<std::size_t> starts;
  Index covered = 0;
  Index bytes = kBytesPerWorker;
  for (std::size_t i = 0; i < small_.size(); ++i) {
    const Range range = written(small_[i]);
    if (bytes >= kBytesPerWorker && range.begin + range.size() / 2 >= covered) {
      starts.push_back(i);
      bytes = 0;
    }
    bytes += std::max(range.end - std::max(range.begin, covered), Index{0});
    covered = std::max(covered, range.end);
  }
  const int workers = static_cast<int>(std::min<Index>(std::ssize(starts), options_.threads));
  starts.push_back(small_.size());
  std::atomic<std::size_t> next{0};
  std::vector<std::exception_ptr> errors(workers);
  run_workers(workers, [&](int worker) {
    try {
      for (std::size_t stretch = 0; (stretch = next++) + 1 < starts.size();) {
        for (std::size_t i = starts[stretch]; i < starts[stretch + 1]; ++i) {
          run_job(small_[i], 1);
        }
      }
    } catch (...) {
      errors[worker] = std::current_exception();
    }
  });
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

void Batch::run_through_buffer(const std::vector<Job>& parts) const {
  struct Halves {
    Plan gather;
    Plan scatter;
    Index offset;
  };
  const PlanOptions planning{.threads = options_.threads};
  std::vector<Halves> halves;
  Index bytes = 0;
  for (const Job& part : parts) {
    const BufferedProblem buffered = through_buffer(part.planned->problem);
    halves.push_back(
        {cached_plan(buffered.gather, planning), cached_plan(buffered.scatter, planning), bytes});
    bytes += round_up(buffered.bytes, Index{alignof(std::max_align_t)});
  }
  const auto run_through = [&](void* memory) {
    auto* const buffer = static_cast<std::byte*>(memory);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      halves[i].gather.run(parts[i].src, buffer + halves[i].offset, {.stream = options_.stream});
    }
    for (std::size_t i = 0; i < parts.size(); ++i) {
      halves[i].scatter.run(buffer + halves[i].offset, parts[i].dst,
                            {options_.arithmetic, options_.stream});
    }
  };
  const Device device = parts[0].planned->problem.src_device;
  if (device.is_cpu()) {
    run_through(HostBuffer(bytes, "a copy of sources that overlap their destination").data());
  } else {
    cuda::with_temporary(bytes, device, options_.stream, run_through);
  }
}

Range addresses_of(const TensorDesc& tensor, const void* data) {
  Range range{0, tensor.dtype.width()};
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.shape[axis] == 0) return {};
    // Unsigned, because the tensor has not been checked yet.
    Index& end = tensor.strides[axis] < 0 ? range.begin : range.end;
    end = static_cast<Index>(end + static_cast<std::uint64_t>(tensor.shape[axis] - 1) *
                                       tensor.strides[axis]);
  }
  const auto base = reinterpret_cast<std::uintptr_t>(data);
  return {static_cast<Index>(base + range.begin), static_cast<Index>(base + range.end)};
}

// Whether each part can simply be run as it comes. One side is a single array.
bool can_run_in_turn(std::span<const ConstView> sources, std::span<const View> results,
                     const Options& options) {
  if (sources.empty() || (sources.size() > 1 && results.size() > 1)) return false;
  const auto is_usual = [](const auto& view) {
    return view.device.is_cpu() && view.data != nullptr && view.strides.size() == view.rank();
  };
  for (const View& dst : results) {
    if (!is_usual(dst)) return false;
    const Range written = addresses_of(dst, dst.data);
    for (const ConstView& src : sources) {
      if (!is_usual(src) || src.dtype.is_nibble()) return false;
      const Range read = addresses_of(src, src.data);
      if (read.begin < written.end && written.begin < read.end) return false;
      if (src.dtype != dst.dtype || !options.arithmetic.is_identity()) {
        check_arithmetic(src.dtype, dst.dtype, options.arithmetic);
      }
    }
  }
  return true;
}

void run_part(const Part& part, const ConstView& src, const View& dst, const Options& options) {
  ProblemView problem{part.moves, src.dtype, dst.dtype};
  const auto* const from = static_cast<const std::byte*>(src.data) + part.src_offset;
  if (keeps_channels(options, part.dst_offset)) {
    return execute_checked(problem, from, static_cast<std::byte*>(dst.data) + part.dst_offset,
                           options);
  }
  std::vector<Move> placed(part.moves.begin(), part.moves.end());
  for (Move& move : placed) move.dst_offset += part.dst_offset;
  problem.moves = placed;
  execute_checked(problem, from, dst.data, options);
}

}  // namespace

void run_batch(FunctionRef<void(AddPart)> lower, std::span<const ConstView> sources,
               std::span<const View> results, const Options& options) {
  if (results.size() > 1 && options.arithmetic.channels != nullptr) {
    refuse("several results take no scale or offset per channel");
  }
  Index bytes = 0;
  for (const View& result : results) bytes = std::min(bytes + result.dense_bytes(), kMaxOffset);
  if (bytes <= kMaxBytesInTurn && can_run_in_turn(sources, results, options)) {
    return lower([&](const Part& part) {
      run_part(part, sources[part.source], results[part.result], options);
    });
  }
  std::optional<Batch> batch;
  const bool is_gathered = allocate_or_make_room([&] {
    try {
      batch.emplace(bytes, options);
      lower([&](const Part& part) {
        batch->add({part.moves.begin(), part.moves.end()}, sources[part.source], part.src_offset,
                   results[part.result], part.dst_offset);
      });
      return true;
    } catch (const std::bad_alloc&) {
      return false;
    }
  });
  if (!batch || !is_gathered) fail(ErrorCode::out_of_memory, "cannot allocate the moves of a list");
  batch->run();
}

}  // namespace reaxis::ops
