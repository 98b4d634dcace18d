// Runs a schedule. For each slab: move the staged operands in, multiply, and move the result out.
#include "reaxis/contract.hpp"

#include <exception>
#include <mutex>

#include "contract/schedule.hpp"
#include "core/cache_line.hpp"
#include "core/fail.hpp"
#include "core/integer.hpp"
#include "core/order.hpp"
#include "core/overlap.hpp"
#include "cuda/backend.hpp"
#include "ops/kind.hpp"
#include "plan/execute.hpp"
#include "reaxis/permute.hpp"
#include "runtime/machine.hpp"
#include "runtime/work_shares.hpp"

namespace reaxis {
namespace contraction {
namespace {

// A thread's stack may be as small as 64 KiB.
constexpr Index kStackScratchBytes = 8192;
// Up to this `malloc` has memory at hand. Above it, asking for more gets pages that were kept.
constexpr Index kHeapScratchBytes = Index{64} << 10;
constexpr Index kKeptScratchBytes = Index{1} << 20;
// BLAS is faster along a long dimension than a move is along a short one.
constexpr Index kMinFastLength = 16;
// The rows of a BLAS kernel.
constexpr Index kPieceUnit = 8;

// What all slabs share.
struct Job {
  const Indices& indices;
  const Schedule& schedule;
  const Multiplier& multiplier;
  std::array<std::byte*, 3> data;
  DType dtype;
  Device device;
  Options options;
  /// Whether the tensors come from memory, and go there, rather than from a cache.
  bool is_large;
};

// Where a tensor's slab is for BLAS: the stride of each index, in bytes.
struct Placed {
  std::byte* data;
  Dims strides;
};

Index scratch_bytes(const Job& job, int tensor) {
  if (!job.schedule.is_staged[tensor]) return 0;
  Index bytes = job.dtype.width();
  for (int i = 0; i < job.indices.size(); ++i) {
    if (holds(tensor, job.indices[i].role)) bytes *= job.schedule.slab[i];
  }
  return round_up(bytes, kLineBytes);
}

// One thread's slabs.
class Worker {
 public:
  Worker(const Job& job, std::byte* scratch) : job_(job), extents_(job.schedule.slab) {
    for (const int tensor : kTensors) {
      scratch_[tensor] = scratch;
      scratch += scratch_bytes(job, tensor);
      placed_[tensor].strides.resize(job.indices.size());
    }
  }

  // Slabs of the result are numbered along `kept`, and the terms of each along `summed`.
  void run(const Order& kept, Index number, const Order& summed, Index terms) {
    const std::array<Index, 3> origin = locate(kept, number, {});
    for (Index term = 0; term < terms; ++term) {
      const std::array<Index, 3> offsets = locate(summed, term, origin);
      for (const int tensor : kTensors) place(tensor, offsets[tensor]);
      multiply();
      if (job_.schedule.is_staged[kC]) move(kC, offsets[kC], term > 0, terms == 1);
    }
  }

 private:
  // Sets the extents of a slab along these indices, and returns where it begins in each tensor.
  std::array<Index, 3> locate(const Order& order, Index number, std::array<Index, 3> offsets) {
    for (const int i : order) {
      const TensorIndex& index = job_.indices[i];
      const Index step = job_.schedule.slab[i];
      const Index count = ceil_div(index.extent, step);
      const Index first = number % count * step;
      number /= count;
      extents_[i] = std::min(step, index.extent - first);
      for (const int tensor : kTensors) {
        offsets[tensor] += first * index.strides[tensor];
        if (holds(tensor, index.role) && first != firsts_[i]) is_current_[tensor] = false;
      }
      firsts_[i] = first;
    }
    return offsets;
  }

  [[nodiscard]] Index length(Role group) const {
    Index product = 1;
    for (const int i : job_.schedule.groups[group]) product *= extents_[i];
    return product;
  }

  [[nodiscard]] Index least_stride(int tensor, Role group) const {
    Index least = INT64_MAX;
    for (const int i : job_.schedule.groups[group]) {
      least = std::min(least, magnitude(job_.indices[i].strides[tensor]));
    }
    return least;
  }

