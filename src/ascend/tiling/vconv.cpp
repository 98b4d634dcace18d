// VCONV and VCONV_021: matrices are transposed by the vector unit, in squares of 16 by 16.
#include "ascend/tiling/strategies.hpp"

namespace reaxis::ascend::planner {
namespace {

constexpr Index kVconvKey = 10007;
constexpr Index kVconv021Key = 10008;
constexpr Index kSquare = 16;

// CANN's bounds on the shapes that are worth it.
constexpr Index kTooFewRows = 5;
constexpr Index kTooShortSide = 8;
constexpr Index kLeastMatrixElements = 448;
constexpr Index kLeastBytes = 70000;
// With fewer matrices than this, the cores may share each one's rows.
constexpr Index kEnoughMatrices = 5;

// An input and an output buffer, both in ping-pong.
Index buffer_bytes(const Job& job) { return job.ub_bytes / 4; }

Buffers buffers_of(const Job& job, const Dims& multiples) {
  return {
      2, buffer_bytes(job), {{identity_order(job.rank()), 0, multiples}, {job.axes, 0, multiples}}};
}

// How VCONV_021 cuts [N, H, W].
struct Batches {
  const Job& job;
  Index count = job.shape[0];
  Index height = job.shape[1];
  Index width = job.shape[2];
  bool along_rows = height >= width;
  Index unit = job.width == 1 ? 2 * kSquare : kSquare;
  Index width_unit = along_rows ? job.block() : unit;
  Index padded_height = round_up(height, unit);
  Index padded_width = round_up(width, width_unit);

  // The rows of each core, or 0 if the cores share the matrices instead.
  [[nodiscard]] Index rows_per_core() const {
    if (count >= kEnoughMatrices || along_rows || height < kSquare * count) return 0;
    const Index least_rows = job.width == 4 ? kSquare : 2 * kSquare;
    const Index most_cores = std::min(job.cores, ceil_div(padded_height, least_rows));
    const Index rows = round_up(ceil_div(padded_height, most_cores), unit);
    const Index least_cores = std::max(Index{2}, std::min(count, job.cores));
    return ceil_div(padded_height, rows) < least_cores ? 0 : rows;
  }

  [[nodiscard]] Attempt split_rows(Index rows) const {
    if (job.width == 1) return pass_over("declines: its split of H cannot take 1-byte elements");
    const Index blocks = ceil_div(width, job.block());
    const Index per_pass = std::min(blocks, buffer_bytes(job) / (kBlockBytes * rows));
    if (per_pass == 0) return pass_over("declines: a core's ", rows, " rows outgrow a buffer");
    Schedule schedule(job.shape, {1, rows, per_pass * job.block()}, {0, 1, 2});
    schedule.split_axis(1, fixed_shares(height, rows));
    schedule.buffers = buffers_of(job, {1, unit, job.block()});
    const Index last_rows = padded_height - (schedule.cores() - 1) * rows;
    return finish(schedule, {count, count}, {rows, last_rows}, ceil_div(blocks, per_pass));
  }

  [[nodiscard]] Attempt split_matrices() const {
    const int long_axis = along_rows ? 1 : 2;
    const Index strip_bytes = kSquare * (along_rows ? padded_width : padded_height) * job.width;
    Dims tile{1, height, width};
    Index strips = buffer_bytes(job) / strip_bytes;
    if (padded_height * padded_width * job.width > buffer_bytes(job)) {
      strips = round_down(strips, unit / kSquare);
      tile[long_axis] = strips * kSquare;
    }
    if (strips == 0) {
      return pass_over("declines: a strip of ", unit, " across the short side outgrows a buffer");
    }
    const Index share = ceil_div(count, job.cores);
    Schedule schedule(job.shape, tile, {0, 1, 2});
    schedule.split_axis(0, fixed_shares(count, share));
    schedule.buffers = buffers_of(job, {1, unit, width_unit});
    return finish(schedule, {share, count - (schedule.cores() - 1) * share}, {0, 0},
                  ceil_div(job.shape[long_axis], tile[long_axis]));
  }

  struct PerCore {
    Index most;
    Index last;
  };

