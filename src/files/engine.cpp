// The caller's thread reads a piece and permutes it into one of two slots, while another thread
// writes the other slot. Files are read and written, never mapped, so that only the buffers are
// resident and a failing disk is an error rather than a signal.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <optional>

#include "files/io.hpp"
#include "files/overflows.hpp"
#include "files/schedule.hpp"
#include "pipeline/ping_pong.hpp"
#include "reaxis/plan.hpp"
#include "runtime/threads.hpp"

namespace reaxis::files {
namespace {

// Short enough that Ctrl-C feels immediate, even on a slow disk.
constexpr auto kPollInterval = std::chrono::milliseconds(50);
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

class Progress {
 public:
  explicit Progress(const FileOptions& options) : report_(options.progress) {}

  void poll() {
    if (std::chrono::steady_clock::now() >= due_) report();
  }
  void report() {
    if (report_) report_(done, total);
    due_ = std::chrono::steady_clock::now() + kPollInterval;
  }

  std::atomic<Index> done = 0;
  Index total = 0;

 private:
  const std::function<void(Index, Index)>& report_;
  std::chrono::steady_clock::time_point due_;
};

class FileStages {
 public:
  FileStages(Schedule& schedule, const OpenFile& src, const OpenFile& dst,
             const FileOptions& options, int threads, Progress& progress,
             std::span<Index> overflows)
      : schedule_(schedule),
        src_(src),
        dst_(dst),
        options_(options),
        threads_(threads),
        progress_(progress),
        overflows_(overflows),
        behind_(dst, schedule.written) {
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
    std::byte* output = slots_[slot].buffer.data();
    look_ahead();
    if (task.follows_other_route || piece.destination.has_gaps()) wait_for(writing_);
    if (piece.destination.has_gaps()) read(destination_of(task), piece.destination, output);
    if (is_plain_copy(piece)) {
      read(source_of(task), piece.source, output);
    } else {
      read(source_of(task), piece.source, input_.data());
      execute(piece.problem, input_.data(), output, {.threads = threads_});
      overflows_[task.job] += count_overflows(piece.problem, input_.data(), output);
    }
  }

  void start_store(Index /*piece*/, int slot) {
    const Slot& full = slots_[slot];
    if (options_.write_behind && full.task.route != Route::to_temporary) {
      // Pieces come in the destination's order, so what lies before this one is complete.
      flush_until(full.task.piece.destination.lowest_offset());
    }
    if (full.task.piece.destination.buffer_bytes < kMinBackgroundWrite) {
      write(full);
    } else {
      writing_ = std::async(std::launch::async, [this, &full] { write(full); });
    }
  }

  void finish_store(Index /*piece*/, int /*slot*/) { wait_for(writing_); }

  /// Waits for the device in steps that can be cancelled, as fsync cannot.
  void flush_rest() {
    wait_for(flushing_);
    flush_until(schedule_.written.end);
    wait_for(flushing_);
  }

  [[nodiscard]] Index buffer_bytes() const {
    return input_.size() + slots_[0].buffer.size() + slots_[1].buffer.size();
  }

 private:
  struct Task {
    Piece piece;
    Route route = Route::direct;
    bool follows_other_route = false;  // and so may read what the piece before it writes
    std::size_t job = 0;
  };
  struct Slot {
    Task task;
    SlabBuffer buffer;
  };

  [[nodiscard]] const OpenFile& source_of(const Task& task) const {
    return task.route == Route::from_temporary && temporary_ ? temporary_->file() : src_;
  }
  [[nodiscard]] const OpenFile& destination_of(const Task& task) const {
    return task.route == Route::to_temporary && temporary_ ? temporary_->file() : dst_;
  }

