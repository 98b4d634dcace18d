// GATHER: a tile spans up to three fast axes of each side, and is shuffled in the buffer through a
// table of indices.
#include "ascend/tiling/strategies.hpp"

namespace reaxis::ascend::planner {
namespace {

constexpr Index kGatherKey = 10006;
constexpr Index kLeastTileBytes = 32768;
constexpr Index kChipLineBytes = 256;
constexpr Index kBankBytes = 8;
constexpr int kAxesPerSide = 3;
// The lengths of the tiling data's arrays, and what marks a free place in `ubPerm`.
constexpr std::size_t kLoopPlaces = 8;
constexpr std::size_t kTilePlaces = 6;
constexpr Index kNoAxis = 15;

struct Sizes {
  Index data;
  Index index;
};

// Four data buffers and the table share the unified buffer. An index has 2 or 4 bytes.
Sizes buffer_sizes(const Job& job) {
  if (job.width == 1) {
    const Index data = round_down(job.ub_bytes / 6, kBlockBytes);
    return {data, 2 * data};
  }
  if (job.width == 8) {
    const Index data = round_down(job.ub_bytes / 36 * 8, kBlockBytes);
    return {data, data / 2};
  }
  const Index data = round_down(job.ub_bytes / 5, kBlockBytes);
  return {data, data};
}

// Whether elements this far apart keep to every other bank.
bool conflicts(const Job& job, Index stride) {
  return ceil_div(stride * job.width, kBankBytes) % 2 == 0;
}

// The length that each side of a tile aims at.
Index side_length(const Job& job, Index capacity) {
  Index length = round_down(floor_sqrt(capacity), job.block());
  if (length * job.width > kChipLineBytes) length = round_down(length, kChipLineBytes / job.width);
  if (job.shape.back() > length && conflicts(job, length)) length -= kBankBytes / job.width;
  return length;
}

using AxisSet = std::uint64_t;
constexpr AxisSet only(Index axis) { return AxisSet{1} << axis; }

// The fast axes of the input or of the output: some that are whole, then one that may be cut.
struct Side {
  AxisSet whole = 0;
  Index cut = 0;
  int count = 1;
  Index factor = 0;

  Side(const Job& job, const Dims& order, Index length) : cut(order.back()) {
    for (Index size = job.shape[cut]; size <= length && count < std::min(kAxesPerSide, job.rank());
         size *= job.shape[cut]) {
      whole |= only(cut);
      cut = order[job.rank() - ++count];
    }
  }
  [[nodiscard]] AxisSet all() const { return whole | only(cut); }
};

class Factors {
 public:
  Factors(const Job& job, Index capacity, Side& in, Side& out)
      : job_(job),
        capacity_(capacity),
        in_(in),
        out_(out),
        in_row_(size_of(in.whole)),
        out_row_(size_of(out.whole)),
        only_in_(size_of(in.whole & ~out.whole)),
        only_out_(size_of(out.whole & ~in.whole)) {}

  void choose(Index length) {
    const AxisSet whole = in_.whole | out_.whole;
    const bool in_is_whole = (whole & only(in_.cut)) != 0;
    const bool out_is_whole = (whole & only(out_.cut)) != 0;
    const Index room = capacity_ / size_of(whole);
    // A row of the output may take a quarter of a buffer.
    const Index out_room = floor_block(capacity_ / 4) / ceil_block(out_row_);
    in_.factor = job_.shape[in_.cut];
    out_.factor = job_.shape[out_.cut];

    if (in_is_whole && out_is_whole) return;
    if (in_is_whole) {
      out_.factor = std::min({out_.factor, room, out_room});
      fit_out_factor(only_in_, only_out_ / in_.factor);
    } else if (out_is_whole) {
      in_.factor = std::min(in_.factor, room);
      fit_in_factor(only_in_ / out_.factor);
    } else if (in_.cut == out_.cut) {
      in_.factor = out_.factor = fit_shared_factor(std::min({in_.factor, room, out_room}));
    } else if ((in_.all() & out_.all()) == 0) {
      in_.factor = std::min(in_.factor, length / in_row_);
      out_.factor = std::min(out_.factor, length / out_row_);
    } else {
      const Index common = size_of(out_.whole & in_.all());
      const Index shorter = floor_sqrt(floor_block(capacity_ / common));
      in_.factor = std::min(in_.factor, shorter / (in_row_ / common));
      out_.factor = std::min(out_.factor, shorter / (out_row_ / common));
      if (in_.factor > 0) fit_out_factor(only_in_ * in_.factor, only_out_);
    }
  }

