// The Transpose operator: checks, axis reduction, and the order in which strategies are tried.
#include "ascend/tiling/chips.hpp"
#include "ascend/tiling/strategies.hpp"
#include "reaxis/permute.hpp"

namespace reaxis::ascend {
namespace planner {
namespace {

// Keeps every product in the formulas within 64 bits.
constexpr Index kMostBytes = Index{1} << 48;

// Decimal: it is not 4 MiB. The next two are those of DAV_5102, the one chip that tries VCONV.
constexpr Index kSmallShapeBytes = 4'000'000;
constexpr Index kSmallShapeBytesWithVconv = 1'000'000;
constexpr Index kSmallRowsBytesWithVconv = 400'000;
constexpr Index kShareAlignmentBytes = 128;

struct Candidate {
  const char* name;
  Attempt (*attempt)(const Job&);
  bool TilingOptions::*enabled;
};

constexpr Candidate kCandidates[] = {{"VCONV", try_vconv, &TilingOptions::vconv},
                                     {"VCONV_021", try_vconv_021, &TilingOptions::vconv},
                                     {"GATHER", try_gather, &TilingOptions::gather},
                                     {"TENSOR_MOVE", try_tensor_move, nullptr},
                                     {"SMALL_SHAPE", try_small_shape, nullptr},
                                     {"N_LAST", try_n_last, nullptr},
                                     {"BIG_DIM", try_big_dim, nullptr},
                                     {"CUT_ONCE", try_cut_once, nullptr},
                                     {"CUT_TWICE", try_cut_twice, nullptr}};

Index default_threshold(const Job& job, bool vconv) {
  if (!vconv) return kSmallShapeBytes;
  const bool long_rows = !job.last_axis_moves() && job.shape.back() >= kLongLastAxis;
  // No chip's buffer is as large as these, but `ub_bytes` may be.
  return std::max(long_rows ? kSmallRowsBytesWithVconv : kSmallShapeBytesWithVconv,
                  job.ub_bytes + 1);
}

Job tuned(Job job, const TilingOptions& options) {
  job.small_shape_bytes =
      within({0, kMostBytes + 1},
             options.small_shape_bytes.value_or(default_threshold(job, options.vconv)),
             "small_shape_bytes");
  job.share_alignment_bytes =
      within({1, kMostBytes + 1}, options.share_alignment_bytes.value_or(kShareAlignmentBytes),
             "share_alignment_bytes");
  if (job.share_alignment_bytes % job.width != 0) {
    refuse("share_alignment_bytes is ", job.share_alignment_bytes,
           ", which is no multiple of an element's ", job.width, " bytes");
  }
  return job;
}

// CANN's reduction is the engine's own, read back as a shape and an order of axes.
void reduce_axes(TilingInfo& info) {
  const Problem problem = lower_permute({info.shape, kUInt8},
                                        {permuted_shape(info.shape, info.axes), kUInt8}, info.axes);
  Axes merged = simplify(problem.moves[0]).axes;
  if (merged.empty()) merged.push_back({1, 1, 1});
  info.reduced_shape = info.reduced_axes = Dims::filled(merged.size(), 0);
  for (int i = 0; i < merged.size(); ++i) {
    const Index axis = std::count_if(merged.begin(), merged.end(), [&](const Axis& other) {
      return other.src_stride > merged[i].src_stride;
    });
    info.reduced_axes[i] = axis;
    info.reduced_shape[axis] = merged[i].extent;
  }
}

}  // namespace

TilingInfo describe(const Dims& shape, const Dims& axes, DType dtype, const TilingOptions& options,
                    const char* default_chip) {
  TilingInfo info;
  info.chip = chip_with(options.chip.empty() ? default_chip : options.chip, options.cores,
                        options.ub_bytes);
  info.reduced_shape = info.shape = shape;
  info.reduced_axes = info.axes = normalize_axes(axes, shape.size());
  info.dtype = dtype;
  if (shape.empty() || element_count(shape) == 0) {
    refuse("a tiling needs at least one axis and no extent of 0, but the shape is ", shape);
  }
  if (TensorDesc(shape, dtype).dense_bytes() > kMostBytes) {
    refuse("shape ", shape, " of ", dtype, " is too large: the limit for a tiling is 2^48 bytes");
  }
  return info;
}

Job job_of(const TilingInfo& info) {
  return {
      info.reduced_shape, info.reduced_axes, permuted_shape(info.reduced_shape, info.reduced_axes),
      info.dtype.width(), info.chip.cores,   info.chip.ub_bytes};
}

}  // namespace planner

Tiling tiling(const Dims& shape, const Dims& axes, DType dtype, const TilingOptions& options) {
  using namespace planner;
  TilingInfo info = describe(shape, axes, dtype, options, "ascend950");
  if (info.chip.family != ChipFamily::ascend950) {
    fail(ErrorCode::unsupported, "the generic Transpose of ", info.chip.name,
         " is not modelled: only that of the Ascend 950 is, and this chip's TransposeV2");
  }
  if (dtype.bits != 8 && dtype.bits != 16 && dtype.bits != 32 && dtype.bits != 64) {
    fail(ErrorCode::invalid_type, "Transpose is tiled for elements of 1, 2, 4 or 8 bytes, not for ",
         dtype);
  }
  reduce_axes(info);
  const Job job = tuned(job_of(info), options);
  // The last candidate always applies.
  for (const Candidate* candidate = kCandidates;; ++candidate) {
    const bool enabled = candidate->enabled == nullptr || options.*candidate->enabled;
    Attempt attempt = enabled ? candidate->attempt(job) : pass_over("it is switched off");
    if (attempt.draft) {
      info.strategy = candidate->name;
      info.reason = attempt.reason;
      info.simt_runs = options.simt_runs && attempt.draft->schedule.flat && !job.last_axis_moves();
      return review(std::move(info), job, std::move(*attempt.draft));
    }
    info.passed_over.push_back({candidate->name, attempt.reason});
  }
}

}  // namespace reaxis::ascend
