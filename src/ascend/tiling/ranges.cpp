// TENSOR_MOVE and SMALL_SHAPE: each core takes one consecutive range of the output.
#include "ascend/tiling/common_data.hpp"

namespace reaxis::ascend::planner {
namespace {

constexpr Index kTensorMoveKey = 10000;
constexpr Index kSmallShapeKey = 10001;

// `tail` is the last core's count, and 0 for a full share.
Shares small_shares(const Job& job) {
  const Index volume = job.volume();
  if (volume < job.cores) return {volume, 1, 0};
  const Index alignment = job.share_alignment_bytes / job.width;
  const Index lower = round_down(volume / job.cores, alignment);
  if (volume == lower * job.cores) return {job.cores, lower, 0};
  const Index upper = round_up(volume / job.cores, alignment);
  return {ceil_div(volume, upper), upper, volume % upper};
}

}  // namespace

Attempt try_tensor_move(const Job& job) {
  if (job.rank() != 1) return pass_over(job.rank(), " axes are left, not 1");
  const Index factor = job.ub_bytes / 2 / job.width;
  Schedule schedule(job.shape, {factor}, {0});
  schedule.split_axis(0, even_shares(job.volume(), job.cores));
  schedule.buffers = {2, job.ub_bytes / 2, {{.order = {0}}}};
  return {"one axis is left, so this is a copy",
          Draft{kTensorMoveKey,
                common_fields(job, {0, factor}, {}, spread(job.volume(), job.cores)), schedule}};
}

Attempt try_small_shape(const Job& job) {
  if (job.bytes() >= job.small_shape_bytes) {
    if (job.bytes() <= job.ub_bytes) {
      refuse("small_shape_bytes is ", job.small_shape_bytes, ", which sends these ", job.bytes(),
             " bytes to strategies that CANN defines only for tensors larger than the buffer of ",
             job.ub_bytes, " bytes");
    }
    return pass_over(job.bytes(), " bytes is not below ", job.small_shape_bytes);
  }
  const Shares shares = small_shares(job);
  Schedule schedule({job.volume()}, {shares.factor}, {0});
  schedule.flat = true;
  schedule.deal_tiles(fixed_shares(shares.cores, 1));
  return {concat(job.bytes(), " bytes is below ", job.small_shape_bytes),
          Draft{kSmallShapeKey, common_fields(job, {}, {}, shares), schedule}};
}

}  // namespace reaxis::ascend::planner
