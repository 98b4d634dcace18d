// A launch, and the calls that move no data.
#include "ascend/simulator/machine.hpp"
#include "ascend/tiling/chips.hpp"
#include "core/integer.hpp"
#include "core/rounding.hpp"

namespace reaxis::ascend {
namespace simulator {
namespace {

// A chip runs more blocks than it has cores in turns, up to this many.
constexpr Index kMostCores = 65535;

thread_local Machine* running = nullptr;

class Running {
 public:
  explicit Running(Machine& machine) { running = &machine; }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() { running = nullptr; }
};

}  // namespace

Machine::Machine(Chip target, Index core_count, const std::vector<GlobalRange>& memory,
                 const LaunchOptions& options)
    : chip(std::move(target)),
      cores(core_count),
      key(options.tiling_key),
      pipes(report, options.dropped_wait),
      global(report, pipes, memory) {}

void Machine::run_core(Index core, const std::function<void()>& kernel) {
  report.core = core;
  settings = {};
  pipes.start_core();
  buffer.forget({0, chip.ub_bytes});
  bool halted = false;
  try {
    kernel();
  } catch (const Halt&) {
    halted = true;
  }
  queues.close(!halted);
  flags.finish_core(!halted);
  const auto check_ended = [&](const auto& mode, const char* ending) {
    if (!mode || halted) return;
    report.call = mode->call;
    report.add(kModeLeftOn, "is followed by no ", ending, ", and holds for the next kernel");
  };
  check_ended(settings.atomic_add, "DisableDmaAtomic");
  for (const auto& loops : settings.loops) check_ended(loops, "ResetLoopModePara");
}

Machine& current_machine() {
  if (running == nullptr) refuse("AscendC's calls run only inside reaxis::ascend::launch");
  return *running;
}

Machine& enter(Call call) {
  Machine& machine = current_machine();
  if (!machine.settings.in_scene) machine.report.call = call;
  machine.report.require_or_halt(!machine.settings.in_thread, kUnavailable,
                                 "is called by a SIMT thread");
  return machine;
}

Index core_index() { return current_machine().report.core; }
Index core_count() { return current_machine().cores; }
std::uint64_t tiling_key() { return current_machine().key; }

void check_tiling_data(Call call, const void* data, Index bytes) {
  if (!enter(call).global.admits({reinterpret_cast<std::uintptr_t>(data)}, bytes, false)) {
    throw Halt{};
  }
}

std::uint16_t half_bits(double value, DType dtype) {
  return narrow<std::uint16_t>(value, dtype.kind);
}

void open_pipe(Call call) { enter(call).queues.open(); }

void close_pipe(Call call) noexcept {
  if (running == nullptr) return;
  running->report.call = call;
  running->queues.close(std::uncaught_exceptions() == 0);
}

int add_queue(Call call, QueueKind kind, Index count, Index bytes) {
  return enter(call).queues.add_queue(kind, count, bytes);
}

Local add_buffer(Call call, Index bytes) { return enter(call).queues.add_buffer(bytes); }

Local first_bytes(Call call, Local whole, Index bytes) {
  if (enter(call).buffer.admits(whole, bytes, "buffer")) {
    whole.end = whole.address + round_up(bytes, kBlockBytes);
  }
  return whole;
}

Local place_tensor(Call call, Index address, Index bytes) {
  return enter(call).queues.place_tensor(address, bytes);
}

Local tensor_at(std::uint64_t address) {
  return current_machine().queues.tensor_at(static_cast<Index>(address));
}

Local allocate_tensor(Call call, int queue) {
  Machine& machine = enter(call);
  const Local tensor = machine.queues.allocate(queue);
  machine.buffer.forget(tensor);
  return tensor;
}

bool enqueue(Call call, int queue, Local tensor) {
  return enter(call).queues.enqueue(queue, tensor);
}

Local dequeue(Call call, int queue) { return enter(call).queues.dequeue(queue); }

void free_tensor(Call call, int queue, Local tensor) { enter(call).queues.free(queue, tensor); }

int take_event_id(Call call, Event event, bool reserve) {
  return enter(call).flags.take_id(event, reserve);
}

void release_event_id(Call call, Event event, int id) { enter(call).flags.release_id(event, id); }

void set_flag(Call call, Event event, int id) { enter(call).flags.set(event, id); }

void wait_flag(Call call, Event event, int id) { enter(call).flags.wait(event, id); }

void barrier(Call call, std::optional<Pipe> pipe) {
  Machine& machine = enter(call);
  if (!machine.report.require(pipe != Pipe::S, kBadParameter, "does not take PIPE_S")) return;
  for (const Pipe working : kWorkingPipes) {
    // What the scalar pipe has waited for is complete before all that it issues.
    if (!pipe || pipe == working) {
      machine.pipes.wait(pipe.value_or(Pipe::S), machine.pipes.signal(working));
    }
  }
}

}  // namespace simulator

const char* to_string(Pipe pipe) {
  constexpr const char* kNames[] = {"S", "MTE2", "V", "MTE3"};
  return pipe <= Pipe::MTE3 ? kNames[static_cast<int>(pipe)] : "ALL";
}

std::string to_string(SourceLine where) { return concat(where.file, ':', where.line); }

Profile launch(std::string_view chip, Index cores, const std::vector<GlobalRange>& memory,
               const std::function<void()>& kernel, const LaunchOptions& options) {
  using namespace simulator;
  if (running != nullptr) refuse("a kernel cannot launch another");
  within({1, kMostCores + 1}, cores, "cores");
  const auto machine =
      std::make_unique<Machine>(chip_with(chip, {}, options.ub_bytes), cores, memory, options);
  const Running scope(*machine);
  for (Index core = 0; core < cores; ++core) machine->run_core(core, kernel);

  Profile& profile = machine->report.profile;
  if (profile.bursts > 0) {
    profile.burst_efficiency = static_cast<double>(profile.read_bytes + profile.written_bytes) /
                               static_cast<double>(profile.bursts * kBlockBytes);
  }
  return std::move(profile);
}

}  // namespace reaxis::ascend