  [[nodiscard]] Attempt finish(const Schedule& schedule, PerCore matrices, PerCore rows,
                               Index passes) const {
    return {"a batch of matrices that fill their squares of 16 by more than half",
            Draft{kVconv021Key,
                  {{"AvailableUbSize", {buffer_bytes(job)}},
                   {"UsedCoreNum", {schedule.cores()}},
                   {"NLen", {count}},
                   {"HLen", {height}},
                   {"WLen", {width}},
                   {"HAlignBlockElem", {padded_height}},
                   {"WAlignBlockElem", {padded_width}},
                   {"NPerCore", {matrices.most}},
                   {"NTailCore", {matrices.last}},
                   {"UbLoopCount", {passes}},
                   {"UseRConv", {along_rows ? 1 : 0}},
                   {"UseHSplit", {rows.most > 0 ? 1 : 0}},
                   {"HPerCore", {rows.most}},
                   {"HTailCore", {rows.last}}},
                  schedule}};
  }
};

}  // namespace

Attempt try_vconv(const Job& job) {
  if (job.axes != Dims{1, 0}) return pass_over("the reduced order is not [1, 0]");
  if (job.width != 2) return pass_over("it takes only 2-byte elements");
  if (job.shape[0] <= kTooFewRows) return pass_over("it needs more than ", kTooFewRows, " rows");

  // All of these count squares.
  const Dims squares{ceil_div(job.shape[0], kSquare), ceil_div(job.shape[1], kSquare)};
  const Index capacity = buffer_bytes(job) / (kSquare * kSquare * job.width);
  const bool cuts_both = squares[0] > capacity && squares[1] > capacity;
  const int shared = squares[1] <= capacity || cuts_both ? 0 : 1;
  const int other = 1 - shared;
  const Index share = ceil_div(squares[shared], job.cores);
  if (cuts_both && share > capacity) {
    return pass_over("declines: a core's ", share * kSquare, " rows outgrow a buffer");
  }
  Dims tile = squares;
  tile[shared] = cuts_both ? share : std::min(share, capacity / squares[other]);
  if (cuts_both) tile[other] = capacity / share;

  Schedule schedule(job.shape, {tile[0] * kSquare, tile[1] * kSquare}, {0, 1});
  schedule.split_axis(shared, fixed_shares(job.shape[shared], share * kSquare));
  schedule.buffers = buffers_of(job, {kSquare, kSquare});
  const auto passes = [&](Index core) {
    return schedule.core_begin[core + 1] - schedule.core_begin[core];
  };
  return {"a matrix of 2-byte elements",
          Draft{kVconvKey,
                {{"AvailableUbSize", {buffer_bytes(job)}},
                 {"UsedCoreNum", {schedule.cores()}},
                 {"MainCoreLoopCount", {passes(0)}},
                 {"TailCoreLoopCount", {passes(schedule.cores() - 1)}},
                 {"RLen", {job.shape[0]}},
                 {"CLen", {job.shape[1]}},
                 {"RAlignBlock", {squares[0]}},
                 {"CAlignBlock", {squares[1]}},
                 {"RAlignBlockElem", {squares[0] * kSquare}},
                 {"CAlignBlockElem", {squares[1] * kSquare}},
                 {"IsRSplit", {shared == 0 ? 1 : 0}},
                 {"IsRCSplit", {cuts_both ? 1 : 0}}},
                schedule}};
}

Attempt try_vconv_021(const Job& job) {
  if (job.axes != Dims{0, 2, 1}) return pass_over("the reduced order is not [0, 2, 1]");
  if (job.width > 4) return pass_over("it takes elements of at most 4 bytes");
  const Index height = job.shape[1];
  const Index width = job.shape[2];
  if (std::min(height, width) <= kTooShortSide) {
    return pass_over("H and W must both exceed ", kTooShortSide);
  }
  if (height * width < kLeastMatrixElements) {
    return pass_over("a matrix has ", height * width, " elements, under ", kLeastMatrixElements);
  }
  if (height * width <= round_up(height, kSquare) * round_up(width, kSquare) / 2) {
    return pass_over("half or more of its squares of 16 would be padding");
  }
  if (job.bytes() < kLeastBytes) return pass_over(job.bytes(), " bytes is under ", kLeastBytes);
  const Batches batches{job};
  const Index rows = batches.rows_per_core();
  return rows > 0 ? batches.split_rows(rows) : batches.split_matrices();
}

}  // namespace reaxis::ascend::planner
