// CANN's strategies, one function each. They follow its arithmetic even where that goes wrong;
// `review` then says so.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "ascend/tiling/schedule.hpp"
#include "core/fail.hpp"
#include "core/integer.hpp"
#include "core/order.hpp"

namespace reaxis::ascend::planner {

/// N_LAST's least last extent, in elements of any size.
inline constexpr Index kLongLastAxis = 32;

/// A permutation of dense data on a chip.
struct Job {
  Dims shape;
  Dims axes;
  Dims out_shape;
  Index width = 0;
  Index cores = 0;
  Index ub_bytes = 0;
  Index small_shape_bytes = 0;
  Index share_alignment_bytes = 0;

  [[nodiscard]] int rank() const { return shape.size(); }
  [[nodiscard]] Index volume() const { return element_count(shape); }
  [[nodiscard]] Index bytes() const { return volume() * width; }
  /// The elements in a block.
  [[nodiscard]] Index block() const { return kBlockBytes / width; }
  [[nodiscard]] bool last_axis_moves() const { return axes.back() != rank() - 1; }
};

/// What a strategy decided.
struct Draft {
  Index key = 0;
  std::vector<TilingField> fields;
  Schedule schedule;
  std::vector<TilingNote> findings{};
};

/// A draft and why the strategy applies, or no draft and why it does not.
struct Attempt {
  std::string reason;
  std::optional<Draft> draft{};
};

template <class... Parts>
Attempt pass_over(const Parts&... why) {
  return {concat(why...)};
}

Attempt try_vconv(const Job& job);
Attempt try_vconv_021(const Job& job);
Attempt try_gather(const Job& job);
Attempt try_tensor_move(const Job& job);
Attempt try_small_shape(const Job& job);
Attempt try_n_last(const Job& job);
Attempt try_big_dim(const Job& job);
Attempt try_cut_once(const Job& job);
Attempt try_cut_twice(const Job& job);

/// Checks the arguments, and fills in the chip and the problem as given.
TilingInfo describe(const Dims& shape, const Dims& axes, DType dtype, const TilingOptions& options,
                    const char* default_chip);
Job job_of(const TilingInfo& info);

/// Completes `info` with the draft, and with what follows from its schedule.
Tiling review(TilingInfo info, const Job& job, Draft draft);

/// The product of `dims[begin]` to `dims[end - 1]`.
inline Index product(const Dims& dims, int begin, int end) {
  Index result = 1;
  for (int i = begin; i < end; ++i) result *= dims[i];
  return result;
}
inline Index product_after(const Dims& dims, int i) { return product(dims, i + 1, dims.size()); }

inline int position_of(const Dims& dims, Index value) {
  return static_cast<int>(std::find(dims.begin(), dims.end(), value) - dims.begin());
}

inline Index floor_sqrt(Index value) {
  Index root = 0;
  while ((root + 1) * (root + 1) <= value) ++root;
  return root;
}

/// The bounds of shares that differ by at most 1, larger ones first, on as many cores as have work.
inline std::vector<Index> even_shares(Index total, Index cores) {
  const Index used = std::min(total, cores);
  std::vector<Index> bounds;
  for (Index core = 0; core <= used; ++core) bounds.push_back(share_begin(total, used, core));
  return bounds;
}

/// The bounds of shares of one size, of which the last may be short.
inline std::vector<Index> fixed_shares(Index total, Index share) {
  std::vector<Index> bounds;
  for (Index begin = 0; begin < total; begin += share) bounds.push_back(begin);
  bounds.push_back(total);
  return bounds;
}

}  // namespace reaxis::ascend::planner
