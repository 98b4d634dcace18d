#include "ascend/tiling/kernel_launch.hpp"

#include "ascend/kernels/entry_points.h"
#include "reaxis-ascendc/ascendc/simt.h"

namespace reaxis::ascend::planner {
namespace {

using reaxis_kernels::TransposeTilingData;
using reaxis_kernels::TransposeV2TilingData;

// SMALL_SHAPE's threads divide 31-bit positions.
constexpr Index kMostThreadElements = (Index{1} << 31) - 1;
// The formulas halve and quarter the buffer, and each part is then rounded up to blocks. Every
// chip's size is a multiple of this already.
constexpr Index kBufferUnit = 4 * kBlockBytes;

#define REAXIS_FIELD(name) \
  { #name, &Data::name }

// Copies those of the members that the tiling has.
template <class Data>
void copy_fields(const TilingInfo& info, Data& data,
                 std::initializer_list<std::pair<std::string_view, std::int64_t Data::*>> members) {
  for (const auto& [name, member] : members) {
    for (const TilingField& field : info.fields) {
      if (field.name == name) data.*member = field.values[0];
    }
  }
}

void add_divisions(TransposeTilingData& data, const Job& job) {
  if (job.volume() > kMostThreadElements) {
    fail(ErrorCode::unsupported, "SMALL_SHAPE's kernel takes at most ", kMostThreadElements,
         " elements, not ", job.volume());
  }
  for (int position = 0; position < job.rank(); ++position) {
    reaxis_kernels::DividedAxis& axis = data.divided[position];
    axis.extent = job.out_shape[position];
    axis.stride = product_after(job.shape, static_cast<int>(job.axes[position]));
    AscendC::GetUintDivMagicAndShift(axis.magic, axis.shift, axis.extent);
  }
}

// A single matrix becomes a batch of one.
void add_passes(TransposeTilingData& data, const Job& job, const Schedule& schedule) {
  const int added = 3 - job.rank();
  data.permutation = {3, {0, 2, 1}, {1}};
  data.passes = {0, added == 1 ? 1 : job.shape[0], {1}};
  for (int axis = 0; axis < job.rank(); ++axis) {
    data.permutation.shape[added + axis] = job.shape[axis];
    data.passes.extent[added + axis] = schedule.tile_extent[axis];
    if (const Index share = schedule.regions[0].extent[axis]; share < job.shape[axis]) {
      data.passes.shared_axis = added + axis;
      data.passes.share = share;
    }
  }
}

void pack(TransposeTilingData& data, const TilingInfo& info, const Schedule& schedule) {
  using Data = TransposeTilingData;
  copy_fields(
      info, data,
      {REAXIS_FIELD(inCutIndex), REAXIS_FIELD(outCutIndex), REAXIS_FIELD(inUbFactor),
       REAXIS_FIELD(outUbFactor), REAXIS_FIELD(blkFactor), REAXIS_FIELD(blkTailFactor),
       REAXIS_FIELD(ubSize), REAXIS_FIELD(dataTensorSize), REAXIS_FIELD(indexTensorSize),
       REAXIS_FIELD(inUbCutAxisFactor), REAXIS_FIELD(outUbCutAxisFactor), REAXIS_FIELD(ubAxesCnt),
       REAXIS_FIELD(inUbInCutPos), REAXIS_FIELD(outUbOutCutPos), REAXIS_FIELD(AvailableUbSize)});
  const Job job = job_of(info);
  data.element_bytes = job.width;
  data.permutation.rank = job.rank();
  std::copy(job.shape.begin(), job.shape.end(), data.permutation.shape);
  std::copy(job.axes.begin(), job.axes.end(), data.permutation.perm);
  data.moves_runs = info.simt_runs ? 1 : 0;
  if (schedule.flat) add_divisions(data, job);
  if (data.AvailableUbSize > 0) add_passes(data, job, schedule);
}

void pack(TransposeV2TilingData& data, const TilingInfo& info, const Schedule& /*schedule*/) {
  using Data = TransposeV2TilingData;
  copy_fields(info, data,
              {REAXIS_FIELD(dim1Len), REAXIS_FIELD(dim2Len), REAXIS_FIELD(dim3Len),
               REAXIS_FIELD(dim3LenAlign), REAXIS_FIELD(tasksPerCore), REAXIS_FIELD(tailCore),
               REAXIS_FIELD(subMode), REAXIS_FIELD(dim1OnceMax), REAXIS_FIELD(dim2OnceMax),
               REAXIS_FIELD(doubleBuffer), REAXIS_FIELD(tasksTail), REAXIS_FIELD(inputH),
               REAXIS_FIELD(inputW), REAXIS_FIELD(inputH16Align), REAXIS_FIELD(inputWAlign),
               REAXIS_FIELD(hOnce), REAXIS_FIELD(tasksOnceMax), REAXIS_FIELD(transLoop),
               REAXIS_FIELD(repeatH)});
  data.batches = info.axes[0] == 0 ? info.shape[0] : 1;
  data.ub_bytes = info.chip.ub_bytes;
}

#undef REAXIS_FIELD

template <class Data, auto kKernel>
Profile launch_with(const TilingInfo& info, const Schedule& schedule, const void* src, void* dst,
                    std::span<std::byte> workspace, const LaunchOptions& options) {
  Data data{};
  pack(data, info, schedule);
  const std::vector<Index> perm(info.axes.begin(), info.axes.end());
  const Index bytes = TensorDesc(info.shape, info.dtype).dense_bytes();
  const auto address = [](const void* memory) {
    return static_cast<std::uint8_t*>(const_cast<void*>(memory));
  };
  const auto kernel = [&] {
    kKernel(address(src), address(perm.data()), address(dst), address(workspace.data()),
            address(&data));
  };
  return launch(info.chip.name, info.cores,
                {{dst, bytes},
                 {src, bytes},
                 {perm.data(), perm.size() * sizeof(Index)},
                 {workspace.data(), workspace.size()},
                 {&std::as_const(data), sizeof data}},
                kernel, options);
}

}  // namespace

Profile launch_kernel(const TilingInfo& info, const Schedule& schedule, const void* src, void* dst,
                      std::span<std::byte> workspace, std::optional<SourceLine> dropped_wait) {
  // A kernel would never get past a tile of no elements.
  for (const TilingNote& note : info.findings) {
    if (note.name == "zero_factor") return {.findings = {{note.name, note.text}}};
  }
  const auto run = info.chip.family == ChipFamily::ascend950
                       ? launch_with<TransposeTilingData, reaxis_transpose_kernel>
                       : launch_with<TransposeV2TilingData, reaxis_transpose_v2_kernel>;
  return run(info, schedule, src, dst, workspace,
             {static_cast<std::uint64_t>(info.key), round_up(info.chip.ub_bytes, kBufferUnit),
              dropped_wait});
}

}  // namespace reaxis::ascend::planner
