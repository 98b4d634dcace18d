#pragma once

#include <cstddef>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reaxis/arithmetic.hpp"
#include "reaxis/move.hpp"

namespace reaxis {

enum class Strategy : std::uint8_t {
  copy,    // one contiguous run is left
  direct,  // set-up would cost more than the data
  rows,    // the last axis stays
  tiles,   // the last axis moves
  narrow,  // a fast axis is a few elements wide
  packed,  // many short axes
};

[[nodiscard]] REAXIS_API const char* to_string(Strategy strategy);

/// How a plan picks among the ways to do its job. All give the same bits.
enum class Effort : std::uint8_t {
  estimate,  // from the shape and the sizes of the caches
  measure,   // by timing a few on temporary operands, while planning
  settle,    // by timing a few in its first runs, which may allocate; as `execute` does
};

struct PlanOptions {
  /// At most this many CPU threads; 0 means `num_threads()`.
  int threads = 0;
  /// For tests and tuning: use this strategy where it can do the job. See `PlanInfo::strategy`.
  std::optional<Strategy> strategy{};
  /// Whether CPU stores bypass the cache. By default they do when the operands outgrow it.
  /// Set it, either way, for a part of a larger job: small operands are then prefetched too.
  std::optional<bool> streaming{};
  /// Small jobs are always estimated, and so is everything with `REAXIS_MEASURE=0`.
  Effort effort = Effort::estimate;

  friend bool operator==(const PlanOptions&, const PlanOptions&) = default;
};

struct RunOptions {
  Arithmetic arithmetic{};
  /// A `cudaStream_t`; null is the default stream.
  void* stream = nullptr;
  /// At least `Plan::workspace_bytes()`. If empty, the calling thread's own scratch is used.
  std::span<std::byte> workspace{};
};

/// Options of the calls that plan and run in one step.
struct Options {
  /// As in `PlanOptions`; the others are as in `RunOptions`.
  int threads = 0;
  Arithmetic arithmetic{};
  void* stream = nullptr;
};

/// What a plan decided. Where there are several moves, the tiling is that of `move`, the largest.
struct PlanInfo {
  Strategy strategy = Strategy::direct;
  /// The instruction set or the GPU kernel, and how it is used.
  std::string kernel;
  Move move;
  /// The extent of a tile along each axis of `move`.
  std::vector<Index> tile;
  /// The axes of `move` in the order that tiles are numbered, slowest first.
  std::vector<int> tile_order;
  Index tile_count = 0;
  /// CPU threads or GPU blocks. Worker `w` starts with the `w`-th equal share of the tiles.
  Index workers = 1;
  bool streaming = false;
  Index workspace_bytes = 0;
};

namespace detail {
/// As `check_pointer` for both sides of a problem, and throws for narrower elements too.
REAXIS_API void check_pointers(Pointee src, Pointee dst, const Problem& problem);

template <class From, class To>
concept EitherNumber = !std::is_const_v<To> && (Number<From> || Number<To>);
}  // namespace detail

/// A prepared job: immutable, cheap to copy, free of data pointers, and safe to run from many
/// threads at once.
class REAXIS_API Plan {
 public:
  explicit Plan(const Problem& problem, const PlanOptions& options = {});
  /// For a problem between these tensors, so that it also runs on views.
  Plan(const Problem& problem, const TensorDesc& src, const TensorDesc& dst,
       const PlanOptions& options = {});

  /// Throws unless they have the shapes, strides, types and devices that it was made for.
  void run(const ConstView& src, const View& dst, const RunOptions& options = {}) const;
  void operator()(const ConstView& src, const View& dst, const RunOptions& options = {}) const {
    run(src, dst, options);
  }

  /// Offsets count from `src` and `dst`. If the two overlap, the result is as if the source had
  /// been copied first; only then does a repeated run allocate.
  void run(const void* src, void* dst, const RunOptions& options = {}) const;
  void operator()(const void* src, void* dst, const RunOptions& options = {}) const {
    run(src, dst, options);
  }

  /// Pointers to numbers must have the plan's types, or be unsigned and as wide, and strides must
  /// be multiples of their alignment.
  template <class From, class To>
  requires detail::EitherNumber<From, To>
  void run(const From* src, To* dst, const RunOptions& options = {}) const {
    detail::check_pointers(detail::pointee<From>(), detail::pointee<To>(), problem());
    run(static_cast<const void*>(src), static_cast<void*>(dst), options);
  }
  template <class From, class To>
  requires detail::EitherNumber<From, To>
  void operator()(const From* src, To* dst, const RunOptions& options = {}) const {
    run(src, dst, options);
  }

  /// The simplified problem.
  [[nodiscard]] const Problem& problem() const;
  [[nodiscard]] PlanInfo info() const;
  [[nodiscard]] Index workspace_bytes() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
  /// The source and the destination, if they are known.
  std::shared_ptr<const std::pair<TensorDesc, TensorDesc>> tensors_;
};

/// Several lines: the reduced problem, the strategy, the tiles and the thread split.
[[nodiscard]] REAXIS_API std::string to_string(const Plan& plan);
REAXIS_API std::ostream& operator<<(std::ostream& stream, const Plan& plan);

/// A plan from the cache, in which each thread keeps its last few dozen.
[[nodiscard]] REAXIS_API Plan cached_plan(const Problem& problem, const PlanOptions& options = {});

/// Runs a cached plan. A large job that is repeated settles on its fastest way.
REAXIS_API void execute(const Problem& problem, const void* src, void* dst,
                        const Options& options = {});

template <class From, class To>
requires detail::EitherNumber<From, To>
void execute(const Problem& problem, const From* src, To* dst, const Options& options = {}) {
  detail::check_pointers(detail::pointee<From>(), detail::pointee<To>(), problem);
  execute(problem, static_cast<const void*>(src), static_cast<void*>(dst), options);
}

}  // namespace reaxis
