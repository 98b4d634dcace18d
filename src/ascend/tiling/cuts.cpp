// N_LAST, BIG_DIM, CUT_ONCE and CUT_TWICE: fill the buffer from the fastest axes outwards, cut the
// axis that no longer fits, then trade tile size for busy cores.
#include "ascend/tiling/common_data.hpp"
#include "core/function_ref.hpp"

namespace reaxis::ascend::planner {
namespace {

constexpr Index kCutOnceKey = 10002;
constexpr Index kCutTwiceKey = 10003;
constexpr Index kNLastKey = 10004;
constexpr Index kBigDimKey = 10005;

// The axes that one transfer of the chip's N-dimensional DMA can walk.
constexpr int kDmaRank = 5;

using Test = FunctionRef<bool(Index factor)>;
constexpr auto kAny = [](Index /*factor*/) { return true; };

// An axis of `extent` under `outer` repetitions, whose factor is to be chosen for `cores` cores.
struct Choice {
  Index extent;
  Index outer;
  Index cores;

  [[nodiscard]] Index units(Index factor) const { return outer * ceil_div(extent, factor); }
  // CANN is content with nine cores in ten.
  [[nodiscard]] bool occupies_cores(Index factor) const { return 10 * units(factor) >= 9 * cores; }

  // The largest factor that occupies the cores, or else the largest of those that come closest.
  [[nodiscard]] Index shrink(Index most, Test fits) const {
    Index best = 0;
    for (Index factor = most; factor >= 1; --factor) {
      if (!fits(factor)) continue;
      if (occupies_cores(factor)) return factor;
      if (best == 0 || units(factor) > units(best)) best = factor;
    }
    return std::max(best, Index{1});
  }

  // The smallest factor that takes no more full rounds of the cores than `most` does, or 0.
  [[nodiscard]] Index level(Index most, Test fits) const {
    const Index rounds = units(most) / cores;
    for (Index factor = 1; factor <= most; ++factor) {
      if (units(factor) / cores == rounds && fits(factor)) return factor;
    }
    return 0;
  }
};

// 0 if none passes.
Index largest(Index most, Test passes) {
  while (most > 0 && !passes(most)) --most;
  return most;
}

// The tile that is whole along the axes after `order[cut.index]`, and 1 along those before.
Dims tile_from(const Job& job, const Dims& order, Cut cut) {
  Dims tile = job.shape;
  for (int i = 0; i < cut.index; ++i) tile[order[i]] = 1;
  tile[order[cut.index]] = cut.factor;
  return tile;
}

Cut cut_rows(const Job& job) {
  const Dims& shape = job.shape;
  const int last = job.rank() - 1;
  const Index capacity = job.ub_bytes / 2 / job.width;
  int axis = last;
  const auto choice = [&] { return Choice{shape[axis], product(shape, 0, axis), job.cores}; };
  const auto fits = [&](Index factor) {
    if (axis == last) return round_up(factor, job.block()) <= capacity;
    return factor <=
           capacity / (product(shape, axis + 1, last) * round_up(shape[last], job.block()));
  };

  // The tensor is larger than any buffer, so some axis ends the loop.
  Index room = capacity;
  while (choice().units(room) >= job.cores && room >= shape[axis]) room /= shape[axis--];
  if (choice().units(room) < job.cores) {
    const Choice here = choice();
    const Index factor = largest(room, [&](Index f) { return here.occupies_cores(f) && fits(f); });
    return {axis, std::max(factor, Index{1})};
  }
  Index most = largest(room, fits);
  while (most == 0) most = largest(shape[++axis], fits);
  return {axis, choice().level(most, kAny)};
}

// The two cuts that CUT_ONCE and CUT_TWICE begin with: about the square root of the buffer from the
// fast end of the input, and what room that leaves from the fast end of the output.
class TwoCuts {
 public:
  explicit TwoCuts(const Job& job) : job_(job), capacity_(job.ub_bytes / job.width) {
    in = {job.rank() - 1, floor_sqrt(capacity_)};
    while (in.factor >= job.shape[in.index]) in.factor /= job.shape[in.index--];
    cut_output();
  }

