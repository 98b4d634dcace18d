// One job on many separate arrays: a list that is stacked, or the parts that are joined or split.
#pragma once

#include <cstddef>
#include <map>
#include <vector>

#include "reaxis/plan.hpp"

namespace reaxis::layout {

class Batch {
 public:
  /// `whole` is the side that is one array.
  Batch(const TensorDesc& whole, const Options& options);

  /// Plans the moves from `src` to `dst`, whose offsets count from the given ones.
  void add(std::vector<Move> moves, const ConstView& src, Index src_offset, const View& dst,
           Index dst_offset);

  /// If a source overlaps a destination, the result is as if all had been copied first.
  void run() const;

 private:
  struct Part {
    const Plan* plan;
    const std::byte* src;
    std::byte* dst;
  };

  [[nodiscard]] bool suits_one_thread(const Problem& problem, Index bytes) const;
  [[nodiscard]] const Plan& plan_for(const Problem& problem, bool one_thread);
  [[nodiscard]] bool overlaps(const std::vector<Part>& parts) const;
  void run_side_by_side() const;
  void run_through_buffer(const std::vector<Part>& parts) const;

  Index bytes_;
  Options options_;
  std::map<std::vector<Index>, Plan> plans_;
  /// Each of these runs on one thread, beside the others.
  std::vector<Part> small_;
  Index small_bytes_ = 0;
  /// Each of these has all threads in turn.
  std::vector<Part> large_;
};

}  // namespace reaxis::layout
