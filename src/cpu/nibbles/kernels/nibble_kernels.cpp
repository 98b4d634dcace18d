// Rows are staged at even offsets, so one register kernel serves every alignment. It turns a
// transpose of nibbles into two of bytes, by first exchanging halves between pairs of rows:
//
//   row 0:  a0 a1 | a2 a3        even:  a0 b0 | a2 b2     to destination rows 0, 2, ...
//   row 1:  b0 b1 | b2 b3        odd:   a1 b1 | a3 b3     to destination rows 1, 3, ...
#include "cpu/nibbles/kernels/nibble_kernels.hpp"

#include "cpu/kernels/simd.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {
namespace nibbles {

using Offset = std::int64_t;

// The register kernel's source rows: a lane of each destination row.
constexpr int kBlockRows = 2 * kLaneBytes;
// Far enough ahead to cover the latency of memory, at a few cache lines a row.
constexpr int kPrefetchRows = 8;

REAXIS_INLINE unsigned get(const std::byte* base, Offset at) {
  return static_cast<unsigned>(base[at >> 1]) >> (at & 1) * 4 & 15U;
}

REAXIS_INLINE void put(std::byte* base, Offset at, unsigned value) {
  auto* byte = reinterpret_cast<unsigned char*>(base + (at >> 1));
  const unsigned shift = (at & 1) * 4;
  const unsigned change = (__atomic_load_n(byte, __ATOMIC_RELAXED) ^ value << shift) & 15U << shift;
  __atomic_fetch_xor(byte, static_cast<unsigned char>(change), __ATOMIC_RELAXED);
}

// x86 has no shifts of bytes. The bits that cross over in wider ones are masked off anyway.
using Pairs = Retyped<2, Vector>::Type;
REAXIS_INLINE Vector low_to_high(Vector v) { return (Vector)((Pairs)v << 4) & 0xF0; }
REAXIS_INLINE Vector high_to_low(Vector v) { return (Vector)((Pairs)v >> 4) & 0x0F; }

// Rows are short, and often too short to repay a call of memcpy.
REAXIS_INLINE void copy_bytes(const std::byte* from, std::byte* to, Offset count) {
  if (count >= kVectorBytes) {
    const Offset last = count - kVectorBytes;
    for (Offset i = 0; i < last; i += kVectorBytes) store(to + i, load(from + i));
    store(to + last, load(from + last));
  } else if (count >= 4) {
    for (Offset i = 0; i < count - 4; i += 4) store(to + i, load<std::uint32_t>(from + i));
    store(to + count - 4, load<std::uint32_t>(from + count - 4));
  } else if (count > 0) {
    to[0] = from[0];
    to[count / 2] = from[count / 2];
    to[count - 1] = from[count - 1];
  }
}

// Fills `count` whole bytes with the elements `at`, `at + step`, ...
REAXIS_INLINE void gather_bytes(const std::byte* src, Offset at, Offset step, std::byte* to,
                                Offset count) {
  Offset i = 0;
  if (step == 1) {
    const std::byte* from = src + (at >> 1);
    if ((at & 1) == 0) return copy_bytes(from, to, count);
    for (; i + kVectorBytes <= count; i += kVectorBytes) {
      store(to + i, high_to_low(load(from + i)) | low_to_high(load(from + i + 1)));
    }
  }
  for (; i < count; ++i) {
    const Offset first = at + 2 * i * step;
    to[i] = static_cast<std::byte>(get(src, first) | get(src, first + step) << 4);
  }
}

// Splits `count` destination elements into whole bytes, for `fill(first element, bytes, count)`,
// and single ones, which take `value(element)`.
template <class Value, class Fill>
REAXIS_INLINE void write_row(std::byte* dst, Offset at, Offset step, Offset count, Value value,
                             Fill fill) {
  Offset done = 0;
  if (step == 1 && count > 0) {
    done = at & 1;
    if (done == 1) put(dst, at, value(0));
    const Offset bytes = (count - done) / 2;
    fill(done, dst + ((at + done) >> 1), bytes);
    done += 2 * bytes;
  }
  for (; done < count; ++done) put(dst, at + done * step, value(done));
}

void write_zeros(std::byte* dst, Offset at, Offset step, Offset count) {
  write_row(
      dst, at, step, count, [](Offset) { return 0U; },
      [](Offset, std::byte* to, Offset bytes) { std::memset(to, 0, bytes); });
}

REAXIS_INLINE void write_elements(const std::byte* src, Offset from, Offset src_step,
                                  std::byte* dst, Offset at, Offset dst_step, Offset count) {
  write_row(
      dst, at, dst_step, count, [&](Offset i) { return get(src, from + i * src_step); },
      [&](Offset i, std::byte* to, Offset bytes) {
        gather_bytes(src, from + i * src_step, src_step, to, bytes);
      });
}

void copy_row(const NibbleRow& row, const std::byte* src, std::byte* dst) {
  write_elements(src, row.src_offset, row.src_step, dst, row.dst_offset, row.dst_step, row.valid);
  if (row.valid == row.extent) return;
  write_zeros(dst, row.dst_offset + row.valid * row.dst_step, row.dst_step, row.extent - row.valid);
}

#ifdef __x86_64__
// Whole cache lines go past the cache; the ragged ends do not.
REAXIS_INLINE void stream_bytes(const std::byte* from, std::byte* to, Offset count) {
  const auto head = static_cast<Offset>(-reinterpret_cast<std::uintptr_t>(to) % kLineBytes);
  if (count < head + kLineBytes) return copy_bytes(from, to, count);
  const Offset end = count - (count - head) % kLineBytes;
  copy_bytes(from, to, head);
  for (Offset i = head; i < end; i += kLaneBytes) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + i), (__m128i)load<Lane>(from + i));
  }
  copy_bytes(from + end, to + end, count - end);
}
REAXIS_INLINE void finish_streaming() { _mm_sfence(); }
#else
REAXIS_INLINE void stream_bytes(const std::byte* from, std::byte* to, Offset count) {
  copy_bytes(from, to, count);
}
REAXIS_INLINE void finish_streaming() {}
#endif