 private:
  [[nodiscard]] Index size_of(AxisSet axes) const {
    Index size = 1;
    for (int axis = 0; axis < job_.rank(); ++axis) {
      if ((axes & only(axis)) != 0) size *= job_.shape[axis];
    }
    return size;
  }
  [[nodiscard]] Index floor_block(Index count) const { return round_down(count, job_.block()); }
  [[nodiscard]] Index ceil_block(Index count) const { return round_up(count, job_.block()); }

  // The three below lower a factor where rows, once padded to blocks, outgrow either buffer.
  void fit_out_factor(Index out_rows, Index in_rows) {
    const Index in_pitch = ceil_block(in_row_ * in_.factor);
    if (out_rows * ceil_block(out_row_ * out_.factor) > capacity_ ||
        out_.factor * in_rows * in_pitch > capacity_) {
      out_.factor =
          std::min(floor_block(capacity_ / out_rows) / out_row_, capacity_ / in_rows / in_pitch);
    }
  }

  void fit_in_factor(Index out_rows) {
    const Index out_pitch = ceil_block(out_row_ * out_.factor);
    if (in_.factor * out_rows * out_pitch > capacity_ ||
        only_out_ * ceil_block(in_row_ * in_.factor) > capacity_) {
      in_.factor =
          std::min(capacity_ / out_rows / out_pitch, floor_block(capacity_ / only_out_) / in_row_);
    }
  }

  [[nodiscard]] Index fit_shared_factor(Index factor) const {
    if (only_in_ * ceil_block(out_row_ * factor) <= capacity_ &&
        only_out_ * ceil_block(in_row_ * factor) <= capacity_) {
      return factor;
    }
    return std::min(floor_block(capacity_ / only_in_) / out_row_,
                    floor_block(capacity_ / only_out_) / in_row_);
  }

