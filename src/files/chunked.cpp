// While the caller's thread permutes a slab, one thread reads the next and another writes the last.
//
// With two passes, the temporary file holds the slabs of the first one after another, each cut into
// the blocks that it shares with the slabs of the second. So it is written in order, and each block
// is read in one call.
#include <optional>

#include "files/chunked_plan.hpp"
#include "files/io.hpp"
#include "files/overflows.hpp"
#include "files/progress.hpp"
#include "ops/kind.hpp"
#include "pipeline/ping_pong.hpp"
#include "reaxis/arithmetic.hpp"
#include "reaxis/permute.hpp"
#include "reaxis/plan.hpp"
#include "runtime/threads.hpp"

namespace reaxis::files {
namespace {

// The codecs on the two sides keep the other cores busy.
constexpr int kCoresPerPermutingThread = 4;
// One slab has nothing to overlap with, and up to here it is done before Ctrl-C is missed.
constexpr Index kMaxBytesWithoutThreads = Index{8} << 20;

Index offset_of(const Dims& position, const Dims& origin, const Dims& strides) {
  Index offset = 0;
  for (int i = 0; i < strides.size(); ++i) offset += (position[i] - origin[i]) * strides[i];
  return offset;
}

Problem problem_of(const TensorDesc& src, const TensorDesc& dst) {
  return {{ops::move_between(src, dst)}, src.dtype, dst.dtype};
}

Slab new_slab(Index bytes) {
  const auto buffer = std::make_shared<SlabBuffer>();
  buffer->allocate(bytes);
  return {buffer, buffer->data()};
}

// What all passes share.
struct ChunkedJob {
  ChunkedSide src;
  ChunkedSide dst;
  const FileOptions& options;
  ChunkedPlan plan = plan_chunked(src, dst, options);
  Box whole{Dims::filled(src.axes.size(), 0), src.array.shape};
  Grid read{whole, plan.read, plan.passes == 1 ? dst.order : src.order};
  Grid written{whole, plan.written, dst.order};
  Progress progress{options};
  FileStats stats{.passes = plan.passes, .overflows = {0}};
  std::optional<TemporaryFile> temporary{};
};

class ChunkedStages {
 public:
  ChunkedStages(ChunkedJob& job, int pass)
      : job_(job),
        from_source_(pass == 0),
        to_destination_(pass + 1 == job.plan.passes),
        slabs_(from_source_ ? job.read : job.written),
        src_dtype_(job.src.array.dtype),
        dst_dtype_(to_destination_ ? job.dst.array.dtype : src_dtype_) {
    const Index elements = element_count(slabs_[0].extents);
    const int slots = job.plan.overlaps && slabs_.count() > 1 ? 2 : 1;
    for (int slot = 0; slot < slots; ++slot) {
      inputs_[slot] = new_slab(elements * src_dtype_.width());
      outputs_[slot] = new_slab(elements * dst_dtype_.width());
    }
    job.stats.buffer_bytes = std::max(job.stats.buffer_bytes,
                                      slots * elements * (src_dtype_.width() + dst_dtype_.width()));
  }
  ChunkedStages(const ChunkedStages&) = delete;
  ChunkedStages& operator=(const ChunkedStages&) = delete;
  ~ChunkedStages() {
    abandoned_ = true;
    if (loading_.valid()) loading_.wait();
    if (storing_.valid()) storing_.wait();
  }

  void run() {
    if (slabs_.count() == 1 && job_.progress.total <= kMaxBytesWithoutThreads) {
      load(slabs_[0], inputs_[0]);
      arrange(slabs_[0], inputs_[0].get(), outputs_[0].get());
      store(slabs_[0], outputs_[0]);
      return;
    }
    pipeline::ping_pong(slabs_.count(),
                        job_.plan.overlaps ? pipeline::Slots::two : pipeline::Slots::one, *this);
  }

  void start_load(Index slab, int slot) {
    loading_ = start_thread([=, this] { load(slabs_[slab], inputs_[slot]); });
  }
  void finish_load(Index /*slab*/, int /*slot*/) { job_.progress.wait_for(loading_); }

  void start_store(Index slab, int slot) {
    arrange(slabs_[slab], inputs_[slot].get(), outputs_[slot].get());
    job_.progress.wait_for(storing_);
    storing_ = start_thread([=, this] { store(slabs_[slab], outputs_[slot]); });
  }
  // With two slots the next slab is permuted first, and `start_store` waits.
  void finish_store(Index slab, int /*slot*/) {
    if (!job_.plan.overlaps || slab + 1 == slabs_.count()) job_.progress.wait_for(storing_);
  }

 private:
  [[nodiscard]] Grid blocks_of(const Box& slab, bool is_read) const {
    return {slab, is_read ? job_.plan.written : job_.plan.read, job_.dst.order};
  }

  [[nodiscard]] Range in_temporary(const Box& block) const {
    const Box slab = job_.read.around(block.corner);
    const Index begin =
        job_.read.elements_before(slab) + blocks_of(slab, true).elements_before(block);
    return {begin * src_dtype_.width(),
            (begin + element_count(block.extents)) * src_dtype_.width()};
  }

