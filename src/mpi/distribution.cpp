#include "mpi/distribution.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/integer.hpp"
#include "core/order.hpp"
#include "reaxis/permute.hpp"

namespace reaxis::mpi {
namespace {

// `side` is "from" or "to", as in the names of the arguments.
Split make_split(const Dims& shape, Index axis, const std::optional<std::vector<Index>>& counts,
                 int ranks, const char* side) {
  if (axis < -shape.size() || axis >= shape.size()) {
    refuse(side, "_axis is ", axis, ", which is out of range for shape ", shape);
  }
  Split split{static_cast<int>(axis < 0 ? axis + shape.size() : axis), {0}};
  const Index extent = shape[split.axis];
  if (!counts) {
    for (int rank = 1; rank <= ranks; ++rank) {
      split.bounds.push_back(share_begin(extent, ranks, rank));
    }
    return split;
  }
  if (std::ssize(*counts) != ranks) {
    refuse(side, "_counts has ", counts->size(), " entries, but there are ", ranks, " ranks");
  }
  for (const Index count : *counts) {
    if (count < 0) refuse(side, "_counts holds ", count, ", which is negative");
    Index end = 0;
    if (__builtin_add_overflow(split.bounds.back(), count, &end)) {
      refuse("the sum of ", side, "_counts overflows 64 bits");
    }
    split.bounds.push_back(end);
  }
  if (split.bounds.back() != extent) {
    refuse(side, "_counts adds up to ", split.bounds.back(), ", but axis ", split.axis,
           " of shape ", shape, " has extent ", extent);
  }
  return split;
}

std::string counts_text(const Split& split) {
  std::string text;
  for (int rank = 0; rank + 1 < std::ssize(split.bounds); ++rank) {
    text += (rank == 0 ? "[" : ", ") + std::to_string(split.of(rank).size());
  }
  return text + "]";
}

}  // namespace

int Split::largest_holder() const {
  int best = 0;
  for (int rank = 1; rank + 1 < std::ssize(bounds); ++rank) {
    if (of(rank).size() > of(best).size()) best = rank;
  }
  return best;
}

Distribution::Distribution(const Redistribution& job, int ranks)
    : shape(job.shape), axes(identity_order(shape.size())) {
  static_cast<void>(element_count(shape));  // refuses negative extents and overflow
  if (job.axes) axes = normalize_axes(*job.axes, shape.size());
  from = make_split(shape, job.from_axis, job.from_counts, ranks, "from");
  to = make_split(shape, job.to_axis, job.to_counts, ranks, "to");
}

Dims Distribution::held(const Split& split, int rank) const {
  Dims part = shape;
  part[split.axis] = split.of(rank).size();
  return part;
}

Dims Distribution::out_shape(int rank) const { return permuted_shape(held(to, rank), axes); }

Dims Distribution::in_source_axes(const Dims& values) const {
  return permuted_shape(values, inverse_axes(axes));
}

Block Distribution::block(int sender, int receiver) const {
  const Dims zeros = Dims::filled(shape.size(), 0);
  Block block{shape, zeros, zeros};
  for (const int axis : {from.axis, to.axis}) {
    const Range all{0, shape[axis]};
    const Range sent = axis == from.axis ? from.of(sender) : all;
    const Range wanted = axis == to.axis ? to.of(receiver) : all;
    const Index begin = std::max(sent.begin, wanted.begin);
    block.shape[axis] = std::max(std::min(sent.end, wanted.end) - begin, Index{0});
    block.in_sender[axis] = begin - sent.begin;
    block.in_receiver[axis] = begin - wanted.begin;
  }
  return block;
}

Terms Distribution::terms() const {
  return {{"shape", to_string(shape)},          {"from_axis", std::to_string(from.axis)},
          {"to_axis", std::to_string(to.axis)}, {"axes", to_string(axes)},
          {"from_counts", counts_text(from)},   {"to_counts", counts_text(to)}};
}

Range share(Index extent, MPI_Comm comm) {
  const auto [rank, ranks] = place_in(comm);
  if (extent < 0) refuse("extent is ", extent, ", which is negative");
  return {share_begin(extent, ranks, rank), share_begin(extent, ranks, rank + 1)};
}

Dims local_shape(const Redistribution& job, MPI_Comm comm) {
  const Place place = place_in(comm);
  return Distribution(job, place.ranks).local_shape(place.rank);
}

Dims out_shape(const Redistribution& job, MPI_Comm comm) {
  const Place place = place_in(comm);
  return Distribution(job, place.ranks).out_shape(place.rank);
}

}  // namespace reaxis::mpi