  void place(int tensor, Index offset) {
    if (std::exchange(is_current_[tensor], true)) return;
    auto& [data, strides] = placed_[tensor];
    if (!job_.schedule.is_staged[tensor]) {
      data = job_.data[tensor] + offset;
      for (int i = 0; i < strides.size(); ++i) strides[i] = job_.indices[i].strides[tensor];
      return;
    }
    // What is adjacent in the tensor stays so, since that is the cheaper move.
    auto [slow, fast] = kDimensionsOf[tensor];
    if (least_stride(tensor, slow) < least_stride(tensor, fast)) std::swap(slow, fast);
    if (length(fast) < std::min(kMinFastLength, length(slow) / kMinFastLength))
      std::swap(slow, fast);
    data = scratch_[tensor];
    Index stride = job_.dtype.width();
    for (const Role group : {fast, slow, kBatch}) {
      for (const int i : job_.schedule.groups[group]) {
        if (!holds(tensor, job_.indices[i].role)) continue;
        strides[i] = stride;
        stride *= extents_[i];
      }
    }
    if (tensor != kC) move(tensor, offset, false, false);
  }

  // Between a tensor and its scratch.
  void move(int tensor, Index offset, bool adds, bool is_final) const {
    Move move;
    for (int i = 0; i < extents_.size(); ++i) {
      if (extents_[i] == 1 || !holds(tensor, job_.indices[i].role)) continue;
      Axis axis{extents_[i], job_.indices[i].strides[tensor], placed_[tensor].strides[i]};
      if (tensor == kC) std::swap(axis.src_stride, axis.dst_stride);
      move.axes.push_back(axis);
    }
    std::byte* src = job_.data[tensor] + offset;
    std::byte* dst = scratch_[tensor];
    if (tensor == kC) std::swap(src, dst);
    Options options = job_.options;
    if (adds) options.arithmetic.beta = 1;
    const DType dtype = job_.dtype;
    if (!job_.is_large || (tensor == kC && !is_final)) {
      return execute_checked({{&move, 1}, dtype, dtype, job_.device, job_.device}, src, dst,
                             options);
    }
    // A slab is too small for its own size to say that it must be prefetched, or streamed.
    cached_plan({{move}, dtype, dtype}, {.threads = options.threads, .streaming = is_final})
        .run(src, dst);
  }

  [[nodiscard]] Matrices matrices(int tensor) const {
    const auto stride = [&](Role group) -> Index {
      if (length(group) == 1) return 0;
      return placed_[tensor].strides[job_.schedule.groups[group][0]] / job_.dtype.width();
    };
    const auto [rows, columns] = kDimensionsOf[tensor];
    return {placed_[tensor].data, 0, stride(rows), stride(columns),
            job_.schedule.is_staged[tensor] ? Matrices::Memory::scratch
                                            : static_cast<Matrices::Memory>(tensor)};
  }

  // Turns the product so that its result is row-major, and gives single rows and columns, whose
  // stride is 0 so far, one that BLAS accepts.
  static void orient(Product& product) {
    if (product.c.column_stride > 1) {
      std::swap(product.a, product.b);
      std::swap(product.rows, product.columns);
      for (Matrices* side : {&product.a, &product.b, &product.c}) {
        std::swap(side->row_stride, side->column_stride);
      }
    }
    const auto complete = [](Matrices& side, Index columns) {
      if (side.column_stride == 0) side.column_stride = 1;
      if (side.row_stride == 0) side.row_stride = side.column_stride == 1 ? columns : 1;
    };
    complete(product.a, product.depth);
    complete(product.b, product.columns);
    complete(product.c, product.columns);
  }

  // The indices that count matrices, merged. The last is the longest.
  [[nodiscard]] Indices batches() const {
    Indices all;
    for (const int i : job_.schedule.groups[kBatch]) {
      if (extents_[i] == 1) continue;
      const TensorIndex next{
          extents_[i],
          {placed_[kA].strides[i], placed_[kB].strides[i], placed_[kC].strides[i]},
          kBatch};
      if (!all.empty() && continues(all.back(), next)) {
        all.back().extent *= next.extent;
      } else {
        all.push_back(next);
      }
    }
    if (all.empty()) all.push_back({1, {0, 0, 0}, kBatch});
    std::swap(*std::ranges::max_element(all, {}, &TensorIndex::extent), all.back());
    return all;
  }

