// What pipes V and S do within the unified buffer.
#include "ascend/simulator/machine.hpp"
#include "core/number_kinds.hpp"

namespace reaxis::ascend::simulator {
namespace {

// One repeat of TransDataTo5HD, on 16 blocks that lie one after the other.
template <int kWidth>
void transpose_square(Cells dst, Cells src, const SquareRepeats& repeats) {
  constexpr int kColumns = kWidth == 4 ? 8 : kSquareSide;
  constexpr int kPitch = kWidth == 4 ? 2 * kBlockBytes : kBlockBytes;
  if constexpr (kWidth == 1) {
    dst = dst + (repeats.dst_high_half ? kSquareSide : 0);
    src = src + (repeats.src_high_half ? kSquareSide : 0);
  }
  for (int row = 0; row < kSquareSide; ++row) {
    for (int column = 0; column < kColumns; ++column) {
      (dst + (column * kPitch + row * kWidth))
          .assign(src + (row * kBlockBytes + column * kWidth), kWidth);
    }
  }
}

struct Square {
  std::array<std::byte, kSquareSide * kBlockBytes> bytes;
  std::array<bool, kSquareSide * kBlockBytes> defined;

  Cells row(int number) { return Cells{bytes.data(), defined.data()} + number * kBlockBytes; }
};

bool overlap(Index a, Index a_bytes, Index b, Index b_bytes) {
  return a < b + b_bytes && b < a + a_bytes;
}

// Why the chip's Transpose would not do this scene; empty if it would.
std::string objection_to(TransposeType type, const ConfusionTransposeTiling& tiling, Index width) {
  using enum TransposeType;
  if (type != tiling.transposeType) return concat("the tiling is for ", tiling.transposeType);
  if (width != tiling.typeSize)
    return concat("the tiling is for ", tiling.typeSize, "-byte elements");
  if (tiling.options.dense) return "its results are padded, never dense";
  if (type != TRANSPOSE_ND2ND_ONLY && type != TRANSPOSE_ND2NZ_WITH_INTLV) return {};
  const Dims unit = type == TRANSPOSE_ND2ND_ONLY                     ? Dims{16, 16}
                    : tiling.options.variant == SceneVariant::kernel ? Dims{2, 16}
                                                                     : Dims{16, 2};
  if (tiling.srcShape[0] % unit[0] == 0 && tiling.srcShape[1] % unit[1] == 0) return {};
  return concat("it skips what is left of shape ", tiling.srcShape, " after blocks of ", unit);
}

bool scene_takes(TransposeType type, DType dtype) {
  using enum TransposeType;
  if (type == TRANSPOSE_ND2NZ_WITH_INTLV) return dtype == kInt8 || dtype == kUInt8;
  const bool is_common = dtype == kFloat16 || dtype == kFloat32 ||
                         (is_integer(dtype) && (dtype.bits == 16 || dtype.bits == 32));
  return is_common ||
         (type > TRANSPOSE_ND2ND_ONLY && (dtype == kBFloat16 || dtype == kInt8 || dtype == kUInt8));
}

}  // namespace

void copy_blocks(Call call, Local dst, Local src, Bursts bursts) {
  Machine& machine = enter(call);
  const Index length = bursts.length * kBlockBytes;
  const Index src_pitch = length + bursts.src_gap * kBlockBytes;
  const Index dst_pitch = length + bursts.dst_gap * kBlockBytes;
  if (!machine.report.require_within("blockCount", bursts.count, kMostBursts) ||
      bursts.count * length == 0 ||
      !machine.buffer.admits(src, (bursts.count - 1) * src_pitch + length, "source") ||
      !machine.buffer.admits(dst, (bursts.count - 1) * dst_pitch + length, "destination")) {
    return;
  }
  machine.pipes.issue(Pipe::V);
  for (Index burst = 0; burst < bursts.count; ++burst) {
    const Cells from = machine.buffer.read(src.address + burst * src_pitch, length);
    machine.buffer.write(dst.address + burst * dst_pitch, length).assign(from, length);
  }
}

void transpose_squares(Call call, const SquareRows& dst, const SquareRows& src, DType dtype,
                       SquareRepeats repeats) {
  Machine& machine = enter(call);
  const Index width = dtype.width();
  const bool is_taken =
      (width == 1 || width == 2 || width == 4) && (dtype != kBFloat16 || machine.is_950());
  if (!machine.require_type(is_taken, dtype) || repeats.count == 0) return;
  // A single repeat has its strides added once.
  const Index first = repeats.count == 1 ? 1 : 0;
  const Index last = first + repeats.count - 1;
  for (int row = 0; row < kSquareSide; ++row) {
    if (!machine.buffer.admits(src[row], (last * repeats.src_stride + 1) * kBlockBytes, "source") ||
        !machine.buffer.admits(dst[row], (last * repeats.dst_stride + 1) * kBlockBytes,
                               "destination")) {
      return;
    }
  }
  machine.pipes.issue(Pipe::V);
  const auto transpose = width == 1   ? transpose_square<1>
                         : width == 2 ? transpose_square<2>
                                      : transpose_square<4>;
  Square from;
  Square to;
  std::array<Cells, kSquareSide> targets;
  for (Index repeat = first; repeat <= last; ++repeat) {
    for (int row = 0; row < kSquareSide; ++row) {
      const Index source = src[row].address + repeat * repeats.src_stride * kBlockBytes;
      const Index target = dst[row].address + repeat * repeats.dst_stride * kBlockBytes;
      from.row(row).assign(machine.buffer.read(source, kBlockBytes), kBlockBytes);
      targets[row] = machine.buffer.write(target, kBlockBytes);
      // Bytes fill only half of each block.
      to.row(row).assign(targets[row], kBlockBytes);
    }
    transpose(to.row(0), from.row(0), repeats);
    for (int row = 0; row < kSquareSide; ++row) targets[row].assign(to.row(row), kBlockBytes);
  }
}

void gather(Call call, Local dst, Local src, Local offsets, Index width, Index base, Index count) {
  constexpr Index kOffsetBytes = sizeof(std::uint32_t);
  // The 950 turns the offsets of narrow elements into 16-bit indices.
  constexpr Index kIndices = Index{1} << 16;
  Machine& machine = enter(call);
  Report& report = machine.report;
  UnifiedBuffer& buffer = machine.buffer;
  const bool is_taken =
      width == 2 || width == 4 || (machine.is_950() && (width == 1 || width == 8));
  if (!machine.require_type(is_taken, DType::opaque(width)) || count == 0 ||
      !buffer.admits(dst, count * width, "destination") || !buffer.admits(src, width, "source") ||
      !buffer.admits(offsets, count * kOffsetBytes, "table of offsets")) {
    return;
  }
  machine.pipes.issue(Pipe::V);
  const Cells table = buffer.read(offsets.address, count * kOffsetBytes);
  if (!report.require(table.are_defined(count * kOffsetBytes), kUndefinedBytes,
                      "is given offsets that nothing has defined")) {
    return;
  }
  const Index most_offset = machine.is_950() && width <= 2 ? kIndices * width - 1 : UINT32_MAX;
  const Cells to = buffer.write(dst.address, count * width);
  for (Index i = 0; i < count; ++i) {
    std::uint32_t offset;
    std::memcpy(&offset, table.bytes + i * kOffsetBytes, sizeof offset);
    const Local element{src.address + base + offset, src.end};
    if (!report.require_within("an offset of", offset, most_offset) ||
        !buffer.admits(src, base + offset + width, "source") ||
        !buffer.admits(element, width, "source element", width) ||
        !report.require(!overlap(element.address, width, dst.address, count * width), kBadParameter,
                        "reads from its own destination")) {
      return;
    }
    (to + i * width).assign(buffer.read(element.address, width), width);
  }
}

void get_value(Call call, Local src, void* value, Index width) {
  Machine& machine = enter(call);
  if (!machine.buffer.admits(src, width, "tensor", width)) return;
  machine.pipes.issue(Pipe::S);
  const Cells cells = machine.buffer.read(src.address, width);
  machine.report.require(cells.are_defined(width), kUndefinedBytes,
                         "reads bytes that nothing has defined");
  std::memcpy(value, cells.bytes, width);
}

void set_value(Call call, Local dst, const void* value, Index width) {
  Machine& machine = enter(call);
  if (!machine.buffer.admits(dst, width, "tensor", width)) return;
  machine.pipes.issue(Pipe::S);
  machine.buffer.write(dst.address, width).assign(value, width);
}

void run_scene(Call call, Local dst, Local src, std::optional<Local> tmp, DType dtype,
               TransposeType type, const ConfusionTransposeTiling& tiling,
               const std::function<void(Local)>& kernel) {
  Machine& machine = enter(call);
  Report& report = machine.report;
  std::optional<Scene> scene;
  try {
    scene.emplace(tiling.transposeType, tiling.srcShape, tiling.options);
  } catch (const Error& error) {
    return report.add(kBadParameter, "has no valid tiling: ", error.what());
  }
  const Index width = dtype.width();
  const std::string objection = objection_to(type, tiling, width);
  if (!report.require(objection.empty(), kBadParameter, "cannot do ", type, ": ", objection) ||
      !machine.require_type(scene_takes(type, dtype), dtype) ||
      (type > TransposeType::TRANSPOSE_ND2ND_ONLY && !machine.require_950())) {
    return;
  }
  const Index src_bytes = TensorDesc(scene->source_shape(), dtype).dense_bytes();
  const Index dst_bytes = TensorDesc(scene->result_shape(), dtype).dense_bytes();
  const Local space = tmp.value_or(machine.queues.rest());
  const Index space_bytes = std::max(space.end - space.address, Index{0});
  if (dst_bytes == 0 || !machine.buffer.admits(src, src_bytes, "source") ||
      !machine.buffer.admits(dst, dst_bytes, "destination") ||
      !machine.buffer.admits(space, tmp_size(type, tiling.srcShape, dtype).min_bytes,
                             "temporary space") ||
      !report.require(!overlap(dst.address, dst_bytes, src.address, src_bytes) &&
                          !overlap(space.address, space_bytes, src.address, src_bytes) &&
                          !overlap(space.address, space_bytes, dst.address, dst_bytes),
                      kBadParameter, "has operands that overlap")) {
    return;
  }
  // A chip works on pipe V alone, so the scalar pipe's work in `kernel` must cover for no wait.
  machine.pipes.issue(Pipe::V);
  (void)machine.buffer.read(src.address, src_bytes);
  (void)machine.buffer.write(dst.address, dst_bytes);
  machine.settings.in_scene = true;
  kernel(space);
  machine.settings.in_scene = false;
  machine.pipes.issue(Pipe::V);
  (void)machine.buffer.read(src.address, src_bytes);
  (void)machine.buffer.write(dst.address, dst_bytes);
}

}  // namespace reaxis::ascend::simulator
