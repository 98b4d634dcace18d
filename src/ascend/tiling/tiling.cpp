#include "reaxis/ascend/tiling.hpp"

#include "ascend/tiling/run.hpp"
#include "core/host_buffer.hpp"
#include "core/overlap.hpp"
#include "core/text.hpp"
#include "reaxis/permute.hpp"

namespace reaxis::ascend {
namespace {

void check_operand(const ConstView& view, const Dims& shape, DType dtype, const char* name) {
  if (!view.device.is_cpu()) {
    fail(ErrorCode::unsupported, name, " is on ", view.device, ", but a tiling runs on the CPU");
  }
  if (view.shape != shape) {
    refuse(name, " has shape ", view.shape, ", but the tiling was made for ", shape);
  }
  if (view.dtype.bits != dtype.bits) {
    fail(ErrorCode::invalid_type, name, " has dtype ", view.dtype, ", but the tiling was made for ",
         dtype);
  }
  if (view.data == nullptr) refuse(name, " is null");
}

}  // namespace

Tiling::Tiling(TilingInfo info, std::shared_ptr<const planner::Schedule> schedule)
    : info_(std::move(info)), schedule_(std::move(schedule)) {}

Index Tiling::field(std::string_view name) const {
  for (const TilingField& known : info_.fields) {
    if (known.name == name && known.values.size() == 1) return known.values[0];
  }
  refuse("the tiling data of ", info_.strategy, " has no number named ", quote(name));
}

Tile Tiling::tile(Index number) const { return schedule_->tile(number); }

Tile Tiling::tile_at(const Dims& position) const { return tile(schedule_->number_at(position)); }

void Tiling::run(const ConstView& src, const View& dst) const {
  check_tensor(src, "the source");
  check_destination(dst, "the destination");
  check_operand(src, info_.shape, info_.dtype, "the source");
  check_operand(dst, permuted_shape(info_.shape, info_.axes), info_.dtype, "the destination");
  const planner::Job job = planner::job_of(info_);
  planner::verify(job, *schedule_);

  // The operator takes dense arrays that lie apart. Others go through copies, as in aclnnPermute.
  const Range all{0, job.bytes()};
  const Dims same_order = identity_order(src.rank());
  const bool copy_in = !src.is_dense();
  const bool copy_out =
      !dst.is_dense() || (!copy_in && ranges_overlap(src.data, all, dst.data, all));
  const HostBuffer input(copy_in ? job.bytes() : 0, "a dense copy of the source");
  const HostBuffer output(copy_out ? job.bytes() : 0, "a dense result");
  if (copy_in) permute(src, View(input.data(), src.shape, src.dtype), same_order);
  planner::carry_out(job, *schedule_,
                     copy_in ? input.data() : static_cast<const std::byte*>(src.data),
                     copy_out ? output.data() : static_cast<std::byte*>(dst.data));
  if (copy_out) permute(ConstView(output.data(), dst.shape, dst.dtype), dst, same_order);
}

}  // namespace reaxis::ascend
