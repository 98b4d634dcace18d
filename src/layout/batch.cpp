#include "layout/batch.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <limits>

#include "core/channels.hpp"
#include "core/fail.hpp"
#include "core/host_buffer.hpp"
#include "core/integer.hpp"
#include "core/through_buffer.hpp"
#include "cuda/backend.hpp"
#include "runtime/machine.hpp"
#include "runtime/threads.hpp"

namespace reaxis::layout {
namespace {

// Less work than this is done before a sleeping thread has woken.
constexpr Index kBytesPerWorker = Index{64} << 10;
// With this many parts each, no thread waits long for the last one.
constexpr Index kPartsPerWorker = 8;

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

// Whether its elements lie between those of other parts, so that threads would share cache lines.
bool is_interleaved(const Move& move, Index width) {
  return !move.axes.empty() && magnitude(move.axes.back().dst_stride) > width;
}

}  // namespace

Batch::Batch(const TensorDesc& whole, const Options& options)
    : bytes_(whole.dense_bytes()), options_(options) {
  options_.threads = resolve_threads(options.threads);
}

void Batch::add(std::vector<Move> moves, const ConstView& src, Index src_offset, const View& dst,
                Index dst_offset) {
  if (src.dtype != dst.dtype || !options_.arithmetic.is_identity()) {
    check_arithmetic(src.dtype, dst.dtype, options_.arithmetic);
  }
  // Parts share a plan if their offsets go into the pointers. But a pointer cannot lead to a
  // nibble, and channels count from the destination's.
  const PerChannel* const channels = options_.arithmetic.channels;
  const bool same_channel =
      channels == nullptr ||
      channels->tables().index.channel_at(dst_offset) == channels->tables().index.channel_at(0);
  const Index src_shift = src.dtype.is_nibble() ? 0 : src_offset;
  const Index dst_shift = dst.dtype.is_nibble() || !same_channel ? 0 : dst_offset;
  for (Move& move : moves) {
    move.src_offset += src_offset - src_shift;
    move.dst_offset += dst_offset - dst_shift;
  }
  const Problem problem =
      simplify(Problem{std::move(moves), src.dtype, dst.dtype, src.device, dst.device});
  if (problem.moves.empty()) return;
  if (src.data == nullptr || dst.data == nullptr) refuse("the pointer of an array is null");

  Index bytes = 0;
  for (const Move& move : problem.moves) bytes += move.element_count() * dst.dtype.width();
  const bool is_small = suits_one_thread(problem, bytes);
  (is_small ? small_ : large_)
      .push_back({&plan_for(problem, is_small), static_cast<const std::byte*>(src.data) + src_shift,
                  static_cast<std::byte*>(dst.data) + dst_shift});
  if (is_small) small_bytes_ += bytes;
}

bool Batch::suits_one_thread(const Problem& problem, Index bytes) const {
  return problem.src_device.is_cpu() && problem.dst_device.is_cpu() &&
         !problem.dst_dtype.is_nibble() &&
         !is_interleaved(problem.moves[0], problem.dst_dtype.width()) &&
         bytes <= std::max(bytes_ / (kPartsPerWorker * options_.threads), kBytesPerWorker);
}

const Plan& Batch::plan_for(const Problem& problem, bool one_thread) {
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
  return plans_.emplace(std::move(key), cached_plan(problem, options)).first->second;
}

void Batch::run() const {
  std::vector<Part> all = large_;
  all.insert(all.end(), small_.begin(), small_.end());
  if (overlaps(all)) return run_through_buffer(all);
  for (const Part& part : large_) {
    part.plan->run(part.src, part.dst, {options_.arithmetic, options_.stream});
  }
  run_side_by_side();
}

// Exact enough, since one side is a single array.
bool Batch::overlaps(const std::vector<Part>& parts) const {
  std::vector<Range> read;
  std::vector<Range> written;
  for (const auto& [plan, src, dst] : parts) {
    const Problem& problem = plan->problem();
    if (problem.src_device != problem.dst_device) return false;
    if (!source_bytes(problem).empty()) read.push_back(addresses(src, source_bytes(problem)));
    written.push_back(addresses(dst, destination_bytes(problem)));
  }
  return any_meets_hull(read, written) && any_meets_hull(written, read);
}

void Batch::run_side_by_side() const {
  const Index count = std::ssize(small_);
  const auto workers = static_cast<int>(
      std::max(std::min({small_bytes_ / kBytesPerWorker, count, Index{options_.threads}}), Index{1}));
  // Neighbouring parts share cache lines, so a thread takes many tiny ones at a time.
  const Index stint = std::max(count / std::max(small_bytes_ / kBytesPerWorker, Index{1}), Index{1});
  std::atomic<Index> next{0};
  std::vector<std::exception_ptr> errors(workers);
  run_workers(workers, [&](int worker) {
    try {
      for (Index first = 0; (first = next.fetch_add(stint)) < count;) {
        for (Index i = first; i < std::min(first + stint, count); ++i) {
          small_[i].plan->run(small_[i].src, small_[i].dst, {options_.arithmetic});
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

void Batch::run_through_buffer(const std::vector<Part>& parts) const {
  struct Halves {
    Plan gather;
    Plan scatter;
    Index offset;
  };
  const PlanOptions planning{.threads = options_.threads};
  std::vector<Halves> halves;
  Index bytes = 0;
  for (const Part& part : parts) {
    const BufferedProblem buffered = through_buffer(part.plan->problem());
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
  const Device device = parts[0].plan->problem().src_device;
  if (device.is_cpu()) {
    run_through(HostBuffer(bytes, "a copy of sources that overlap their destination").data());
  } else {
    cuda::with_temporary(bytes, device, options_.stream, run_through);
  }
}

}  // namespace reaxis::layout