  void multiply() const {
    const Indices loops = batches();
    Product product{loops.back().extent, length(kRows), length(kColumns), length(kDepth),
                    matrices(kA),        matrices(kB),  matrices(kC),     false};
    const std::array sides{&product.a, &product.b, &product.c};
    for (const int tensor : kTensors) {
      sides[tensor]->matrix_stride = loops.back().strides[tensor] / job_.dtype.width();
    }
    multiply_along(loops.begin(), &loops.back(), product);
  }

  static void advance(Matrices& matrices, Index bytes) {
    matrices.data = static_cast<std::byte*>(matrices.data) + bytes;
  }

  void multiply_along(const TensorIndex* loop, const TensorIndex* end, Product product) const {
    if (loop == end) return multiply_in_pieces(product);
    for (Index i = 0; i < loop->extent; ++i) {
      if (i > 0) {
        advance(product.a, loop->strides[kA]);
        advance(product.b, loop->strides[kB]);
        advance(product.c, loop->strides[kC]);
      }
      multiply_along(loop + 1, end, product);
    }
  }

  void multiply_in_pieces(Product product) const {
    orient(product);
    const Index terms = product.rows * product.columns * product.depth;
    const Index most_terms = job_.multiplier.concurrent_terms;
    product.is_serial = job_.schedule.workers > 1 || terms <= kMaxSerialTerms;
    if (job_.schedule.workers == 1 || terms <= most_terms) {
      return job_.multiplier.multiply(product);
    }
    const bool by_rows = product.rows >= product.columns;
    Index& length = by_rows ? product.rows : product.columns;
    const Index whole = length;
    const Index most = std::max(most_terms / (terms / whole), kMinPieceLength);
    const Index piece =
        std::min(round_up(ceil_div(whole, ceil_div(whole, most)), kPieceUnit), most);
    for (Index first = 0; first < whole; first += piece) {
      for (Matrices* side : {by_rows ? &product.a : &product.b, &product.c}) {
        const Index stride = by_rows ? side->row_stride : side->column_stride;
        if (first > 0) advance(*side, piece * stride * job_.dtype.width());
      }
      length = std::min(piece, whole - first);
      job_.multiplier.multiply(product);
    }
  }

