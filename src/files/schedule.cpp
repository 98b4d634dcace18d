#include "files/schedule.hpp"

#include <algorithm>

#include "core/checks.hpp"
#include "files/two_passes.hpp"
#include "reaxis/arithmetic.hpp"

namespace reaxis::files {
namespace {

// Wider elements are moved as rows of bytes, so that one may be larger than a buffer.
constexpr Index kMaxWholeElement = 256;

// Two passes move twice the bytes, so they have to save at least half of the calls.
constexpr Index kMinRunsSaved = 2;

// The job as one simplified problem whose offsets count from the start of each file.
Problem in_files(const FileJob& job) {
  Problem problem = job.problem;
  check_problem(problem);
  if (!problem.src_device.is_cpu() || !problem.dst_device.is_cpu()) {
    refuse("a problem between files must have the CPU as both its devices");
  }
  if (problem.src_dtype != problem.dst_dtype) {
    check_arithmetic(problem.src_dtype, problem.dst_dtype, {});
  }
  for (const Index offset : {job.src_offset, job.dst_offset}) {
    if (offset < 0 || offset >= kMaxOffset) refuse("file offset ", offset, " is out of range");
  }
  problem = simplify(problem);
  const Index width = problem.src_dtype.width();
  for (Move& move : problem.moves) {
    move.src_offset += job.src_offset * (problem.src_dtype.is_nibble() ? 2 : 1);
    move.dst_offset += job.dst_offset * (problem.dst_dtype.is_nibble() ? 2 : 1);
    if (width > kMaxWholeElement) move.axes.push_back({width, 1, 1});
  }
  if (width > kMaxWholeElement) problem.src_dtype = problem.dst_dtype = DType::opaque(1);
  if (source_bytes(problem).begin < 0 || destination_bytes(problem).begin < 0) {
    refuse("a move reaches before the start of its file");
  }
  return simplify(problem);
}

void widen(Range& all, Range part) {
  if (part.empty()) return;
  all = all.empty() ? part : Range{std::min(all.begin, part.begin), std::max(all.end, part.end)};
}

// The totals after some more passes.
Totals with_passes(Totals totals, std::vector<Pass>& passes, FunctionRef<void()> poll) {
  FileStats& traffic = totals.traffic;
  for (Pass& pass : passes) {
    while (const std::optional<Piece> piece = pass.pieces.next()) {
      const Windows& out = piece->destination;
      traffic.bytes_read += piece->source.bytes() + (out.has_gaps() ? out.bytes() : 0);
      traffic.reads += piece->source.run_count() + (out.has_gaps() ? out.run_count() : 0);
      traffic.bytes_written += out.bytes();
      traffic.writes += out.run_count();
      totals.source_buffer = std::max(totals.source_buffer, piece->source.buffer_bytes);
      totals.destination_buffer = std::max(totals.destination_buffer, out.buffer_bytes);
      ++totals.pieces;
      poll();
    }
  }
  return totals;
}

void add_job(const Problem& problem, Index capacity, Index min_run_bytes, FunctionRef<void()> poll,
             Schedule& schedule) {
  const Range read = source_bytes(problem);
  const Range written = destination_bytes(problem);
  widen(schedule.read, read);
  widen(schedule.written, written);
  const auto runs_added = [&](const Totals& after) {
    const FileStats& before = schedule.totals.traffic;
    return after.traffic.reads + after.traffic.writes - before.reads - before.writes;
  };

  std::vector<Pass> passes{{{problem, capacity}, Route::direct}};
  Totals totals = with_passes(schedule.totals, passes, poll);
  if (read.size() > capacity &&
      (read.size() + written.size()) / runs_added(totals) < min_run_bytes) {
    const TwoPasses cut = two_passes(problem, capacity);
    std::vector<Pass> longer{{{cut.through_file.gather, capacity}, Route::to_temporary},
                             {{cut.through_file.scatter, capacity}, Route::from_temporary},
                             {{cut.direct, capacity}, Route::direct}};
    const Totals longer_totals = with_passes(schedule.totals, longer, poll);
    if (runs_added(longer_totals) * kMinRunsSaved <= runs_added(totals)) {
      passes = std::move(longer);
      totals = longer_totals;
      totals.traffic.passes = 2;
      schedule.temporary_bytes = std::max(schedule.temporary_bytes, cut.through_file.bytes);
    }
  }
  schedule.totals = totals;
  for (Pass& pass : passes) schedule.passes.push_back(std::move(pass));
}

}  // namespace

Schedule make_schedule(std::span<const FileJob> jobs, Index capacity, Index min_run_bytes,
                       FunctionRef<void()> poll) {
  Schedule schedule;
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    const std::size_t first = schedule.passes.size();
    add_job(in_files(jobs[job]), capacity, min_run_bytes, poll, schedule);
    for (Pass& pass : std::span(schedule.passes).subspan(first)) pass.job = job;
  }
  return schedule;
}

}  // namespace reaxis::files
