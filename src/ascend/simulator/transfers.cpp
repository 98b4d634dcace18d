// MTE2 and MTE3: copies between global memory and the unified buffer.
#include "ascend/simulator/machine.hpp"
#include "core/integer.hpp"
#include "core/rounding.hpp"

namespace reaxis::ascend::simulator {
namespace {

// The largest value of a field of so many bits.
constexpr Index field_limit(int bits) { return (Index{1} << bits) - 1; }

using Loops = std::array<Loop, 2>;

// One side of a copy: the bytes from each burst's start to the next, and those of the two loops.
struct Side {
  Index pitch;
  Index Loop::*stride;

  [[nodiscard]] Index offset(const Loops& loops, Index outer, Index inner, Index burst) const {
    return outer * (loops[1].*stride) + inner * (loops[0].*stride) + burst * pitch;
  }
  [[nodiscard]] Index last_offset(const Loops& loops, Index bursts) const {
    return offset(loops, loops[1].size - 1, loops[0].size - 1, bursts - 1);
  }
};

// A DataCopyPad, whose bursts take `slot` bytes each in the buffer.
class BurstCopy {
 public:
  BurstCopy(Machine& machine, Pipe pipe, Bursts bursts, Index slot)
      : machine_(machine), pipe_(pipe), bursts_(bursts), slot_(slot) {
    if (const auto& mode = machine.settings.loops[pipe]) loops_ = mode->value;
  }

  // Calls `move(buffer address, global address)` for each burst, if all is right.
  template <class Move>
  void run(Local local, Global global, Index width, const Move& move) const {
    const bool loads = pipe_ == Pipe::MTE2;
    const Index global_gap = loads ? bursts_.src_gap : bursts_.dst_gap;
    const Index local_gap = loads ? bursts_.dst_gap : bursts_.src_gap;
    if (!has_valid_parameters(width, global_gap, local_gap)) return;
    if (bursts_.count * bursts_.length == 0 || loops_[0].size * loops_[1].size == 0) return;

    const Side inside{slot_ + local_gap * kBlockBytes,
                      loads ? &Loop::dst_stride : &Loop::src_stride};
    const Side outside{bursts_.length + global_gap, loads ? &Loop::src_stride : &Loop::dst_stride};
    if (!machine_.buffer.admits(local, inside.last_offset(loops_, bursts_.count) + slot_,
                                loads ? "destination" : "source") ||
        !machine_.global.admits(global, outside.last_offset(loops_, bursts_.count) + bursts_.length,
                                !loads)) {
      return;
    }
    machine_.pipes.issue(pipe_, local.end, !loads && machine_.settings.atomic_add);
    for (Index outer = 0; outer < loops_[1].size; ++outer) {
      for (Index inner = 0; inner < loops_[0].size; ++inner) {
        for (Index burst = 0; burst < bursts_.count; ++burst) {
          move(local.address + inside.offset(loops_, outer, inner, burst),
               global.address + outside.offset(loops_, outer, inner, burst));
          machine_.global.count_run(bursts_.length);
        }
      }
    }
  }

 private:
  [[nodiscard]] bool has_valid_parameters(Index width, Index global_gap, Index local_gap) const {
    Report& report = machine_.report;
    const bool is_950 = machine_.is_950();
    return report.require_within("blockCount", bursts_.count, kMostBursts) &&
           report.require_within("blockLen", bursts_.length, field_limit(21)) &&
           report.require_within("a stride in global memory of", global_gap,
                                 field_limit(is_950 ? 40 : 32)) &&
           report.require_within("a stride in the buffer of", local_gap,
                                 field_limit(is_950 ? 16 : 32)) &&
           report.require(bursts_.reserved == 0, kBadParameter, "has an rsv that is not 0") &&
           report.require(bursts_.length % width == 0, kBadParameter, "has blockLen ",
                          bursts_.length, ", which is no multiple of an element's ", width,
                          " bytes");
  }

  Machine& machine_;
  Pipe pipe_;
  Bursts bursts_;
  Index slot_;
  Loops loops_{};
};

void fill(Cells cells, Index bytes, const void* element, Index width) {
  for (Index i = 0; i < bytes; i += width) (cells + i).assign(element, width);
}

// Integers wrap. The sum of two 16-bit floats, rounded through float32, is the nearest.
template <class Word>
void add_words(std::byte* sums, const std::byte* terms, Index bytes, DTypeKind kind) {
  for (Index i = 0; i < bytes; i += sizeof(Word)) {
    Word sum;
    Word term;
    std::memcpy(&sum, sums + i, sizeof sum);
    std::memcpy(&term, terms + i, sizeof term);
    sum = kind == DTypeKind::signed_int
              ? static_cast<Word>(sum + term)
              : narrow<Word>(widen<float>(sum, kind) + widen<float>(term, kind), kind);
    std::memcpy(sums + i, &sum, sizeof sum);
  }
}

// An NDDMA copy. Its strides count elements.
class BoxCopy {
 public:
  using Box = std::array<Loop, kHighestDmaRank>;

  BoxCopy(Machine& machine, const Box& loops, Index width, const void* padding)
      : machine_(machine), loops_(loops), width_(width), padding_(padding) {}