  const Job& job_;
  Index capacity_;
  Side& in_;
  Side& out_;
  // Products of extents: each side's whole axes, and those that the other side lacks.
  Index in_row_;
  Index out_row_;
  Index only_in_;
  Index only_out_;
};

Index src_stride(const Job& job, Index axis) {
  return product_after(job.shape, static_cast<int>(axis));
}
Index dst_stride(const Job& job, Index axis) {
  return product_after(job.out_shape, position_of(job.axes, axis));
}

std::vector<Index> filled_up(std::vector<Index> values, std::size_t places, Index filler) {
  values.resize(std::max(values.size(), places), filler);
  return values;
}

// The loops over tiles, in the input's order. A cut's position is given only if it leaves a tail.
void add_loop_fields(std::vector<TilingField>& fields, const Job& job, const Dims& tile,
                     const Side& in, const Side& out) {
  std::vector<Index> counts;
  std::vector<Index> in_steps;
  std::vector<Index> out_steps;
  Index in_tail = -1;
  Index out_tail = -1;
  for (int axis = 0; axis < job.rank(); ++axis) {
    if (tile[axis] == job.shape[axis]) continue;
    if (job.shape[axis] % tile[axis] != 0) {
      if (axis == in.cut) in_tail = std::ssize(counts);
      if (axis != in.cut && axis == out.cut) out_tail = std::ssize(counts);
    }
    counts.push_back(ceil_div(job.shape[axis], tile[axis]));
    in_steps.push_back(tile[axis] * src_stride(job, axis));
    out_steps.push_back(tile[axis] * dst_stride(job, axis));
  }
  fields.insert(fields.end(), {{"blkAxesCnt", {std::ssize(counts)}},
                               {"blkInUbCutPos", {in_tail}},
                               {"blkOutUbCutPos", {out_tail}},
                               {"blkAxes", filled_up(counts, kLoopPlaces, 1)},
                               {"blkAxesInAOffset", filled_up(in_steps, kLoopPlaces, 1)},
                               {"blkAxesOutAOffset", filled_up(out_steps, kLoopPlaces, 1)}});
}

// The tile as it is loaded and as it is stored, and the strides between its rows.
void add_tile_fields(std::vector<TilingField>& fields, const Job& job, const Dims& tile,
                     const Side& in, const Side& out) {
  const auto in_tile = [&](Index axis) { return ((in.all() | out.all()) & only(axis)) != 0; };
  Dims loaded;
  Dims stored;
  for (int i = 0; i < job.rank(); ++i) {
    // The output's last axis steps from one loaded row to the next.
    if (i == in.cut && job.axes.back() < in.cut) loaded.push_back(job.axes.back());
    if (in_tile(i) && (i != job.axes.back() || i >= in.cut)) loaded.push_back(i);
    if (in_tile(job.axes[i])) stored.push_back(job.axes[i]);
  }
  std::vector<Index> loaded_extents;
  std::vector<Index> stored_extents;
  std::vector<Index> perm;
  for (int i = 0; i < loaded.size(); ++i) {
    loaded_extents.push_back(tile[loaded[i]]);
    stored_extents.push_back(tile[stored[i]]);
    perm.push_back(position_of(loaded, stored[i]));
  }
  fields.insert(fields.end(), {{"ubAxesCnt", {loaded.size()}},
                               {"inUbInCutPos", {position_of(loaded, in.cut)}},
                               {"inUbOutCutPos", {position_of(loaded, out.cut)}},
                               {"outUbInCutPos", {position_of(stored, in.cut)}},
                               {"outUbOutCutPos", {position_of(stored, out.cut)}},
                               {"inUbAxes", filled_up(loaded_extents, kTilePlaces, 1)},
                               {"outUbAxes", filled_up(stored_extents, kTilePlaces, 1)},
                               {"ubPerm", filled_up(perm, kTilePlaces, kNoAxis)}});
  for (int loop = 0; loop < kAxesPerSide; ++loop) {
    const int i = loaded.size() - in.count - 1 - loop;
    fields.push_back(
        {concat("axis", loop, "InSrcStride"), {i < 0 ? 0 : src_stride(job, loaded[i])}});
  }
  for (int loop = 0; loop < kAxesPerSide; ++loop) {
    const int i = stored.size() - out.count - 1 - loop;
    fields.push_back(
        {concat("axis", loop, "OutDstStride"), {i < 0 ? 0 : dst_stride(job, stored[i])}});
  }
}

}  // namespace

Attempt try_gather(const Job& job) {
  if (!job.last_axis_moves()) return pass_over("the last axis stays");
  const Sizes sizes = buffer_sizes(job);
  if (sizes.data < kLeastTileBytes) {
    return pass_over("declines: a buffer of ", sizes.data, " bytes cannot hold its least tile of ",
                     kLeastTileBytes);
  }
  const Index capacity = sizes.data / job.width;
  const Index length = side_length(job, capacity);
  const Dims order = identity_order(job.rank());
  Side in(job, order, length);
  Side out(job, job.axes, length);
  Factors(job, capacity, in, out).choose(length);
  if (in.factor == 0 || out.factor == 0) return pass_over("declines: a cut factor comes out as 0");

  Dims tile = job.shape;
  for (int axis = 0; axis < job.rank(); ++axis) {
    if (((in.whole | out.whole) & only(axis)) == 0) tile[axis] = 1;
  }
  tile[in.cut] = in.factor;
  tile[out.cut] = out.factor;
  const Index tile_bytes = element_count(tile) * job.width;
  if (tile_bytes < kLeastTileBytes) {
    return pass_over("declines: its tile would have ", tile_bytes, " bytes, under ",
                     kLeastTileBytes);
  }
  const Index step = product_after(tile, static_cast<int>(job.axes.back()));
  if (conflicts(job, step)) {
    return pass_over("declines: gathering at a stride of ", step * job.width,
                     " bytes would cause bank conflicts");
  }
  Index units = 1;
  for (int axis = 0; axis < job.rank(); ++axis) units *= ceil_div(job.shape[axis], tile[axis]);
  const Index cores = ceil_div(units, ceil_div(units, job.cores));
  if (cores < job.cores / 2) {
    return pass_over("declines: it would use ", cores, " of ", job.cores, " cores, under half");
  }
  const Index share = ceil_div(units, cores);

  Draft draft{kGatherKey,
              {{"tilingKey", {kGatherKey}},
               {"dataTensorSize", {sizes.data}},
               {"indexTensorSize", {sizes.index}},
               {"usedCoreCnt", {cores}},
               {"blkFactor", {share}},
               {"blkTailFactor", {units - (cores - 1) * share}},
               {"inUbCutAxisSize", {job.shape[in.cut]}},
               {"outUbCutAxisSize", {job.shape[out.cut]}},
               {"inUbCutAxisFactor", {in.factor}},
               {"outUbCutAxisFactor", {out.factor}}},
              Schedule(job.shape, tile, order)};
  add_loop_fields(draft.fields, job, tile, in, out);
  add_tile_fields(draft.fields, job, tile, in, out);
  draft.schedule.deal_tiles(fixed_shares(units, share));
  draft.schedule.buffers = {2, sizes.data, {{order, in.count}, {job.axes, out.count}}, sizes.index};
  return {"the last axis moves, and the tile is large enough and free of bank conflicts", draft};
}

}  // namespace reaxis::ascend::planner