  const Job& job_;
  /// Of the present slab, along each index.
  Dims extents_;
  Dims firsts_ = Dims::filled(extents_.size(), 0);
  std::array<std::byte*, 3> scratch_{};
  std::array<Placed, 3> placed_;
  std::array<bool, 3> is_current_{};
};

void run_slabs(const Job& job, std::byte* scratch, Index bytes_per_worker) {
  // The largest tensor is walked in the order of its memory, and so only once.
  std::array<Index, 3> sizes{1, 1, 1};
  Order kept;
  Order summed;
  Index slabs = 1;
  Index terms = 1;
  for (int i = 0; i < job.indices.size(); ++i) {
    const TensorIndex& index = job.indices[i];
    for (const int tensor : kTensors) sizes[tensor] *= holds(tensor, index.role) ? index.extent : 1;
    if (job.schedule.slab[i] == index.extent) continue;
    (index.role == kDepth ? summed : kept).push_back(static_cast<std::uint8_t>(i));
    (index.role == kDepth ? terms : slabs) *= ceil_div(index.extent, job.schedule.slab[i]);
  }
  const auto largest = std::ranges::max_element(sizes) - sizes.begin();
  for (Order* order : {&kept, &summed}) {
    std::ranges::sort(*order, {},
                      [&](int i) { return magnitude(job.indices[i].strides[largest]); });
  }
  if (job.schedule.workers == 1) {
    Worker worker(job, scratch);
    for (Index number = 0; number < slabs; ++number) worker.run(kept, number, summed, terms);
    return;
  }
  WorkShares shares(slabs, job.schedule.workers, 1);
  std::mutex mutex;
  std::exception_ptr error;
  run_workers(job.schedule.workers, [&](int own) {
    try {
      Worker worker(job, scratch + own * bytes_per_worker);
      for (Range next; !(next = shares.claim(own)).empty();) {
        worker.run(kept, next.begin, summed, terms);
      }
    } catch (...) {
      const std::lock_guard lock(mutex);
      error = std::current_exception();
    }
  });
  if (error) std::rethrow_exception(error);
}

void run_with_scratch(const Job& job) {
  const Index each = scratch_bytes(job, kA) + scratch_bytes(job, kB) + scratch_bytes(job, kC);
  const Index bytes = each * job.schedule.workers;
  const auto run = [&](void* scratch) { run_slabs(job, static_cast<std::byte*>(scratch), each); };
  if (bytes == 0) return run(nullptr);
  if (job.multiplier.allocate) return run(job.multiplier.allocate(bytes));
  if (!job.device.is_cpu()) return cuda::with_temporary(bytes, job.device, job.options.stream, run);
  if (bytes > kStackScratchBytes) {
    return run(
        allocate_result(bytes > kHeapScratchBytes ? std::max(bytes, kKeptScratchBytes) : bytes)
            .get());
  }
  alignas(kLineBytes) std::byte scratch[kStackScratchBytes];
  run(scratch);
}

Range bytes_of(const TensorDesc& tensor) {
  return source_range(ops::move_between(tensor, tensor), tensor.dtype.width());
}

void check_operands(const ConstView& a, const ConstView& b, const View& c, const Options& options) {
  if (a.dtype != c.dtype || b.dtype != c.dtype || c.dtype.is_nibble() || c.dtype.width() == 0) {
    fail(ErrorCode::invalid_type, "a contraction needs one type of whole bytes, not ", a.dtype,
         ", ", b.dtype, " and ", c.dtype);
  }
  if (a.device != c.device || b.device != c.device) {
    refuse("a contraction needs one device, not ", a.device, ", ", b.device, " and ", c.device);
  }
  if (!options.arithmetic.is_identity()) refuse("a contraction takes no arithmetic");
}

// An empty sum.
[[gnu::noinline]] void write_zeros(const View& c, const Options& options) {
  Move move = ops::move_between(c, c);
  move.axes.push_back({1, 0, c.dtype.width(), 1});
  execute_move(move, c, c, options);
}

[[gnu::noinline]] void through_copy(FunctionRef<void(const View&)> write, const View& c,
                                    const Options& options) {
  if (!c.device.is_cpu()) refuse("on a GPU, the result must not overlap an operand");
  const ResultMemory memory = allocate_result(c.dense_bytes());
  const View copy(static_cast<void*>(memory.get()), c.shape, c.dtype);
  write(copy);
  permute(copy, c, identity_order(c.rank()), options);
}

}  // namespace
}  // namespace contraction

void contract(const Subscripts& subscripts, const ConstView& a, const ConstView& b,
              const View& result, const Multiplier& multiplier, const Options& options) {
  using namespace contraction;
  check_operands(a, b, result, options);
  check_tensor(b, "an operand");
  if (!multiplier.multiply) refuse("the multiplier has no function");
  if (!ops::check_sides(a, result, subscripts.result_shape(a.shape, b.shape))) return;
  if (element_count(a.shape) == 0 || element_count(b.shape) == 0)
    return write_zeros(result, options);
  if (a.data == nullptr || b.data == nullptr || result.data == nullptr) {
    refuse("the pointer of a tensor is null");
  }
  const Range written = bytes_of(result);
  if (ranges_overlap(a.data, bytes_of(a), result.data, written) ||
      ranges_overlap(b.data, bytes_of(b), result.data, written)) {
    const auto write = [&](const View& copy) {
      contract(subscripts, a, b, copy, multiplier, options);
    };
    return through_copy(write, result, options);
  }

  const auto pointer = [](const void* data) {
    return static_cast<std::byte*>(const_cast<void*>(data));
  };
  const std::array data{pointer(a.data), pointer(b.data), pointer(result.data)};
  Conditions conditions{
      result.dtype, result.device, {}, resolve_threads(options.threads), multiplier};
  for (const int tensor : kTensors) {
    conditions.is_aligned[tensor] =
        reinterpret_cast<std::uintptr_t>(data[tensor]) % alignment_of(result.dtype) == 0;
  }
  const Indices indices = indices_of(subscripts, a, b, result);
  const Schedule schedule = schedule_for(indices, conditions);
  const bool is_large =
      result.device.is_cpu() &&
      outgrows(caches(), a.dense_bytes() + b.dense_bytes() + result.dense_bytes());
  const Options moving{.threads = schedule.workers > 1 ? 1 : conditions.threads,
                       .stream = options.stream};
  run_with_scratch(
      {indices, schedule, multiplier, data, result.dtype, result.device, moving, is_large});
}

}  // namespace reaxis
