// A fill rearranges one tile, from the source into the tile buffer or straight into the
// destination. The strategies rows, tiles, packed and narrow differ only in their fill.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cpu/kernels/kernels.hpp"
#include "reaxis/plan.hpp"

namespace reaxis::cpu {

class Fill {
 public:
  Fill(const Fill&) = delete;
  Fill& operator=(const Fill&) = delete;
  virtual ~Fill() = default;

  virtual void run(const std::byte* src, std::byte* out, Pump* pump) const = 0;
  [[nodiscard]] virtual std::string describe() const = 0;

  [[nodiscard]] Strategy strategy() const { return strategy_; }
  /// The bytes that a run reports to the pump.
  [[nodiscard]] Index work() const { return work_; }

 protected:
  Fill(Strategy strategy, Index work, std::vector<Offsets> batch)
      : strategy_(strategy), work_(work), batch_(std::move(batch)) {}

  [[nodiscard]] Batch batch() const { return {batch_.data(), std::ssize(batch_)}; }

 private:
  Strategy strategy_;
  Index work_;
  std::vector<Offsets> batch_;
};

/// A simplified move whose destination is "out", with a shared last axis folded into `width`.
struct FillBox {
  Move move;
  Index width;

  [[nodiscard]] Index bytes() const { return move.element_count() * width; }
};

/// The best fill for a tile, or null if all of it is padding. Padding is left as it is, or written
/// as zeros. `preferred` is taken if it can do the job.
std::unique_ptr<Fill> make_fill(const Move& tile, Index width, const Kernels& kernels,
                                std::optional<Strategy> preferred);

// The candidates. Each but the first returns null for a box that it cannot do, and only the last
// takes padding.
std::unique_ptr<Fill> make_runs_fill(const FillBox& tile, const Kernels& kernels);
std::unique_ptr<Fill> make_sheet_fill(const FillBox& box, const Kernels& kernels, bool may_pack,
                                      Index min_bytes);
std::unique_ptr<Fill> make_planes_fill(const FillBox& box, const Kernels& kernels);
std::unique_ptr<Fill> make_gather_fill(const FillBox& box, const Kernels& kernels,
                                       Strategy strategy);
std::unique_ptr<Fill> make_detour_fill(const FillBox& box, const Kernels& kernels);
std::unique_ptr<Fill> make_shuffle_fill(const FillBox& box, const Kernels& kernels,
                                        Index max_terms);

/// The last axis becomes part of the element if it is contiguous on both sides.
FillBox fold(Move move, Index width);

/// A set of a move's axes, one bit each. Within a tile no two axes can have extent 1, so there are
/// fewer than 64.
using AxisSet = std::uint64_t;
constexpr AxisSet axis_bit(int axis) { return AxisSet{1} << axis; }

/// Orders axes slowest first, by the source.
bool slower_in_source(const Axis& a, const Axis& b);

/// The offsets of every index of `axes`, the last one varying fastest.
std::vector<Offsets> offsets_of(std::span<const Axis> axes, Offsets origin = {});

/// The same for the axes outside `taken`, from the move's own offsets, in the source's order.
std::vector<Offsets> batch_of(const Move& move, AxisSet taken);

/// Axes that together are contiguous on one side, fastest first.
struct Chain {
  Index Axis::*stride;
  Index length = 1;
  PerAxis<int> axes{};

  /// The axis outside `taken` that continues the chain.
  [[nodiscard]] std::optional<int> next(const FillBox& box, AxisSet taken) const;
  /// Adds that axis, if there is one, to the chain and to `taken`.
  bool extend(const FillBox& box, AxisSet& taken);
  void extend_fully(const FillBox& box, AxisSet& taken);
  /// For each position along the chain, its offset on the other side.
  [[nodiscard]] std::vector<Index> opposite_offsets(const FillBox& box) const;
};

/// Planes of `length` elements that are contiguous on one side, and densely interleaved on the
/// other.
struct PlaneSet {
  Chain planes;
  Index length;
  AxisSet taken;
};

std::optional<PlaneSet> find_planes(const FillBox& box, bool interleaving);

// What fills and streamers call their kernels.
std::string describe_sheet(Index rows, Index columns, Index width);
std::string describe_planes(Index count, bool interleaving);

}  // namespace reaxis::cpu