  // Where the input's cut axis lies in the output.
  [[nodiscard]] int in_position() const { return position_of(job_.axes, in.index); }
  [[nodiscard]] bool both_remain() const { return out.index > in_position(); }

  // The positions of the axes that lie outside both cuts.
  [[nodiscard]] Index outer() const {
    Index count = 1;
    for (int k = 0; k < out.index; ++k) count *= job_.axes[k] < in.index ? job_.out_shape[k] : 1;
    return count;
  }

  // Whether a tile that is cut at output `position` fits. With `in_pieces`, a factor along the
  // input's cut axis counts whole pieces of it.
  [[nodiscard]] bool fits(int position, Index factor, bool in_pieces) const {
    // Held just above the capacity, so that nothing overflows.
    Index size = factor;
    const auto grow = [&](Index by) {
      size = std::min(size * std::min(by, capacity_ + 1), capacity_ + 1);
    };
    grow(product_after(job_.out_shape, position));
    if (in_pieces && job_.axes[position] == in.index) grow(in.factor);
    size = round_up(size, job_.block());
    for (int k = 0; k < position; ++k) {
      if (job_.axes[k] > in.index) grow(job_.out_shape[k]);
      if (job_.axes[k] == in.index) grow(in.factor);
    }
    return size <= capacity_;
  }

  [[nodiscard]] Schedule schedule(const Dims& numbering) const {
    Dims tile = tile_from(job_, job_.axes, out);
    for (int k = 0; k < out.index; ++k) {
      const Index axis = job_.axes[k];
      if (axis >= in.index) tile[axis] = axis == in.index ? in.factor : job_.shape[axis];
    }
    Schedule result(job_.shape, tile, numbering);
    result.buffers = {1, job_.ub_bytes, {{job_.axes, job_.rank() - out.index}}};
    return result;
  }

  Cut in;
  Cut out;

 private:
  void cut_output() {
    const Index pieces = ceil_div(job_.shape[in.index], in.factor);
    Index room = capacity_ / (in.factor * product_after(job_.shape, in.index));
    Index rest = product(job_.shape, 0, in.index) * pieces;
    for (int position = job_.rank() - 1; position >= 0; --position) {
      if (job_.axes[position] > in.index) continue;
      const Index extent = job_.axes[position] == in.index ? pieces : job_.out_shape[position];
      rest /= extent;
      out = {position, std::min(extent, room)};
      if (room >= extent) {
        room /= extent;
        continue;
      }
      const Choice choice{extent, rest, job_.cores};
      if (choice.units(room) <= job_.cores) return;
      const auto fits_here = [&](Index factor) { return fits(position, factor, true); };
      out.factor = choice.level(room, fits_here);
      if (out.factor == 0) out.factor = std::max(largest(room, fits_here), Index{1});
      return;
    }
  }

