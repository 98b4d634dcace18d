// SIMT: threads on pipe V that read and write global memory through pointers.
#include "ascend/simulator/machine.hpp"

namespace reaxis::ascend::simulator {
namespace {

constexpr Index kMostThreads = 2048;

void close_run(Machine& machine, OpenRun& run) {
  machine.global.count_run(std::exchange(run, {}).bytes);
}

// Null if the access is out of bounds. A thread's consecutive bytes share their bursts.
Machine* access(SourceLine where, Global place, Index width, bool writes) {
  Machine& machine = current_machine();
  Machine::Settings& settings = machine.settings;
  machine.report.call = {settings.in_thread ? "a thread" : "a pointer", where};
  if (!machine.global.admits(place, width, writes)) return nullptr;
  OpenRun& run = writes ? settings.written : settings.read;
  if (place.address != run.end) close_run(machine, run);
  run = {place.address + width, run.bytes + width};
  if (!settings.in_thread) {
    machine.pipes.issue(Pipe::S);
    close_run(machine, run);
  }
  return &machine;
}

}  // namespace

void run_threads(Call call, Index count, const std::function<void(Index)>& thread) {
  Machine& machine = enter(call);
  if (!machine.require_950() ||
      !machine.report.require_within("a number of threads of", count, kMostThreads)) {
    return;
  }
  machine.pipes.issue(Pipe::V);
  machine.settings.in_thread = true;
  for (Index number = 0; number < count; ++number) {
    thread(number);
    close_run(machine, machine.settings.read);
    close_run(machine, machine.settings.written);
  }
  machine.settings.in_thread = false;
}

void read_global(SourceLine where, Global src, void* value, Index width) {
  if (Machine* machine = access(where, src, width, false)) {
    std::memcpy(value, machine->global.read(src.address, width), width);
  }
}

void write_global(SourceLine where, Global dst, const void* value, Index width) {
  if (Machine* machine = access(where, dst, width, true)) {
    std::memcpy(machine->global.write(dst.address, width), value, width);
  }
}

void report_division(Call call, std::uint64_t operand) {
  Report& report = current_machine().report;
  report.call = call;
  report.add(kBadParameter, "is given ", operand, ", which it cannot divide with");
}

}  // namespace reaxis::ascend::simulator
