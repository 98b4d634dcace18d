#include "ascend/simulator/pipes.hpp"

namespace reaxis::ascend::simulator {

Pipes::Pipes(Report& report, std::optional<SourceLine> dropped_wait)
    : report_(report),
      dropped_wait_(dropped_wait),
      instructions_(1, {{"", {}}, 0, 0, Pipe::S, false}) {}

// Stamps in the unified buffer need no clearing: all that earlier cores left counts as complete.
void Pipes::start_core() {
  before_core_ = stamp();
  issued_.fill(before_core_);
  known_.fill(issued_);
  open_stage_.reset();
  lone_loads_.clear();
}

void Pipes::issue(Pipe pipe, Index buffer, bool adds) {
  const Instruction& last = instructions_.back();
  const bool same_stage = open_stage_ == buffer && last.pipe == pipe;
  // The compiler orders these two pipes' own work, so a loop of such calls can pass for one.
  const bool in_order = pipe == Pipe::V || pipe == Pipe::S;
  if (in_order && same_stage && last.call.where == report_.call.where) return;
  if (stamp() == std::numeric_limits<Stamp>::max()) {
    fail(ErrorCode::unsupported, "the kernel makes more calls than the 2^32 that can be simulated");
  }
  learn(pipe, known_[Pipe::S]);
  if (in_order) known_[pipe][pipe] = issued_[pipe];
  Instruction next{report_.call, static_cast<std::int32_t>(report_.core), last.depth, pipe, adds};
  if (!same_stage && pipe != Pipe::S) start_stage(pipe, next);
  instructions_.push_back(next);
  issued_[pipe] = stamp();
  open_stage_ = buffer;
}

void Pipes::start_stage(Pipe pipe, Instruction& first) {
  first.depth = 1;
  for (const Pipe other : kWorkingPipes) {
    const Stamp before = other == pipe ? issued_[pipe] : known_[pipe][other];
    if (before > before_core_) first.depth = std::max(first.depth, instructions_[before].depth + 1);
  }
  Profile& profile = report_.profile;
  if (report_.core == 0) profile.stages.push_back({pipe, Index{first.depth} - 1});

  if (pipe == Pipe::MTE2) {
    ++profile.loads;
    if (issued_[Pipe::MTE3] > known_[pipe][Pipe::MTE3]) {
      ++profile.overlapped_loads;
    } else {
      lone_loads_.push_back(stamp() + 1);
    }
  }
  while (pipe == Pipe::MTE3 && !lone_loads_.empty() &&
         lone_loads_.back() > known_[pipe][Pipe::MTE2]) {
    lone_loads_.pop_back();
    ++profile.overlapped_loads;
  }
}

void Pipes::conflict(Stamp earlier, bool writes, bool other_writes, const char* memory) {
  const Instruction& other = instructions_[earlier];
  const bool same_core = !is_of_another_core(earlier);
  if (same_core && (pipe() == Pipe::S || other.pipe == Pipe::S)) {
    // The compiler adds these waits.
    known_[pipe()][other.pipe] = earlier;
    return;
  }
  report_.add(kUnordered, writes ? "writes" : "reads", " on ", pipe(), " bytes of ", memory,
              " that ", other.call.name, " at ", other.call.where, " may still be ",
              other_writes ? "writing" : "reading", " on ",
              !same_core ? concat("core ", other.core)
              : other.pipe == pipe()
                  ? concat(other.pipe, ": a barrier is missing")
                  : concat(other.pipe, ": a wait for ", other.pipe, '_', pipe(), " is missing"));
}

Clock Pipes::signal(Pipe pipe) {
  open_stage_.reset();
  learn(pipe, known_[Pipe::S]);
  Clock complete = known_[pipe];
  complete[pipe] = issued_[pipe];
  return complete;
}

void Pipes::wait(Pipe pipe, const Clock& signalled) {
  open_stage_.reset();
  const SourceLine where = report_.call.where;
  std::vector<SourceLine>& waits = report_.profile.waits;
  if (std::find(waits.begin(), waits.end(), where) == waits.end()) waits.push_back(where);
  if (dropped_wait_ != where) learn(pipe, signalled);
}

void Pipes::learn(Pipe pipe, const Clock& signalled) {
  for (const Pipe other : kWorkingPipes) {
    known_[pipe][other] = std::max(known_[pipe][other], signalled[other]);
  }
}

}  // namespace reaxis::ascend::simulator
