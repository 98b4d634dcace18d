// The tiling data that all strategies share but GATHER and the two VCONVs.
#pragma once

#include "ascend/tiling/strategies.hpp"

namespace reaxis::ascend::planner {

/// An axis that is cut into pieces of `factor`; as it stands, no cut.
struct Cut {
  int index = 0;
  Index factor = 0;
};

/// The cores' shares. What `tail` counts depends on the strategy.
struct Shares {
  Index cores = 0;
  Index factor = 0;
  Index tail = 0;
};

/// The first `tail` cores take one unit more than the others.
inline Shares spread(Index units, Index cores) {
  const Index used = std::min(units, cores);
  return {used, units / used, units % used};
}

/// `in` cuts an axis of the input, and `out` one of the output.
inline std::vector<TilingField> common_fields(const Job& job, Cut in, Cut out, Shares shares) {
  const auto tail = [](const Dims& shape, Cut cut) {
    return cut.factor == 0 ? 0 : shape[cut.index] % cut.factor;
  };
  return {{"inCutIndex", {in.index}},
          {"outCutIndex", {out.index}},
          {"inUbFactor", {in.factor}},
          {"outUbFactor", {out.factor}},
          {"inTailFactor", {job.rank() == 1 ? 0 : tail(job.shape, in)}},
          {"outTailFactor", {tail(job.out_shape, out)}},
          {"realCoreNum", {shares.cores}},
          {"blkFactor", {shares.factor}},
          {"blkTailFactor", {shares.tail}},
          {"ubSize", {job.ub_bytes}}};
}

}  // namespace reaxis::ascend::planner
