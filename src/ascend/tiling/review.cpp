// What follows from a schedule: buffer use, bursts, the cores' loads, findings and warnings.
#include "ascend/tiling/strategies.hpp"

namespace reaxis::ascend::planner {
namespace {

constexpr Index kWorkspaceBytes = Index{16} << 20;
constexpr int kHighestAclRank = 8;
// Within a tenth of the threshold, a small change of batch size changes the strategy.
constexpr Index kNearThresholdDivisor = 10;
// A core with three tiles beside others with two is past this; rounding alone seldom is.
constexpr Index kUnevenPercent = 25;

std::string with_commas(Index number) {
  if (number < 1000) return concat(number);
  return concat(with_commas(number / 1000), ',', concat(1000 + number % 1000).substr(1));
}

void measure(TilingInfo& info, const Job& job, const Schedule& schedule) {
  info.cores = schedule.cores();
  info.tiled_shape = schedule.shape;
  info.tile_count = schedule.tile_count;
  for (Index core = 0; core < info.cores; ++core) {
    info.core_elements.push_back(schedule.elements_before(schedule.core_begin[core + 1]) -
                                 schedule.elements_before(schedule.core_begin[core]));
  }
  const Dims extent = schedule.tile(0).extent;
  const Buffers& buffers = schedule.buffers;
  info.buffer = {buffers.slots, static_cast<int>(buffers.stagings.size()), buffers.bytes,
                 buffers.footprint(extent, job.width), buffers.index_bytes};
  if (schedule.flat) {
    info.read_burst_bytes =
        job.width * (job.last_axis_moves() ? 1 : std::min(job.shape.back(), extent[0]));
    info.write_burst_bytes = job.width * extent[0];
  } else {
    info.read_burst_bytes =
        job.width * contiguous_elements(extent, job.shape, reversed(identity_order(job.rank())));
    info.write_burst_bytes = job.width * contiguous_elements(extent, job.shape, reversed(job.axes));
  }
}

void add_findings(TilingInfo& info) {
  if (info.buffer.tile_bytes > info.buffer.buffer_bytes) {
    info.findings.push_back(
        {"buffer_overflow", concat("a tile does not fit: it needs ", info.buffer.tile_bytes,
                                   " bytes of a buffer that has ", info.buffer.buffer_bytes)});
  }
  if (info.cores > info.chip.cores) {
    info.findings.push_back(
        {"over_subscribed", concat("the formulas ask for ", info.cores, " cores, but only ",
                                   info.chip.cores, " exist")});
  }
}

bool threshold_decided(const TilingInfo& info) {
  return info.strategy == "SMALL_SHAPE" ||
         std::any_of(info.passed_over.begin(), info.passed_over.end(),
                     [](const TilingNote& note) { return note.name == "SMALL_SHAPE"; });
}

void add_warnings(TilingInfo& info, const Job& job) {
  const auto warn = [&](const char* name, const auto&... parts) {
    info.warnings.push_back({name, concat(parts...)});
  };
  const Chip real = find_chip(info.chip.name);
  if (job.cores > real.cores) {
    warn("beyond_chip", job.cores, " cores were asked for, but ", real.name, " has ", real.cores);
  }
  if (job.ub_bytes > real.ub_bytes) {
    warn("beyond_chip", "a buffer of ", job.ub_bytes, " bytes was asked for, but ", real.name,
         " has ", real.ub_bytes);
  }
  if (info.shape.size() > kHighestAclRank) {
    warn("high_rank", "the rank is ", info.shape.size(), ", and aclnnPermute takes at most ",
         kHighestAclRank);
  }
  const Index threshold = job.small_shape_bytes;
  if (threshold_decided(info) &&
      magnitude(job.bytes() - threshold) <= threshold / kNearThresholdDivisor) {
    warn("near_threshold", job.bytes(), " bytes is near the ", with_commas(threshold),
         "-byte threshold: a slightly ",
         job.bytes() < threshold ? "larger tensor leaves" : "smaller tensor gets", " SMALL_SHAPE");
  }
  if (info.cores < job.cores) {
    const Index idle = job.cores - info.cores;
    warn("idle_cores", idle, " of ", job.cores, idle == 1 ? " cores is idle" : " cores are idle");
  }
  const Index busiest = *std::max_element(info.core_elements.begin(), info.core_elements.end());
  const Index excess_percent = 100 * busiest / ceil_div(job.volume(), info.cores) - 100;
  if (excess_percent >= kUnevenPercent && info.buffer.slots > 0) {
    warn("uneven_load", "the busiest core moves ", excess_percent, "% more than an even share");
  }
  // Without a buffer there are no block transfers.
  if (info.buffer.slots == 0) return;
  for (const auto& [side, burst] :
       {std::pair{"reads", info.read_burst_bytes}, {"writes", info.write_burst_bytes}}) {
    if (burst < kBlockBytes) {
      warn("short_bursts", side, " come in short bursts, which fill ", burst, " of a block's ",
           kBlockBytes, " bytes");
    }
  }
}

}  // namespace

Tiling review(TilingInfo info, const Job& job, Draft draft) {
  info.key = draft.key;
  info.workspace = kWorkspaceBytes;
  info.fields = std::move(draft.fields);
  info.findings = std::move(draft.findings);
  measure(info, job, draft.schedule);
  add_findings(info);
  add_warnings(info, job);
  return {std::move(info), std::make_shared<const Schedule>(std::move(draft.schedule))};
}

}  // namespace reaxis::ascend::planner