// From `kBlockRows` staged rows of one vector each, to a lane of every second destination row.
template <int Odd>
REAXIS_INLINE void transpose_half(const std::byte* from, std::byte* to, Offset pitch) {
  Vector rows[kLaneBytes];
  unroll<kLaneBytes>([&](auto i) REAXIS_INLINED {
    const Vector a = load(from + 2 * i * kNibbleBufferPitch);
    const Vector b = load(from + (2 * i + 1) * kNibbleBufferPitch);
    rows[i] = Odd != 0 ? high_to_low(a) | (b & 0xF0) : (a & 0x0F) | low_to_high(b);
  });
  // Four perfect shuffles transpose 16 x 16 bytes.
  unroll<4>([&](auto) REAXIS_INLINED {
    Vector zipped[kLaneBytes];
    unroll<kLaneBytes / 2>([&](auto i) REAXIS_INLINED {
      zipped[2 * i] = zip<1, 0>(rows[i], rows[i + kLaneBytes / 2]);
      zipped[2 * i + 1] = zip<1, 1>(rows[i], rows[i + kLaneBytes / 2]);
    });
    unroll<kLaneBytes>([&](auto i) REAXIS_INLINED { rows[i] = zipped[i]; });
  });
  unroll<kLaneBytes>([&](auto i) REAXIS_INLINED {
    std::byte* row = to + (2 * i + Odd) * pitch;
    store_lanes(row, row + (kLanes - 1) * 2 * kLaneBytes * pitch, rows[i]);
  });
}

REAXIS_INLINE void prefetch_row(const NibbleTile& tile, int y, const std::byte* src) {
  if (y >= tile.src_row_count || tile.src_rows[y] == kNoSource || tile.src_step != 1) return;
  const std::byte* row = src + (tile.src_rows[y] >> 1);
  const int last = (tile.valid_dst_rows - 1) / 2;
  for (int i = 0; i < last; i += kLineBytes) __builtin_prefetch(row + i, 0, 2);
  __builtin_prefetch(row + last, 0, 2);
}