  const Job& job_;
  Index capacity_;
};

}  // namespace

Attempt try_n_last(const Job& job) {
  const Index last = job.shape.back();
  if (job.last_axis_moves()) return pass_over("the last axis moves");
  if (last < kLongLastAxis) {
    return pass_over("the last axis has ", last, " elements, fewer than ", kLongLastAxis);
  }
  const Cut cut = cut_rows(job);
  const Index units = product(job.shape, 0, cut.index) * ceil_div(job.shape[cut.index], cut.factor);
  const Dims order = identity_order(job.rank());
  Schedule schedule(job.shape, tile_from(job, order, cut), order);
  schedule.deal_tiles(even_shares(units, job.cores));
  schedule.buffers = {2, job.ub_bytes / 2, {{order, 1}}};
  return {concat("the last axis stays, and has at least ", kLongLastAxis, " elements"),
          Draft{kNLastKey, common_fields(job, cut, {}, spread(units, job.cores)), schedule}};
}

Attempt try_big_dim(const Job& job) {
  if (job.rank() <= kDmaRank) {
    return pass_over(job.rank(), " axes are left, not more than ", kDmaRank);
  }
  const Dims& shape = job.out_shape;
  int position = job.rank() - 1;
  Index room = job.ub_bytes / job.width;
  while (room >= shape[position] && position > job.rank() - kDmaRank &&
         product(shape, 0, position) > job.cores) {
    room /= shape[position--];
  }
  const Index most = std::min(room, shape[position]);
  const Choice choice{shape[position], product(shape, 0, position), job.cores};
  const Cut cut{position, choice.units(most) < job.cores ? choice.shrink(most, kAny)
                                                         : choice.level(most, kAny)};
  const Index units = choice.units(cut.factor);

  Schedule schedule(job.shape, tile_from(job, job.axes, cut), job.axes);
  schedule.deal_tiles(even_shares(units, job.cores));
  schedule.buffers = {1, job.ub_bytes, {{.order = job.axes}}};
  return {concat(job.rank(), " axes are left, more than ", kDmaRank),
          Draft{kBigDimKey, common_fields(job, {}, cut, spread(units, job.cores)), schedule}};
}

Attempt try_cut_once(const Job& job) {
  TwoCuts cuts(job);
  if (cuts.both_remain()) {
    return pass_over("the buffer fills up before the output's cut reaches the input's");
  }
  Cut& out = cuts.out;
  if (job.axes[out.index] == cuts.in.index) out.factor *= cuts.in.factor;
  if (out.factor == job.out_shape[out.index]) out = {cuts.in_position(), cuts.in.factor};
  const Choice choice{job.out_shape[out.index], cuts.outer(), job.cores};
  // CANN leaves the outer axes out of this test.
  if (ceil_div(choice.extent, out.factor) < job.cores) {
    out.factor = choice.shrink(out.factor, [&](Index f) { return cuts.fits(out.index, f, false); });
  }
  const Index units = choice.units(out.factor);

  Schedule schedule = cuts.schedule(job.axes);
  schedule.deal_tiles(even_shares(units, job.cores));
  return {concat("a tile needs only one cut, along input axis ", job.axes[out.index]),
          Draft{kCutOnceKey, common_fields(job, cuts.in, out, spread(units, job.cores)), schedule}};
}

Attempt try_cut_twice(const Job& job) {
  TwoCuts cuts(job);
  const Index in_axis = cuts.in.index;
  const Index out_axis = job.axes[cuts.out.index];
  const Choice choice{job.shape[in_axis],
                      cuts.outer() * ceil_div(job.shape[out_axis], cuts.out.factor), job.cores};
  if (choice.units(cuts.in.factor) < job.cores) {
    // CANN passes an axis of the input where a position in the output is due.
    cuts.in.factor =
        choice.shrink(cuts.in.factor, [&](Index f) { return cuts.fits(cuts.in.index, f, true); });
  }
  const Index units = choice.units(cuts.in.factor);

  // Full tiles come first, then those with the input's tail, the output's, and both.
  Schedule schedule = cuts.schedule(identity_order(job.rank()));
  for (const bool out_tail : {false, true}) {
    for (const bool in_tail : {false, true}) {
      Dims origin = Dims::filled(job.rank(), 0);
      Dims extent = job.shape;
      for (const auto& [axis, tail] : {std::pair{in_axis, in_tail}, {out_axis, out_tail}}) {
        const Index body = round_down(job.shape[axis], schedule.tile_extent[axis]);
        origin[axis] = tail ? body : 0;
        extent[axis] = tail ? job.shape[axis] - body : body;
      }
      schedule.add_region(origin, extent);
    }
  }
  schedule.core_begin = even_shares(units, job.cores);
  return {concat("a tile needs two cuts, along input axes ", in_axis, " and ", out_axis),
          Draft{kCutTwiceKey, common_fields(job, cuts.in, cuts.out, spread(units, job.cores)),
                schedule}};
}

}  // namespace reaxis::ascend::planner
