// The caller's thread reads a piece and permutes it into one of two slots, while another thread
// writes the other slot. Files are read and written, never mapped, so that only the buffers are
// resident and a failing disk is an error rather than a signal.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <deque>
#include <future>
#include <optional>
#include <system_error>

#include "files/io.hpp"
#include "files/overflows.hpp"
#include "files/progress.hpp"
#include "files/schedule.hpp"
#include "pipeline/ping_pong.hpp"
#include "reaxis/plan.hpp"
#include "runtime/threads.hpp"

namespace reaxis::files {
namespace {

constexpr Index kMaxBytesPerCall = Index{4} << 20;

// The kernel reads ahead by itself within longer runs.
constexpr Index kMaxAnnouncedRun = Index{128} << 10;

// A smaller piece is written in less time than a thread takes to start.
constexpr Index kMinBackgroundWrite = Index{128} << 10;

// This share of the budget is left to the plans, at so much for each thread.
constexpr Index kPlanShare = 8;
constexpr Index kThreadScratch = Index{1} << 20;

template <class Visit>
void for_each_call(Range range, const Visit& visit) {
  for (Index begin = range.begin; begin < range.end; begin += kMaxBytesPerCall) {
    visit(Range{begin, std::min(begin + kMaxBytesPerCall, range.end)});
  }
}

// Calls `visit(range in the file, offset in the buffer)`.
template <class Visit>
void for_each_call(const Windows& windows, const Visit& visit) {
  for (const Window& window : windows.list) {
    const Index size = window.first_run.size();
    for (Index run = 0, runs = window.run_count(); run < runs; ++run) {
      const Index begin = window.run_begin(run);
      for_each_call(Range{begin, begin + size}, [&](Range part) {
        visit(part, window.buffer_offset + run * size + (part.begin - begin));
      });
    }
  }
}

// Whether both buffers would hold the same bytes.
bool is_plain_copy(const Piece& piece) {
  const Problem& problem = piece.problem;
  const auto stays = [](const Move& move) {
    return move.src_offset == move.dst_offset && !move.has_padding() &&
           std::all_of(move.axes.begin(), move.axes.end(), [](const Axis& axis) {
             return axis.extent == 1 || axis.src_stride == axis.dst_stride;
           });
  };
  return problem.src_dtype == problem.dst_dtype && !piece.destination.has_gaps() &&
         piece.source.buffer_bytes == piece.destination.buffer_bytes &&
         std::all_of(problem.moves.begin(), problem.moves.end(), stays);
}

using OpenFiles = std::span<const OpenFile>;

bool is_in_memory(OpenFiles files) {
  const auto in_memory = [](const OpenFile& file) { return !file.memory.empty(); };
  if (std::none_of(files.begin(), files.end(), in_memory)) return false;
  if (files.size() > 1) refuse("memory cannot stand beside other files on one side");
  return true;
}

void check_memory(const OpenFile& file, Range used) {
  if (used.end <= std::ssize(file.memory)) return;
  refuse(file.name, " has ", file.memory.size(), " bytes, but ", used.end, " are needed");
}

void prepare_files(const Schedule& schedule, OpenFiles sources, OpenFiles destinations) {
  for (std::size_t from = 0; from < schedule.sources.file_count(); ++from) {
    (schedule.in_memory.source ? check_memory : check_source)(sources[from],
                                                              schedule.sources.used(from));
  }
  for (std::size_t to = 0; to < schedule.destinations.file_count(); ++to) {
    const Range written = schedule.destinations.used(to);
    if (schedule.in_memory.destination) return check_memory(destinations[to], written);
    check_destination(destinations[to]);
    for (std::size_t from = 0; from < schedule.sources.file_count(); ++from) {
      if (schedule.in_memory.source) break;
      check_apart(sources[from], schedule.sources.used(from), destinations[to], written);
    }
    reserve(destinations[to], written);
  }
}

class FileStages {
 public:
  FileStages(Schedule& schedule, OpenFiles sources, OpenFiles destinations,
             const FileOptions& options, int threads, Progress& progress,
             std::span<Index> overflows)
      : schedule_(schedule),
        sources_(sources),
        destinations_(destinations),
        options_(options),
        threads_(threads),
        progress_(progress),
        overflows_(overflows) {
    for (std::size_t file = 0; file < schedule.destinations.file_count(); ++file) {
      behind_.emplace_back(destinations[file], schedule.destinations.used(file));
    }
    input_.allocate(schedule.totals.source_buffer);
    for (int slot = 0; slot < (options.ping_pong ? 2 : 1); ++slot) {
      slots_[slot].buffer.allocate(schedule.totals.destination_buffer);
    }
    if (schedule.temporary_bytes > 0) {
      temporary_.emplace(options.temp_dir, schedule.temporary_bytes);
    }
    look_ahead();
  }
  FileStages(const FileStages&) = delete;
  FileStages& operator=(const FileStages&) = delete;
  ~FileStages() {
    abandoned_ = true;
    if (writing_.valid()) writing_.wait();
    if (flushing_.valid()) flushing_.wait();
  }