void stage_strip(const NibbleTile& tile, int first, int count, const std::byte* src,
                 std::byte* strip) {
  const int elements = tile.valid_dst_rows;
  const int bytes = elements / 2;
  for (int y = first; y < first + count; ++y, strip += kNibbleBufferPitch) {
    if (first == 0) prefetch_row(tile, y + kPrefetchRows, src);
    const Offset at = tile.src_rows[y];
    if (at == kNoSource) {
      std::memset(strip, 0, bytes + 1);
      continue;
    }
    gather_bytes(src, at, tile.src_step, strip, bytes);
    if (elements % 2 != 0) {
      strip[bytes] = static_cast<std::byte>(get(src, at + (elements - 1) * tile.src_step));
    }
  }
}

void drain(const NibbleTile& tile, const std::byte* buffer, Offset pitch, std::byte* dst) {
  const Offset length = tile.src_row_count;
  const bool rows_touch = 2 * pitch == length && tile.dst_step == 1;
  for (int x = 0, rows = 0; x < tile.valid_dst_rows; x += rows) {
    const Offset at = tile.dst_rows[x];
    rows = 1;
    while (rows_touch && x + rows < tile.valid_dst_rows &&
           tile.dst_rows[x + rows] == at + rows * length) {
      ++rows;
    }
    if (tile.streaming && tile.dst_step == 1 && ((at | length) & 1) == 0) {
      stream_bytes(buffer + x * pitch, dst + (at >> 1), rows * length / 2);
    } else {
      write_elements(buffer + x * pitch, 0, 1, dst, at, tile.dst_step, rows * length);
    }
  }
  if (tile.streaming) finish_streaming();
}

void transpose_tile(const NibbleTile& tile, const std::byte* src, std::byte* dst,
                    std::byte* scratch) {
  std::byte* strip = scratch;
  std::byte* buffer = scratch + kNibbleStripRows * kNibbleBufferPitch;
  // Short rows are kept back to back, so that neighbours in the destination leave as one run.
  const int blocks = (tile.src_row_count + kBlockRows - 1) / kBlockRows;
  const Offset pitch = blocks * kLaneBytes <= kLineBytes ? blocks * kLaneBytes : kNibbleBufferPitch;
  const int columns = tile.valid_dst_rows / (2 * kVectorBytes);
  const int rows_per_block = columns > 0 ? kBlockRows / columns : kBlockRows;

  for (int first = 0; first < tile.src_row_count && tile.valid_dst_rows > 0;
       first += kNibbleStripRows) {
    const int left = tile.src_row_count - first;
    const int count = left < kNibbleStripRows ? left : kNibbleStripRows;
    stage_strip(tile, first, count, src, strip);
    // The next strip arrives while this one is transposed.
    int next_row = first + count;
    for (int x = 0; x < tile.valid_dst_rows; x += 2 * kVectorBytes) {
      for (int y = 0; y < count; y += kBlockRows) {
        const std::byte* from = strip + y * kNibbleBufferPitch + x / 2;
        std::byte* to = buffer + x * pitch + (first + y) / 2;
        for (int i = 0; i < rows_per_block; ++i) prefetch_row(tile, next_row++, src);
        transpose_half<0>(from, to, pitch);
        transpose_half<1>(from, to, pitch);
      }
    }
  }
  drain(tile, buffer, pitch, dst);
  for (int x = tile.valid_dst_rows; x < tile.dst_row_count; ++x) {
    write_zeros(dst, tile.dst_rows[x], tile.dst_step, tile.src_row_count);
  }
}

}  // namespace nibbles
}  // namespace

const NibbleKernels nibble_kernels{nibbles::transpose_tile, nibbles::copy_row};

}  // namespace reaxis::cpu::REAXIS_ISA
