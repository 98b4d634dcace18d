#include "reaxis/ascend/tiling.hpp"

#include "ascend/tiling/kernel_launch.hpp"
#include "core/host_buffer.hpp"
#include "core/text.hpp"
#include "reaxis/permute.hpp"

namespace reaxis::ascend {
namespace {

// The simulator needs up to five times as much memory, which a mere shape should not claim.
constexpr Index kMostProfiledBytes = Index{1} << 30;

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

void Tiling::run(const ConstView& src, const View& dst, std::span<std::byte> workspace) const {
  check_tensor(src, "the source");
  check_destination(dst, "the destination");
  check_operand(src, info_.shape, info_.dtype, "the source");
  check_operand(dst, permuted_shape(info_.shape, info_.axes), info_.dtype, "the destination");
  for (const TilingNote& note : info_.findings) {
    if (note.name == "buffer_overflow") fail(ErrorCode::unsupported, note.text);
  }

  // The operator takes dense arrays that lie apart, and `dst` must stay as it is if it fails.
  const Index bytes = src.dense_bytes();
  const Dims same_order = identity_order(src.rank());
  const HostBuffer input(src.is_dense() ? 0 : bytes, "a dense copy of the source");
  const HostBuffer output(bytes, "a dense result");
  if (!src.is_dense()) permute(src, View(input.data(), src.shape, src.dtype), same_order);
  const Profile done = planner::launch_kernel(
      info_, *schedule_, src.is_dense() ? src.data : input.data(), output.data(), workspace);
  if (!done.findings.empty()) {
    fail(ErrorCode::unsupported, "the kernel of ", info_.strategy,
         " fails: ", done.findings[0].text);
  }
  if (done.written_bytes != bytes) {
    fail(ErrorCode::unsupported, "the kernel of ", info_.strategy, " writes ", done.written_bytes,
         " of ", bytes, " bytes");
  }
  permute(ConstView(output.data(), dst.shape, dst.dtype), dst, same_order);
}

Profile Tiling::profile(std::optional<SourceLine> dropped_wait) const {
  const Index bytes = TensorDesc(info_.shape, info_.dtype).dense_bytes();
  if (bytes > kMostProfiledBytes) {
    refuse("a profile is of at most ", kMostProfiledBytes, " bytes, but this tensor has ", bytes);
  }
  const HostBuffer input(bytes, "a simulation's source");
  const HostBuffer output(bytes, "a simulation's result");
  return planner::launch_kernel(info_, *schedule_, input.data(), output.data(), {}, dropped_wait);
}

}  // namespace reaxis::ascend
