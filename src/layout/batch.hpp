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
  void run();

 private:
  struct Planned {
    Plan plan;
    Range read;
    Range written;
  };
  struct Part {
    const Planned* planned;
    const std::byte* src;
    std::byte* dst;
  };

  [[nodiscard]] bool keeps_channels(Index dst_shift) const;
  void add_stripes(Problem problem, Index length, const std::byte* src, std::byte* dst);
  [[nodiscard]] const Planned& plan_for(const Problem& problem, bool one_thread);
  [[nodiscard]] bool overlaps(const std::vector<Part>& parts) const;
  void run_side_by_side();
  void run_through_buffer(const std::vector<Part>& parts) const;

  Index bytes_;
  Options options_;
  std::map<std::vector<Index>, Planned> plans_;
  /// Each of these runs on one thread, beside the others.
  std::vector<Part> small_;
  /// Each of these has all threads in turn.
  std::vector<Part> large_;
};

}  // namespace reaxis::layout