  void start_load(Index /*piece*/, int slot) { slots_[slot].task = std::move(upcoming_); }

  void finish_load(Index /*piece*/, int slot) {
    const Task& task = slots_[slot].task;
    const Piece& piece = task.piece;
    const auto [from_memory, to_memory] = schedule_.in_memory;
    std::byte* input = from_memory ? sources_[0].memory.data() : input_.data();
    std::byte* output = to_memory ? destinations_[0].memory.data() : slots_[slot].buffer.data();
    look_ahead();
    if (task.follows_other_route || piece.destination.has_gaps()) progress_.wait_for(writing_);
    if (piece.destination.has_gaps()) read(task, Side::destination, output);
    if (!from_memory && !to_memory && is_plain_copy(piece)) {
      read(task, Side::source, output);
    } else {
      read(task, Side::source, input);
      execute(piece.problem, input, output, {.threads = threads_});
      note_overflows(task, input, output);
    }
  }

  void start_store(Index /*piece*/, int slot) {
    const Slot& full = slots_[slot];
    if (options_.write_behind && full.task.route != Route::to_temporary) {
      // Pieces come in the destination's order, so what lies before this one is complete.
      const std::vector<Window>& windows = full.task.piece.destination.list;
      for (auto window = windows.rbegin(); window != windows.rend(); ++window) {
        const auto [file, range] = schedule_.destinations.locate(window->first_run);
        behind_[file].complete_until(range.begin);
      }
      flush();
    }
    if (full.task.piece.destination.buffer_bytes < kMinBackgroundWrite) {
      write(full);
    } else {
      writing_ = start_thread([this, &full] { write(full); });
    }
  }

  void finish_store(Index /*piece*/, int /*slot*/) { progress_.wait_for(writing_); }

  /// Waits for the device in steps that can be cancelled, as fsync cannot.
  void flush_rest() {
    progress_.wait_for(flushing_);
    for (std::size_t file = 0; file < behind_.size(); ++file) {
      behind_[file].complete_until(schedule_.destinations.used(file).end);
    }
    flush();
    progress_.wait_for(flushing_);
  }

  [[nodiscard]] Index buffer_bytes() const {
    return input_.size() + slots_[0].buffer.size() + slots_[1].buffer.size();
  }

 private:
  struct Task {
    Piece piece;
    Route route = Route::direct;
    bool follows_other_route = false;  // and so may read what the piece before it writes
    std::span<const std::size_t> jobs{};
  };
  struct Slot {
    Task task;
    SlabBuffer buffer;
  };

  // The file that some addresses of a task lie in, and where.
  [[nodiscard]] std::pair<const OpenFile&, Range> locate(const Task& task, Side side,
                                                         Range addresses) const {
    const bool is_source = side == Side::source;
    if (task.route == (is_source ? Route::from_temporary : Route::to_temporary) && temporary_) {
      return {temporary_->file(), addresses};
    }
    const auto place = (is_source ? schedule_.sources : schedule_.destinations).locate(addresses);
    return {(is_source ? sources_ : destinations_)[place.file], place.range};
  }

  void note_overflows(const Task& task, const std::byte* input, const std::byte* output) {
    const Problem& problem = task.piece.problem;
    if (problem.src_dtype == problem.dst_dtype) return;
    for (std::size_t m = 0; m < problem.moves.size(); ++m) {
      const Problem one{{problem.moves[m]}, problem.src_dtype, problem.dst_dtype};
      const Index count = count_overflows(one, input, output);
      if (count == 0) continue;
      const auto owner = std::find_if(task.jobs.begin(), task.jobs.end() - 1, [&](std::size_t job) {
        const Range written = schedule_.written[job];
        return written.begin <= task.piece.places[m] && task.piece.places[m] < written.end;
      });
      overflows_[*owner] += count;
    }
  }

