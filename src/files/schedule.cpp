#include "files/schedule.hpp"

#include <algorithm>
#include <numeric>

#include "core/checks.hpp"
#include "files/two_passes.hpp"
#include "reaxis/arithmetic.hpp"

namespace reaxis::files {
namespace {

// Wider elements are moved as rows of bytes, so that one may be larger than a buffer.
constexpr Index kMaxWholeElement = 256;

// Two passes move twice the bytes, so they have to save at least half of the calls.
constexpr Index kMinRunsSaved = 2;

void shift(Problem& problem, Index src_bytes, Index dst_bytes) {
  for (Move& move : problem.moves) {
    move.src_offset += src_bytes * (problem.src_dtype.is_nibble() ? 2 : 1);
    move.dst_offset += dst_bytes * (problem.dst_dtype.is_nibble() ? 2 : 1);
  }
}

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
  shift(problem, job.src_offset, job.dst_offset);
  if (const Index width = problem.src_dtype.width(); width > kMaxWholeElement) {
    for (Move& move : problem.moves) move.axes.push_back({width, 1, 1});
    problem.src_dtype = problem.dst_dtype = DType::opaque(1);
  }
  if (source_bytes(problem).begin < 0 || destination_bytes(problem).begin < 0) {
    refuse("a move reaches before the start of its file");
  }
  return simplify(problem);
}

// Sorts problems into groups, such that those which interleave on either side share one.
std::vector<std::vector<std::size_t>> interleaved(std::span<const Problem> problems) {
  std::vector<std::size_t> leaders(problems.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  for (const auto bytes_of : {source_bytes, destination_bytes}) {
    std::vector<std::pair<Range, std::size_t>> ranges;
    ranges.reserve(problems.size());
    for (std::size_t i = 0; i < problems.size(); ++i) ranges.emplace_back(bytes_of(problems[i]), i);
    std::sort(ranges.begin(), ranges.end(),
              [](const auto& a, const auto& b) { return a.first.begin < b.first.begin; });
    Index reach = 0;
    for (std::size_t i = 0; i < ranges.size(); ++i) {
      if (ranges[i].first.begin < reach) {
        const std::size_t a = leaders[ranges[i - 1].second];
        const std::size_t b = leaders[ranges[i].second];
        std::replace(leaders.begin(), leaders.end(), std::max(a, b), std::min(a, b));
      }
      reach = std::max(reach, ranges[i].first.end);
    }
  }
  std::vector<std::vector<std::size_t>> groups(problems.size());
  for (std::size_t i = 0; i < problems.size(); ++i) groups[leaders[i]].push_back(i);
  std::erase_if(groups, [](const auto& group) { return group.empty(); });
  return groups;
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

void add_passes(const Problem& problem, Index capacity, Index min_run_bytes,
                FunctionRef<void()> poll, Schedule& schedule) {
  const FileStats before = schedule.totals.traffic;
  const auto runs_added = [&](const Totals& after) {
    return after.traffic.reads + after.traffic.writes - before.reads - before.writes;
  };

  std::vector<Pass> passes{{{problem, capacity, schedule.in_memory}, Route::direct}};
  Totals totals = with_passes(schedule.totals, passes, poll);
  // A problem that reaches into several files spans far more than it touches.
  const Index read =
      std::min(source_bytes(problem).size(), totals.traffic.bytes_read - before.bytes_read);
  const Index written = std::min(destination_bytes(problem).size(),
                                 totals.traffic.bytes_written - before.bytes_written);
  // A slab in memory was chosen by the caller, who would not gain from a second pass.
  if (read > capacity && !schedule.in_memory.destination &&
      (read + written) / runs_added(totals) < min_run_bytes) {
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
                       FunctionRef<void()> poll, InMemory in_memory) {
  Schedule schedule;
  schedule.in_memory = in_memory;
  std::vector<Problem> problems;
  problems.reserve(jobs.size());
  for (const FileJob& job : jobs) {
    const Problem& problem = problems.emplace_back(in_files(job));
    schedule.sources.use(job.src_file, source_bytes(problem));
    schedule.destinations.use(job.dst_file, destination_bytes(problem));
  }
  schedule.sources.settle();
  schedule.destinations.settle();
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    shift(problems[job], schedule.sources.base(jobs[job].src_file),
          schedule.destinations.base(jobs[job].dst_file));
    schedule.written.push_back(destination_bytes(problems[job]));
  }

  const auto joins = [&](std::size_t job) {
    return jobs[job].with_previous && problems[job].src_dtype == problems[job - 1].src_dtype &&
           problems[job].dst_dtype == problems[job - 1].dst_dtype;
  };
  for (std::size_t begin = 0, end = 1; begin < jobs.size(); begin = end++) {
    while (end < jobs.size() && joins(end)) ++end;
    for (auto& group : interleaved(std::span(problems).subspan(begin, end - begin))) {
      Problem joint{{}, problems[begin].src_dtype, problems[begin].dst_dtype};
      for (std::size_t& job : group) {
        job += begin;
        joint.moves.insert(joint.moves.end(), problems[job].moves.begin(),
                           problems[job].moves.end());
      }
      const std::size_t first = schedule.passes.size();
      add_passes(joint, capacity, min_run_bytes, poll, schedule);
      for (Pass& pass : std::span(schedule.passes).subspan(first)) pass.jobs = group;
    }
  }
  return schedule;
}

}  // namespace reaxis::files