  void run(Local dst, Global src) const {
    // Within 63 bits, since so are five times 2^20 strides of under 2^40; but not in bytes.
    Index src_elements = 1;
    Index dst_elements = 1;
    for (const Loop& loop : loops_) {
      Report& report = machine_.report;
      if (!report.require_within("loopSize", loop.size, field_limit(20)) ||
          !report.require_within("loopSrcStride", loop.src_stride, field_limit(40)) ||
          !report.require_within("loopDstStride", loop.dst_stride, field_limit(20)) ||
          loop.size == 0) {
        return;
      }
      src_elements += (loop.size - 1) * loop.src_stride;
      dst_elements += (loop.left + loop.size + loop.right - 1) * loop.dst_stride;
    }
    if (!machine_.buffer.admits(dst, dst_elements * width_, "destination") ||
        !machine_.global.admits(src, std::min(src_elements, field_limit(56)) * width_, false)) {
      return;
    }
    machine_.pipes.issue(Pipe::MTE2, dst.end);
    copy(kHighestDmaRank - 1, dst.address, src.address, false);
    count_runs();
  }

 private:
  void copy(int level, Index dst, std::uintptr_t src, bool pads) const {
    const Loop& loop = loops_[level];
    for (Index i = -loop.left; i < loop.size + loop.right; ++i) {
      const Index to = dst + (i + loop.left) * loop.dst_stride * width_;
      const std::uintptr_t from = src + i * loop.src_stride * width_;
      const bool outside = pads || i < 0 || i >= loop.size;
      if (level > 0) {
        copy(level - 1, to, from, outside);
      } else {
        const void* element = outside ? padding_ : machine_.global.read(from, width_);
        machine_.buffer.write(to, width_).assign(element, width_);
      }
    }
  }

  // The source's runs, in whichever order the loops visit them.
  void count_runs() const {
    Box by_stride = loops_;
    std::sort(by_stride.begin(), by_stride.end(),
              [](const Loop& a, const Loop& b) { return a.src_stride < b.src_stride; });
    Index length = 1;
    Index runs = 1;
    for (const Loop& loop : by_stride) (loop.src_stride == length ? length : runs) *= loop.size;
    machine_.global.count_run(length * width_, runs);
  }

  Machine& machine_;
  const Box& loops_;
  Index width_;
  const void* padding_;
};

}  // namespace

void load(Call call, Local dst, Global src, Index width, Bursts bursts, Padding padding) {
  Machine& machine = enter(call);
  const Index left = padding.left * width;
  const Index right = padding.right * width;
  if (!machine.report.require_within("a padding in bytes of", std::max(left, right), kBlockBytes)) {
    return;
  }
  const Index slot = round_up(left + bursts.length + right, kBlockBytes);
  const bool fills = padding.value != nullptr && left + right > 0;
  BurstCopy(machine, Pipe::MTE2, bursts, slot)
      .run(dst, src, width, [&](Index to, std::uintptr_t from) {
        const Cells cells = machine.buffer.write(to, slot);
        fills ? fill(cells, slot, padding.value, width) : cells.forget(slot);
        (cells + left).assign(machine.global.read(from, bursts.length), bursts.length);
      });
}

void store(Call call, Global dst, Local src, Index width, Bursts bursts) {
  Machine& machine = enter(call);
  const auto& atomic = machine.settings.atomic_add;
  const Index length = bursts.length;
  if (atomic) width = std::max(width, atomic->value.width());
  const auto move = [&](Index from, std::uintptr_t to) {
    const Cells cells = machine.buffer.read(from, length);
    machine.report.require(cells.are_defined(length), kUndefinedBytes,
                           "stores bytes that nothing has defined");
    std::byte* target = machine.global.write(to, length);
    if (!atomic) {
      std::memcpy(target, cells.bytes, length);
      return;
    }
    const auto add = atomic->value.bits == 8    ? add_words<std::uint8_t>
                     : atomic->value.bits == 16 ? add_words<std::uint16_t>
                                                : add_words<std::uint32_t>;
    add(target, cells.bytes, length, atomic->value.kind);
  };
  BurstCopy(machine, Pipe::MTE3, bursts, round_up(length, kBlockBytes)).run(src, dst, width, move);
}

void set_loops(Call call, Pipe pipe, std::optional<Loops> loops) {
  Machine& machine = enter(call);
  if (!machine.require_950()) return;
  machine.settings.loops[pipe].reset();
  if (!loops) return;
  Report& report = machine.report;
  for (const Loop& loop : *loops) {
    const Index inside = pipe == Pipe::MTE2 ? loop.dst_stride : loop.src_stride;
    const Index outside = pipe == Pipe::MTE2 ? loop.src_stride : loop.dst_stride;
    if (!report.require_within("a loop size of", loop.size, field_limit(21)) ||
        !report.require_within("a stride in global memory of", outside, field_limit(40)) ||
        !report.require_within("a stride in the buffer of", inside, field_limit(21)) ||
        !report.require(inside % kBlockBytes == 0, kMisaligned, "has a stride in the buffer of ",
                        inside, " bytes, which is no multiple of ", kBlockBytes)) {
      return;
    }
  }
  machine.settings.loops[pipe] = {*loops, call};
}

void set_atomic_add(Call call, std::optional<DType> dtype) {
  constexpr std::array kAdded{kInt8, kInt16, kInt32, kFloat16, kBFloat16, kFloat32};
  Machine& machine = enter(call);
  machine.settings.atomic_add.reset();
  if (dtype && machine.require_type(std::count(kAdded.begin(), kAdded.end(), *dtype) > 0, *dtype)) {
    machine.settings.atomic_add = {*dtype, call};
  }
}

void refresh_box_cache(Call call) {
  Machine& machine = enter(call);
  machine.settings.box_cache_is_fresh = machine.require_950();
}

void load_box(Call call, Local dst, Global src, Index width, const BoxCopy::Box& loops,
              const void* padding) {
  Machine& machine = enter(call);
  if (!machine.require_950()) return;
  machine.report.require(machine.settings.box_cache_is_fresh, kUnordered,
                         "may read an earlier kernel's cache: NdDmaDci is missing");
  BoxCopy(machine, loops, width, padding).run(dst, src);
}

}  // namespace reaxis::ascend::simulator