  // Makes the next piece, and has the device fetch its short runs meanwhile.
  void look_ahead() {
    for (; pass_ < schedule_.passes.size(); ++pass_) {
      Pass& pass = schedule_.passes[pass_];
      std::optional<Piece> piece = pass.pieces.next();
      if (!piece) continue;
      upcoming_ = {std::move(*piece), pass.route, pass.route != upcoming_.route, pass.jobs};
      if (upcoming_.follows_other_route || upcoming_.piece.source.run_count() == 1) return;
      for_each_call(upcoming_.piece.source, [&](Range addresses, Index /*offset*/) {
        const auto [file, range] = locate(upcoming_, Side::source, addresses);
        if (range.size() <= kMaxAnnouncedRun) start_reading(file, range);
        progress_.poll();
      });
      return;
    }
  }

  void read(const Task& task, Side side, std::byte* buffer) {
    const Windows& windows = side == Side::source ? task.piece.source : task.piece.destination;
    for_each_call(windows, [&](Range addresses, Index offset) {
      const auto [file, range] = locate(task, side, addresses);
      read_at(file, range, buffer + offset);
      progress_.poll();
    });
  }

  void write(const Slot& slot) {
    const Windows& windows = slot.task.piece.destination;
    for_each_call(windows, [&](Range addresses, Index offset) {
      if (abandoned_) fail(ErrorCode::io, "the run was abandoned");
      const auto [file, range] = locate(slot.task, Side::destination, addresses);
      write_at(file, range, slot.buffer.data() + offset);
      progress_.done += range.size();
    });
  }

  // A thread of its own feeds the device, so that waiting for it does not hold up the writer.
  void flush() {
    const auto now = std::chrono::seconds(0);
    if (flushing_.valid() && flushing_.wait_for(now) != std::future_status::ready) return;
    progress_.wait_for(flushing_);
    if (!can_flush()) return;
    flushing_ = start_thread([this] {
      while (!abandoned_ && can_flush()) {
        for (WriteBehind& file : behind_) {
          if (!abandoned_ && file.can_step()) file.step();
        }
      }
    });
  }

  [[nodiscard]] bool can_flush() const {
    return std::any_of(behind_.begin(), behind_.end(), std::mem_fn(&WriteBehind::can_step));
  }

  Schedule& schedule_;
  OpenFiles sources_;
  OpenFiles destinations_;
  const FileOptions& options_;
  int threads_;
  Progress& progress_;
  std::span<Index> overflows_;
  SlabBuffer input_;
  Slot slots_[2];
  std::optional<TemporaryFile> temporary_;
  std::size_t pass_ = 0;
  Task upcoming_;
  std::deque<WriteBehind> behind_;  // for each destination
  std::atomic<bool> abandoned_ = false;
  std::future<void> writing_;
  std::future<void> flushing_;
};

}  // namespace
}  // namespace reaxis::files

namespace reaxis {

FileStats execute(std::span<const FileJob> jobs, const OpenFile& src, const OpenFile& dst,
                  const FileOptions& options) {
  return execute(jobs, std::span(&src, 1), std::span(&dst, 1), options);
}

FileStats execute(std::span<const FileJob> jobs, std::span<const OpenFile> sources,
                  std::span<const OpenFile> destinations, const FileOptions& options) {
  using namespace files;
  for (const FileJob& job : jobs) {
    if (job.src_file >= sources.size() || job.dst_file >= destinations.size()) {
      refuse("a job names source ", job.src_file, " and destination ", job.dst_file,
             ", but there are ", sources.size(), " and ", destinations.size());
    }
  }
  if (options.memory < kMinFileMemory) {
    refuse("memory must be at least ", kMinFileMemory, " bytes, not ", options.memory);
  }
  const Index for_plans = options.memory / kPlanShare;
  const auto threads = static_cast<int>(
      std::clamp<Index>(for_plans / kThreadScratch, 1, resolve_threads(options.threads)));
  const Index capacity = (options.memory - for_plans) / (options.ping_pong ? 3 : 2);

  Progress progress(options);
  Schedule schedule = make_schedule(jobs, capacity, options.min_run_bytes, [&] { progress.poll(); },
                                    {is_in_memory(sources), is_in_memory(destinations)});
  prepare_files(schedule, sources, destinations);
  FileStats stats = schedule.totals.traffic;
  progress.total = stats.bytes_written;
  stats.overflows.resize(jobs.size());
  FileStages stages(schedule, sources, destinations, options, threads, progress, stats.overflows);
  stats.buffer_bytes = stages.buffer_bytes();
  pipeline::ping_pong(schedule.totals.pieces,
                      options.ping_pong ? pipeline::Slots::two : pipeline::Slots::one, stages);
  if (options.write_behind && !schedule.in_memory.destination) stages.flush_rest();
  progress.report();
  return stats;
}

}  // namespace reaxis
