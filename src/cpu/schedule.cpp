#include "cpu/schedule.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/integer.hpp"
#include "core/simplify.hpp"
#include "cpu/grouping.hpp"
#include "cpu/isa.hpp"
#include "cpu/tile_goal.hpp"
#include "runtime/work_shares.hpp"

namespace reaxis::cpu {
namespace {

// With this many tiles each, shares differ by an eighth at most.
constexpr Index kMinTilesPerWorker = 8;
// Smaller tiles spend a noticeable share of their time between kernels.
constexpr Index kMinTileBytes = Index{8} << 10;
// These two keep a worker's scratch under 1 MiB.
constexpr Index kMaxTileBytes = Index{128} << 10;
constexpr Index kMaxCarries = 2048;
// Wider elements are tiled as runs of bytes.
constexpr Index kMaxElementBytes = 256;
// A worker claims about this much at a time.
constexpr Index kGrainBytes = Index{256} << 10;

struct Context {
  Route route;
  const Caches& cache;
  Index max_tile_bytes;
};

std::vector<Sweep::Stretch> stretches_along(const Axis& axis, Index size) {
  const Index tiles = ceil_div(axis.extent, size);
  Index changes[] = {0, axis.valid() / size, ceil_div(axis.valid(), size), tiles - 1};
  std::sort(std::begin(changes), std::end(changes));
  std::vector<Sweep::Stretch> stretches;
  for (const Index tile : changes) {
    if (tile >= tiles) break;
    const Index end = std::min((tile + 1) * size, axis.extent);
    const Index extent = end - tile * size;
    const Index padding = std::clamp(end - axis.valid(), Index{0}, extent);
    if (stretches.empty() || stretches.back().extent != extent ||
        stretches.back().padding != padding) {
      stretches.push_back({tile, extent, padding});
    }
  }
  return stretches;
}

// False if the group's moves cannot share a buffer.
bool compile_programs(const Group& group, Sweep& sweep) {
  Index count = 1;
  for (int axis = 0; axis < sweep.axes.size(); ++axis) {
    sweep.stretches.push_back(stretches_along(sweep.axes[axis], sweep.tile[axis]));
    count *= std::ssize(sweep.stretches.back());
  }
  std::vector<Move> parts(group.cells.size());
  for (Index index = 0; index < count; ++index) {
    Axes box = sweep.axes;
    Index rest = index;
    for (int axis = box.size() - 1; axis >= 0; --axis) {
      const auto& stretches = sweep.stretches[axis];
      const Sweep::Stretch& stretch = stretches[rest % std::ssize(stretches)];
      rest /= std::ssize(stretches);
      box[axis].extent = stretch.extent;
      box[axis].padding = stretch.padding;
    }
    for (std::size_t part = 0; part < parts.size(); ++part) {
      parts[part] = group.cells[part];
      for (const Axis& axis : box) parts[part].axes.push_back(axis);
      sort_by_destination(parts[part]);
    }
    std::optional<TileProgram> program = compile_tile(parts, sweep.route);
    if (!program) return false;
    sweep.carries_per_tile = std::max(sweep.carries_per_tile, program->carries);
    sweep.programs.push_back(std::move(*program));
  }
  return true;
}

std::optional<Sweep> make_sweep(const Group& group, const Context& context) {
  Sweep sweep;
  sweep.axes = group.shared;
  Route& route = sweep.route = context.route;
  const Move shared{0, 0, group.shared};
  Index cell_elements = 0;
  for (const Move& cell : group.cells) cell_elements += cell.element_count();
  sweep.bytes = cell_elements * shared.element_count() * route.widths.dst;

  if (group.cells.size() == 1) {
    // Gaps in the destination leave too few whole lines to stream.
    route.streaming &=
        contiguous_bytes(shared, &Axis::dst_stride, route.widths.dst) >= 2 * kLineBytes;
  }
  route.unbuffered &= route.streaming && group.cells.size() == 1;
  route.staged = route.streaming || route.converting || group.cells.size() > 1 ||
                 shared.has_padding() || group.cells[0].has_padding();

  const Widths widths = group.cells.size() == 1 ? route.widths : group.run_widths(route.widths);
  sweep.tile =
      choose_tile(sweep.axes, widths, cell_elements * route.widths.larger(),
                  goal_for(sweep.axes, widths, route, context.cache, context.max_tile_bytes));
  for (int axis = 0; axis < sweep.axes.size(); ++axis) {
    const Axis& along = sweep.axes[axis];
    if (sweep.tile[axis] < along.extent) route.step_bits |= sweep.tile[axis] * along.dst_stride;
  }
  if (!compile_programs(group, sweep)) return std::nullopt;
  if (route.unbuffered && !sweep.programs[0].streamer) {
    Context buffered = context;
    buffered.route.unbuffered = false;
    return make_sweep(group, buffered);
  }
  const Index max_panel_steps = kMaxCarries / std::max<Index>(sweep.carries_per_tile, 1);
  sweep.order = order_tiles(sweep.axes, sweep.tile, widths, std::max<Index>(max_panel_steps, 1));
  sweep.steps = sweep.order.steps();
  return sweep;
}

void add_sweep(Schedule& schedule, Sweep sweep) {
  sweep.first_step = schedule.steps;
  schedule.steps += sweep.steps;
  ScratchLayout& scratch = schedule.scratch;
  scratch.carries = std::max(scratch.carries, sweep.carries_per_tile * sweep.order.panel_steps);
  if (sweep.route.unbuffered) scratch.backlog_bytes = sizeof(Backlog);
  for (const TileProgram& program : sweep.programs) {
    if (program.streamer) {
      schedule.alignment = std::max(schedule.alignment, program.streamer->traits().alignment);
    }
    scratch.results_bytes =
        std::max(scratch.results_bytes, round_up(program.results_bytes, kLineBytes));
    if (sweep.route.converting) {
      scratch.values_bytes =
          std::max(scratch.values_bytes, round_up(program.values_bytes, kLineBytes));
    }
  }
  schedule.sweeps.push_back(std::move(sweep));
}

Problem with_narrow_elements(Problem problem) {
  const Index width = problem.src_dtype.width();
  for (Move& move : problem.moves) move.axes.push_back({width, 1, 1});
  problem.src_dtype = problem.dst_dtype = DType::opaque(1);
  return simplify(problem);
}

const Sweep& largest_sweep(const Schedule& schedule) {
  return *std::max_element(schedule.sweeps.begin(), schedule.sweeps.end(),
                           [](const Sweep& a, const Sweep& b) { return a.bytes < b.bytes; });
}

}  // namespace

Index ScratchLayout::total_bytes() const {
  if (values_bytes + results_bytes + carries == 0) return 0;
  // A line of slack on either side of the buffers, for the pump's whole-line loads.
  return values_bytes + 2 * results_bytes + 2 * kLineBytes + backlog_bytes +
         round_up(carries * Index{sizeof(Carry)}, kLineBytes);
}

Schedule make_schedule(const Problem& problem, const PlanOptions& options, Passage passage,
                       const Caches& cache) {
  const Widths widths{problem.src_dtype.width(), problem.dst_dtype.width()};
  if (widths.src > kMaxElementBytes) {
    return make_schedule(with_narrow_elements(problem), options, passage, cache);
  }
  Index elements = 0;
  for (const Move& move : problem.moves) elements += move.element_count();
  const Index bytes = elements * widths.larger();
  const Index traffic = elements * (widths.src + widths.dst);

  Schedule schedule;
  schedule.workers = workers_for(bytes, options.threads);
  const bool streaming = options.streaming.value_or(outgrows(cache, traffic));
  const bool beyond_l2 = traffic / schedule.workers > 2 * cache.l2;
  // Small operands are likely to be in the cache, where prefetching only costs. But a caller who
  // decides on streaming is moving a part of something larger.
  const bool is_cold = options.streaming ? beyond_l2 : traffic > cache.last_level / 3;
  const Context context{
      .route = {.widths = widths,
                .streaming = streaming,
                .unbuffered = passage == Passage::any && !options.strategy,
                .prefetching = streaming || is_cold,
                .converting = passage == Passage::converted,
                .kernels = &active_kernels(),
                .preferred = options.strategy},
      .cache = cache,
      .max_tile_bytes = schedule.workers == 1
                            ? kMaxTileBytes
                            : std::clamp(bytes / (schedule.workers * kMinTilesPerWorker),
                                         kMinTileBytes, kMaxTileBytes)};

  // While everything stays in the cache, lines that moves share cost nothing extra.
  for (const Group& group : group_moves(problem.moves, widths, streaming || beyond_l2)) {
    if (std::optional<Sweep> sweep = make_sweep(group, context)) {
      add_sweep(schedule, std::move(*sweep));
      continue;
    }
    for (const Group& single : group.split()) add_sweep(schedule, *make_sweep(single, context));
  }

  schedule.workers = static_cast<int>(std::min<Index>(schedule.workers, schedule.steps));
  const Index fair_grain = schedule.steps / (schedule.workers * kMinTilesPerWorker);
  schedule.grain =
      std::max<Index>(std::min(kGrainBytes / ceil_div(bytes, schedule.steps), fair_grain), 1);
  return schedule;
}

PlanInfo Schedule::info() const {
  const Sweep& sweep = largest_sweep(*this);
  const TileProgram& program = sweep.programs[0];
  PlanInfo info;
  info.strategy = program.fills.empty() ? Strategy::rows : program.fills[0]->strategy();
  info.kernel = program.fills.empty() ? "zeros" : program.fills[0]->describe();
  if (program.fills.size() > 1) info.kernel += concat(", and ", program.fills.size() - 1, " more");
  if (sweep.route.staged) info.kernel += ", through a buffer";
  if (program.streamer) {
    info.strategy = program.streamer->traits().strategy;
    info.kernel = program.streamer->describe() + ", straight to memory";
  }
  info.move.axes = sweep.axes;
  info.tile = sweep.tile;
  for (int axis = 0; axis < sweep.axes.size(); ++axis) {
    if (sweep.tile[axis] == sweep.axes[axis].extent) info.tile_order.push_back(axis);
  }
  for (auto loop = sweep.order.loops.rbegin(); loop != sweep.order.loops.rend(); ++loop) {
    if (std::count(info.tile_order.begin(), info.tile_order.end(), loop->axis) == 0) {
      info.tile_order.push_back(loop->axis);
    }
  }
  for (const Sweep& each : sweeps) {
    Index tiles = 1;
    for (int axis = 0; axis < each.axes.size(); ++axis) {
      tiles *= ceil_div(each.axes[axis].extent, each.tile[axis]);
    }
    info.tile_count += tiles;
  }
  info.workers = workers;
  info.streaming = program.carries > 0;
  info.workspace_bytes = workspace_bytes();
  return info;
}

Index Schedule::workspace_bytes() const {
  // A caller's workspace may start anywhere within a line.
  return scratch.total_bytes() > 0 ? workers * scratch.total_bytes() + kLineBytes : 0;
}

TileRef locate_tile(const Schedule& schedule, Index step) {
  const Sweep& sweep =
      *(std::partition_point(schedule.sweeps.begin(), schedule.sweeps.end(),
                             [&](const Sweep& s) { return s.first_step <= step; }) -
        1);
  step -= sweep.first_step;
  TileRef tile{.sweep = &sweep,
               .first_carry = step % sweep.order.panel_steps * sweep.carries_per_tile};

  auto index = PerAxis<Index, kMaxMoveRank>::filled(sweep.axes.size(), 0);
  for (const TileLoop& loop : sweep.order.loops) {
    index[loop.axis] += step % loop.count * loop.tiles_per_step;
    step /= loop.count;
  }
  Index program = 0;
  for (int axis = 0; axis < sweep.axes.size(); ++axis) {
    const Index position = index[axis] * sweep.tile[axis];
    if (position >= sweep.axes[axis].extent) return {};
    tile.src += position * sweep.axes[axis].src_stride;
    tile.dst += position * sweep.axes[axis].dst_stride;
    const auto& stretches = sweep.stretches[axis];
    Index stretch = std::ssize(stretches) - 1;
    while (stretches[stretch].first_tile > index[axis]) --stretch;
    program = program * std::ssize(stretches) + stretch;
  }
  tile.program = &sweep.programs[program];
  return tile;
}

}  // namespace reaxis::cpu
