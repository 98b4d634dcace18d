// Each of the three tensors is either staged or taken as it lies, which makes eight candidates.
// Those that lie decide which indices can be joined into a matrix. Each candidate's slab is then
// halved, wherever that costs least, until it fits the cache.
#include "contract/schedule.hpp"

#include <climits>
#include <limits>

#include "core/integer.hpp"
#include "runtime/machine.hpp"
#include "runtime/work_shares.hpp"

namespace reaxis::contraction {
namespace {

// Nanoseconds of one core, fitted to MKL and OpenBLAS on a Zen 5. Only their ratios matter.
constexpr double kPerMove = 120;
constexpr double kPerMovedByte = 0.04;
// To fetch a byte from memory, and to begin a run of them.
constexpr double kPerFetchedByte = 0.04;
constexpr double kPerRun = 20;
// BLAS waits for what it fetches, where a move prefetches and streams.
constexpr double kBlasFetchFactor = 1.5;
// A multiply-add, for each byte of an element; and a byte that BLAS packs for its kernel.
constexpr double kPerTermByte = 0.005;
constexpr double kPerPackedByte = 0.025;
// A kernel works on at least this many rows and columns.
constexpr Index kKernelSide = 8;

// With more terms than this for each element, arithmetic outweighs memory. Large products, and
// BLAS's own threads, then do best.
constexpr double kMaxThinTerms = 26;
// Scratch for those: matrices of 1000 x 1000 doubles run at BLAS's full speed on a few cores.
constexpr Index kDeepScratchBytes = Index{32} << 20;
constexpr int kThreadsPerDeepScratch = 4;
// A GPU's launches cost so much that slabs serve only to bound the scratch.
constexpr Index kDeviceScratchBytes = Index{1} << 30;
// Workers share out the result. Of a smaller one, each would read most of both operands.
constexpr Index kMinDealtElements = 1024;
// Less is done before another thread has begun.
constexpr double kMinSharedNanoseconds = 30'000;
// Half a contraction is more than half its bytes, since one operand stays whole.
constexpr double kShareSlack = 1.4;
// For a candidate that cannot be cut to fit, which is taken only if all are like that.
constexpr double kOversizePenalty = 1000;

// To move all of this takes less time than to find out what need not move.
constexpr Index kTinyBytes = Index{16} << 10;

constexpr double kNever = std::numeric_limits<double>::infinity();

class Planner {
 public:
  Planner(const Indices& indices, const Conditions& conditions)
      : indices_(indices), conditions_(conditions), width_(conditions.dtype.width()) {
    for (int i = 0; i < indices.size(); ++i) {
      terms_ *= static_cast<double>(indices[i].extent);
      for (const int tensor : kTensors) {
        if (!holds(tensor, indices[i].role)) continue;
        sizes_[tensor] *= indices[i].extent;
        by_stride_[tensor].push_back(static_cast<std::uint8_t>(i));
      }
    }
    for (const int tensor : kTensors) {
      std::ranges::sort(by_stride_[tensor], {},
                        [&](int i) { return magnitude(indices[i].strides[tensor]); });
    }
    choose_budget();
  }

  [[nodiscard]] Schedule best() const {
    std::array<Schedule, 8> candidates;
    std::array<double, 8> bounds{};
    const bool is_tiny = (sizes_[kA] + sizes_[kB] + sizes_[kC]) * width_ <= kTinyBytes;
    for (unsigned staged = 0; staged < candidates.size(); ++staged) {
      Schedule& candidate = candidates[staged];
      for (const int tensor : kTensors) candidate.is_staged[tensor] = (staged >> tensor & 1U) != 0;
      const bool is_mixed = staged != 0 && staged + 1 != candidates.size();
      bounds[staged] = !(is_tiny && is_mixed) && group(candidate) ? cost(candidate) : kNever;
    }
    // Cutting never makes a candidate cheaper, so most need not be cut.
    const Schedule* best = &candidates.back();
    for (double least = kNever;;) {
      double& bound = *std::ranges::min_element(bounds);
      if (bound >= least) break;
      Schedule& candidate = candidates[&bound - bounds.data()];
      if (const double own = cut(candidate, std::exchange(bound, kNever)); own < least) {
        least = own;
        best = &candidate;
      }
    }
    Schedule chosen = *best;
    chosen.workers = workers(chosen);
    return chosen;
  }