  void load(const Box& slab, const Slab& data) {
    job_.stats.bytes_read += element_count(slab.extents) * src_dtype_.width();
    if (from_source_) {
      job_.stats.reads += transfer(job_.src, slab, data);
      return;
    }
    const OpenFile& file = job_.temporary.value().file();
    const Grid blocks = blocks_of(slab, false);
    for (Index i = 0; i < blocks.count(); ++i) start_reading(file, in_temporary(blocks[i]));
    std::byte* next = data.get();
    for (Index i = 0; i < blocks.count() && !abandoned_; ++i) {
      const Range range = in_temporary(blocks[i]);
      read_at(file, range, next);
      next += range.size();
    }
    job_.stats.reads += blocks.count();
  }

  void store(const Box& slab, const Slab& data) {
    const Index bytes = element_count(slab.extents) * dst_dtype_.width();
    if (to_destination_) {
      job_.stats.writes += transfer(job_.dst, slab, data);
    } else {
      const Index begin = job_.read.elements_before(slab) * dst_dtype_.width();
      write_at(job_.temporary.value().file(), {begin, begin + bytes}, data.get());
      ++job_.stats.writes;
    }
    job_.stats.bytes_written += bytes;
    job_.progress.done += bytes;
  }

  // Between an array and a slab. Returns how many ranges that took.
  Index transfer(const ChunkedSide& side, const Box& slab, const Slab& data) const {
    const StoredArray& array = side.array;
    if (array.access) {
      array.access(permuted_shape(slab.corner, side.axes), permuted_shape(slab.extents, side.axes),
                   data);
      return 1;
    }
    const Index width = array.dtype.width();
    const Index bytes = element_count(slab.extents) * width;
    const OpenFile memory{.memory = {data.get(), static_cast<std::size_t>(bytes)}};
    const TensorDesc in_file(slab.extents, side.strides, array.dtype);
    const TensorDesc dense(slab.extents, strides_in_order(slab.extents, side.order, width),
                           array.dtype);
    const Index offset = array.offset + offset_of(slab.corner, job_.whole.corner, side.strides);
    // Pages that later slabs complete must not be sent to the device yet.
    const bool is_one_run = run_bytes(slab.extents, job_.whole.extents, side.order, width) == bytes;
    const FileOptions options{.memory = job_.plan.file_memory,
                              .threads = 1,
                              .min_run_bytes = 0,
                              .write_behind = job_.options.write_behind && is_one_run,
                              .progress = [this](Index /*done*/, Index /*total*/) {
                                if (abandoned_) fail(ErrorCode::io, "the run was abandoned");
                              }};
    if (&side == &job_.src) {
      const FileJob job{problem_of(in_file, dense), offset};
      return execute({&job, 1}, array.file, memory, options).reads;
    }
    const FileJob job{problem_of(dense, in_file), 0, offset};
    return execute({&job, 1}, memory, array.file, options).writes;
  }

  // An array's buffer holds the slab; the temporary file's holds its blocks.
  void arrange(const Box& slab, const std::byte* input, std::byte* output) {
    const Grid blocks = blocks_of(slab, from_source_);
    const int threads =
        std::max(1, resolve_threads(job_.options.threads) / kCoresPerPermutingThread);
    for (Index i = 0; i < blocks.count(); ++i) {
      const Box block = blocks[i];
      const auto place = [&](bool is_array, const Dims& order, DType dtype) {
        const Dims strides =
            strides_in_order((is_array ? slab : block).extents, order, dtype.width());
        return std::pair(TensorDesc(block.extents, strides, dtype),
                         is_array ? offset_of(block.corner, slab.corner, strides)
                                  : blocks.elements_before(block) * dtype.width());
      };
      const auto [src, from] = place(from_source_, job_.src.order, src_dtype_);
      const auto [dst, to] =
          place(to_destination_, (to_destination_ ? job_.dst : job_.src).order, dst_dtype_);
      const Problem problem = problem_of(src, dst);
      execute(problem, input + from, output + to, {.threads = threads});
      job_.stats.overflows[0] += count_overflows(problem, input + from, output + to);
      job_.progress.poll();
    }
  }

  ChunkedJob& job_;
  bool from_source_;
  bool to_destination_;
  const Grid& slabs_;
  DType src_dtype_;
  DType dst_dtype_;
  Slab inputs_[2];
  Slab outputs_[2];
  std::atomic<bool> abandoned_ = false;
  std::future<void> loading_;
  std::future<void> storing_;
};

}  // namespace
}  // namespace reaxis::files

namespace reaxis {

FileStats permute(const StoredArray& src, const StoredArray& dst, const Dims& axes,
                  const FileOptions& options) {
  using namespace files;
  if (const Dims shape = permuted_shape(src.shape, axes); shape != dst.shape) {
    refuse("the destination has shape ", dst.shape, ", not ", shape);
  }
  if (src.dtype.is_nibble() || dst.dtype.is_nibble()) {
    refuse("the elements of a stored array must be whole bytes");
  }
  if (src.dtype != dst.dtype) check_arithmetic(src.dtype, dst.dtype, {});
  const Index elements = element_count(src.shape);
  if (elements == 0 || src.dtype.width() == 0) return {.overflows = {0}};

  const Dims back = inverse_axes(axes);
  const Dims order = inverse_axes(back);  // without negative entries
  ChunkedJob job{{src, permuted_shape(order, back)}, {dst, order}, options};
  job.progress.total = elements * dst.dtype.width();
  if (job.plan.passes == 2) {
    job.progress.total += elements * src.dtype.width();
    job.temporary.emplace(options.temp_dir, elements * src.dtype.width());
  }
  for (int pass = 0; pass < job.plan.passes; ++pass) ChunkedStages(job, pass).run();
  job.progress.report();
  return job.stats;
}

}  // namespace reaxis