  // Makes the next piece, and has the device fetch its short runs meanwhile.
  void look_ahead() {
    for (; pass_ < schedule_.passes.size(); ++pass_) {
      Pass& pass = schedule_.passes[pass_];
      std::optional<Piece> piece = pass.pieces.next();
      if (!piece) continue;
      upcoming_ = {std::move(*piece), pass.route, pass.route != upcoming_.route, pass.job};
      if (upcoming_.follows_other_route || upcoming_.piece.source.run_count() == 1) return;
      for_each_call(upcoming_.piece.source, [&](Range range, Index /*offset*/) {
        if (range.size() <= kMaxAnnouncedRun) start_reading(source_of(upcoming_), range);
        progress_.poll();
      });
      return;
    }
  }

  void read(const OpenFile& file, const Windows& windows, std::byte* buffer) {
    for_each_call(windows, [&](Range range, Index offset) {
      read_at(file, range, buffer + offset);
      progress_.poll();
    });
  }

  void write(const Slot& slot) {
    const Windows& windows = slot.task.piece.destination;
    for_each_call(windows, [&](Range range, Index offset) {
      if (abandoned_) fail(ErrorCode::io, "the run was abandoned");
      write_at(destination_of(slot.task), range, slot.buffer.data() + offset);
      progress_.done += range.size();
    });
  }

  // A thread of its own feeds the device, so that waiting for it does not hold up the writer.
  void flush_until(Index complete) {
    complete_ = complete;
    const auto now = std::chrono::seconds(0);
    if (flushing_.valid() && flushing_.wait_for(now) != std::future_status::ready) return;
    wait_for(flushing_);
    if (!behind_.can_step(complete)) return;
    flushing_ = std::async(std::launch::async, [this] {
      while (!abandoned_ && behind_.can_step(complete_)) behind_.step();
    });
  }

  void wait_for(std::future<void>& work) {
    progress_.poll();
    if (!work.valid()) return;
    while (work.wait_for(kPollInterval) != std::future_status::ready) progress_.poll();
    work.get();
  }

  Schedule& schedule_;
  const OpenFile& src_;
  const OpenFile& dst_;
  const FileOptions& options_;
  int threads_;
  Progress& progress_;
  std::span<Index> overflows_;
  SlabBuffer input_;
  Slot slots_[2];
  std::optional<TemporaryFile> temporary_;
  std::size_t pass_ = 0;
  Task upcoming_;
  WriteBehind behind_;
  std::atomic<bool> abandoned_ = false;
  std::atomic<Index> complete_ = 0;
  std::future<void> writing_;
  std::future<void> flushing_;
};

}  // namespace
}  // namespace reaxis::files

namespace reaxis {

FileStats execute(std::span<const FileJob> jobs, const OpenFile& src, const OpenFile& dst,
                  const FileOptions& options) {
  using namespace files;
  if (options.memory < kMinFileMemory) {
    refuse("memory must be at least ", kMinFileMemory, " bytes, not ", options.memory);
  }
  const Index for_plans = options.memory / kPlanShare;
  const auto threads = static_cast<int>(
      std::clamp<Index>(for_plans / kThreadScratch, 1, resolve_threads(options.threads)));
  const Index capacity = (options.memory - for_plans) / (options.ping_pong ? 3 : 2);

  Progress progress(options);
  Schedule schedule =
      make_schedule(jobs, capacity, options.min_run_bytes, [&] { progress.poll(); });
  check_files(src, schedule.read, dst, schedule.written);
  reserve(dst, schedule.written);
  FileStats stats = schedule.totals.traffic;
  progress.total = stats.bytes_written;
  stats.overflows.resize(jobs.size());
  FileStages stages(schedule, src, dst, options, threads, progress, stats.overflows);
  stats.buffer_bytes = stages.buffer_bytes();
  pipeline::ping_pong(schedule.totals.pieces,
                      options.ping_pong ? pipeline::Slots::two : pipeline::Slots::one, stages);
  if (options.write_behind) stages.flush_rest();
  progress.report();
  return stats;
}

}  // namespace reaxis