 private:
  [[nodiscard]] bool is_complex() const { return conditions_.dtype.kind == DTypeKind::complex; }
  [[nodiscard]] double per_term() const {
    return kPerTermByte * static_cast<double>(width_) * (is_complex() ? 2 : 1);
  }
  // Partial sums of any other type would be rounded, or would not wrap.
  [[nodiscard]] bool can_add() const {
    const DType dtype = conditions_.dtype;
    return dtype == kFloat32 || dtype == kFloat64 || dtype == kComplex64 || dtype == kComplex128;
  }

  [[nodiscard]] bool gains_from_dealing() const {
    const Index most_terms = conditions_.multiplier.concurrent_terms;
    if (most_terms == 0 || sizes_[kC] < kMinDealtElements) return false;
    if (most_terms == INT64_MAX) return true;
    // This BLAS has threads of its own, which spin beside ours. They get what is short, and what
    // is one product as it lies.
    Schedule whole;
    return is_in_memory_ && !(group(whole) && whole.groups[kBatch].empty());
  }

  void choose_budget() {
    const auto elements = static_cast<double>(sizes_[kA] + sizes_[kB] + sizes_[kC]);
    const double bytes = elements * static_cast<double>(width_);
    // NumPy's products of other types have no threads of their own.
    const bool is_thin = terms_ <= kMaxThinTerms * elements || !can_add();
    const int threads = conditions_.threads;
    is_in_memory_ = bytes > static_cast<double>(caches().l2) * threads;
    if (!conditions_.device.is_cpu()) {
      budget_ = kDeviceScratchBytes;
    } else if (is_thin && gains_from_dealing()) {
      is_dealt_ = true;
      // Longer runs gain more than staying in the second level does, while the last has room.
      budget_ =
          std::clamp(caches().last_level / (2 * Index{threads}), caches().l2, 2 * caches().l2);
      if (terms_ * per_term() + bytes * kPerMovedByte >= kMinSharedNanoseconds) {
        budget_ = std::min(budget_, static_cast<Index>(bytes * kShareSlack) / threads);
      }
    } else if (is_thin) {
      budget_ = std::max(caches().last_level / 4, caches().l2 * threads);
    } else {
      budget_ = kDeepScratchBytes * ceil_div(threads, kThreadsPerDeepScratch);
    }
  }

  // Of the indices of one dimension, the longest run that is contiguous in each tensor that lies.
  [[nodiscard]] Order joinable(const Schedule& schedule, Role dimension) const {
    int leader = -1;
    const auto rank = [&](int tensor) {
      return std::pair(!schedule.is_staged[tensor], sizes_[tensor]);
    };
    for (const int tensor : kTensors) {
      if (holds(tensor, dimension) && (leader < 0 || rank(tensor) > rank(leader))) leader = tensor;
    }
    const auto in_any_that_lies = [&](auto test) {
      return std::ranges::any_of(kTensors, [&](int tensor) {
        return !schedule.is_staged[tensor] && holds(tensor, dimension) && test(tensor);
      });
    };
    Order best;
    Order run;
    // A run that is adjacent in memory must be taken, since BLAS needs one.
    std::pair<bool, Index> best_score{false, 0};
    std::pair<bool, Index> score;
    for (const std::uint8_t i : by_stride_[leader]) {
      const TensorIndex& index = indices_[i];
      if (index.role != dimension) continue;
      const bool is_adjacent = in_any_that_lies([&](int t) { return index.strides[t] == width_; });
      if (run.empty() || in_any_that_lies([&](int t) {
            const TensorIndex& last = indices_[run.back()];
            return index.strides[t] != last.strides[t] * last.extent;
          })) {
        run.resize(0);
        score = {is_adjacent, 1};
      }
      run.push_back(i);
      score.second *= index.extent;
      if (score > best_score) {
        best = run;
        best_score = score;
      }
    }
    return best;
  }

  [[nodiscard]] bool suits_blas(const Schedule& schedule, int tensor) const {
    if (!conditions_.is_aligned[tensor]) return false;
    for (const int i : by_stride_[tensor]) {
      const Index stride = indices_[i].strides[tensor];
      if (stride <= 0 || stride % width_ != 0) return false;
    }
    // A dimension with no index can be given whatever stride is missing.
    const auto stride = [&](Role dimension) {
      const Order& group = schedule.groups[dimension];
      return group.empty() ? 0 : indices_[group[0]].strides[tensor] / width_;
    };
    auto [fast, slow] = kDimensionsOf[tensor];
    if (stride(fast) > stride(slow)) std::swap(fast, slow);
    return stride(fast) <= 1 && stride(slow) <= INT_MAX &&
           (stride(fast) == 0 || stride(slow) >= schedule.length(fast));
  }

  // Sorts the indices into groups, with one slab for all. False if BLAS cannot take those.
  [[nodiscard]] bool group(Schedule& schedule) const {
    std::uint64_t grouped = 0;
    for (const Role dimension : kDimensions) {
      schedule.groups[dimension] = joinable(schedule, dimension);
      for (const int i : schedule.groups[dimension]) grouped |= std::uint64_t{1} << i;
    }
    for (int i = 0; i < indices_.size(); ++i) {
      const bool is_added = indices_[i].role == kDepth && (grouped >> i & 1U) == 0;
      if (is_added && !may_add(schedule)) return false;
      schedule.slab.push_back(is_added ? 1 : indices_[i].extent);
    }
    for (const std::uint8_t i : by_stride_[kC]) {
      if ((grouped >> i & 1U) == 0) schedule.groups[kBatch].push_back(i);
    }
    return std::ranges::all_of(kTensors, [&](int tensor) {
      return schedule.is_staged[tensor] || suits_blas(schedule, tensor);
    });
  }

  [[nodiscard]] bool may_add(const Schedule& schedule) const {
    return schedule.is_staged[kC] && can_add();
  }

  [[nodiscard]] Index slab_size(const Schedule& schedule, int tensor) const {
    Index size = 1;
    for (const int i : by_stride_[tensor]) size *= schedule.slab[i];
    return size;
  }

  [[nodiscard]] Index footprint(const Schedule& schedule) const {
    Index elements = 0;
    for (const int tensor : kTensors) {
      if (is_dealt_ || schedule.is_staged[tensor]) elements += slab_size(schedule, tensor);
    }
    return elements * width_;
  }

  [[nodiscard]] int workers(const Schedule& schedule) const {
    const Index terms =
        schedule.length(kRows) * schedule.length(kColumns) * schedule.length(kDepth);
    if (!is_dealt_ || terms < conditions_.multiplier.least_concurrent_terms) return 1;
    Index slabs = 1;
    for (const int i : by_stride_[kC]) slabs *= ceil_div(indices_[i].extent, schedule.slab[i]);
    return static_cast<int>(std::min<Index>(slabs, conditions_.threads));
  }

  // The elements that one move, or one matrix, finds side by side.
  [[nodiscard]] Index run_length(const Schedule& schedule, int tensor) const {
    Index run = 1;
    for (const std::uint8_t i : by_stride_[tensor]) {
      if (magnitude(indices_[i].strides[tensor]) != run * width_) break;
      if (!schedule.is_staged[tensor] && std::ranges::count(schedule.groups[kBatch], i) > 0) break;
      run *= schedule.slab[i];
    }
    return run;
  }

  [[nodiscard]] double moving_cost(const Schedule& schedule, double slabs) const {
    double total = 0;
    for (const int tensor : kTensors) {
      const Index size = slab_size(schedule, tensor);
      const bool is_staged = schedule.is_staged[tensor];
      // An operand that is whole in each slab stays where it was put.
      const double visits = size == sizes_[tensor] && tensor != kC ? 1 : slabs;
      const double elements = visits * static_cast<double>(size);
      const double bytes = elements * static_cast<double>(width_);
      if (is_staged) total += visits * kPerMove + bytes * kPerMovedByte;
      if (is_in_memory_ && sizes_[tensor] * width_ > caches().l2 / 2) {
        const double runs = elements / static_cast<double>(run_length(schedule, tensor));
        total += (bytes * kPerFetchedByte + runs * kPerRun) * (is_staged ? 1 : kBlasFetchFactor);
      }
    }
    return total;
  }

  // Nanoseconds, with all threads.
  [[nodiscard]] double cost(const Schedule& schedule) const {
    double slabs = 1;
    for (int i = 0; i < indices_.size(); ++i) {
      slabs *= static_cast<double>(indices_[i].extent) / static_cast<double>(schedule.slab[i]);
    }
    const auto length = [&](Role group) { return static_cast<double>(schedule.length(group)); };
    const double rows = length(kRows);
    const double columns = length(kColumns);
    const double depth = length(kDepth);
    const double matrices = slabs * length(kBatch);
    Index per_call = 1;
    for (const int i : schedule.groups[kBatch]) per_call = std::max(per_call, schedule.slab[i]);

    const double side = kKernelSide;
    const double arithmetic =
        matrices * (std::max(rows, side) * std::max(columns, side) * depth * per_term() +
                    (rows * depth + depth * columns + rows * columns) *
                        static_cast<double>(width_) * kPerPackedByte);
    const Multiplier& multiplier = conditions_.multiplier;
    const double calls =
        matrices * (multiplier.nanoseconds_per_matrix +
                    multiplier.nanoseconds_per_call / static_cast<double>(per_call));
    const double moves = moving_cost(schedule, slabs);
    if (is_dealt_) return arithmetic + calls + moves;
    const int threads = conditions_.threads;
    if (rows * columns * depth > kMaxSerialTerms) return calls + (arithmetic + moves) / threads;
    return calls + arithmetic + moves / workers_for(footprint(schedule) / 3, threads);
  }

  // Where a tensor lies, a dimension stays contiguous only if its slowest index is cut.
  [[nodiscard]] Order cuttable(const Schedule& schedule) const {
    Order all;
    for (const Role group : {kRows, kColumns, kDepth, kBatch}) {
      if (group == kDepth && !may_add(schedule)) continue;
      const bool is_tied = group != kBatch && std::ranges::any_of(kTensors, [&](int tensor) {
                             return holds(tensor, group) && !schedule.is_staged[tensor];
                           });
      const Order& order = schedule.groups[group];
      for (int place = order.size() - 1; place >= 0; --place) {
        if (schedule.slab[order[place]] == 1) continue;
        all.push_back(order[place]);
        if (is_tied) break;
      }
    }
    return all;
  }

  // Whether even a thin piece of a worker's product would start BLAS's threads.
  [[nodiscard]] bool is_too_deep(const Schedule& schedule) const {
    const auto [shorter, longer] = std::minmax({schedule.length(kRows), schedule.length(kColumns)});
    return workers(schedule) > 1 && schedule.length(kDepth) > kMinPieceLength &&
           std::min(longer, kMinPieceLength) * shorter * schedule.length(kDepth) >
               conditions_.multiplier.concurrent_terms;
  }

  // Returns the cost of the candidate, once it fits.
  double cut(Schedule& schedule, double own_cost) const {
    for (Index bytes = footprint(schedule); bytes > budget_ || is_too_deep(schedule);
         bytes = footprint(schedule)) {
      int best = -1;
      double best_price = kNever;
      double best_cost = own_cost;
      for (const int i : cuttable(schedule)) {
        if (bytes <= budget_ && indices_[i].role != kDepth) continue;
        const Index whole = std::exchange(schedule.slab[i], ceil_div(schedule.slab[i], 2));
        const auto freed = static_cast<double>(bytes - footprint(schedule));
        const double halved = cost(schedule);
        schedule.slab[i] = whole;
        // A sum cannot be shared among workers.
        const double idle =
            indices_[i].role == kDepth && is_dealt_ && workers(schedule) < conditions_.threads
                ? own_cost / 2
                : 0;
        if (const double price = (halved - own_cost + idle + kPerMove) / freed;
            freed > 0 && price < best_price) {
          std::tie(best, best_price, best_cost) = std::tuple(i, price, halved);
        }
      }
      if (best < 0) return own_cost * kOversizePenalty;
      schedule.slab[best] = ceil_div(schedule.slab[best], 2);
      own_cost = best_cost;
    }
    const bool is_shared = is_dealt_ && own_cost >= kMinSharedNanoseconds;
    return is_shared ? own_cost * conditions_.threads / workers(schedule) : own_cost;
  }

  const Indices& indices_;
  const Conditions& conditions_;
  Index width_;
  double terms_ = 1;
  std::array<Index, 3> sizes_{1, 1, 1};
  std::array<Order, 3> by_stride_;
  bool is_in_memory_ = false;
  /// Whether threads take slabs of their own, which must then fit a core's cache.
  bool is_dealt_ = false;
  Index budget_ = 0;
};

}  // namespace

Schedule schedule_for(const Indices& indices, const Conditions& conditions) {
  return Planner(indices, conditions).best();
}

}  // namespace reaxis::contraction
