#include "cpu/kernels/per_isa.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

constexpr int kToSecondLevel = 2;  // the locality argument of __builtin_prefetch
// A panel's source pushes the carries out to the last-level cache between two uses.
constexpr int kCarriesAhead = 8;
constexpr int kVectorsPerLine = kLineBytes / kVectorBytes;

struct Line {
  Vector parts[kVectorsPerLine];
};

REAXIS_INLINE Index offset_in_line(const std::byte* address) {
  return static_cast<Index>(reinterpret_cast<std::uintptr_t>(address) % kLineBytes);
}

REAXIS_INLINE Line load_line(const std::byte* from) {
  Line line;
  unroll<kVectorsPerLine>([&](auto i) __attribute__((always_inline)) {
    line.parts[i] = load(from + i * kVectorBytes);
  });
  return line;
}

REAXIS_INLINE void stream_line(std::byte* to, const Line& line) {
#if defined(__aarch64__)
  for (int i = 0; i < kVectorsPerLine; i += 2) {
    using Pair = std::byte[2 * kVectorBytes];
    asm("stnp %q1, %q2, %0"
        : "=Q"(*reinterpret_cast<Pair*>(to + i * kVectorBytes))
        : "w"(line.parts[i]), "w"(line.parts[i + 1]));
  }
#else
  unroll<kVectorsPerLine>([&](auto i) __attribute__((always_inline)) {
#if defined(__AVX2__)
    _mm256_stream_si256(reinterpret_cast<__m256i*>(to) + i, (__m256i)line.parts[i]);
#elif defined(__x86_64__)
    _mm_stream_si128(reinterpret_cast<__m128i*>(to) + i, (__m128i)line.parts[i]);
#else
    store(to + i * kVectorBytes, line.parts[i]);
#endif
  });
#endif
}

void fence_streaming() {
#ifdef __x86_64__
  _mm_sfence();
#else
  __atomic_thread_fence(__ATOMIC_RELEASE);
#endif
}

// A line of ones and a line of zeros, from which any mask for `splice` can be loaded.
struct alignas(kLineBytes) SpliceMasks {
  std::byte bytes[2 * kLineBytes] = {};
  constexpr SpliceMasks() {
    for (Index i = 0; i < kLineBytes; ++i) bytes[i] = std::byte{0xFF};
  }
};
constexpr SpliceMasks kSpliceMasks;

// The first `count` bytes of `head`, and the rest of `tail`.
REAXIS_INLINE Line splice(const Line& head, const Line& tail, Index count) {
  const Line mask = load_line(kSpliceMasks.bytes + kLineBytes - count);
  Line line;
  unroll<kVectorsPerLine>([&](auto i) __attribute__((always_inline)) {
#ifdef __AVX2__
    line.parts[i] = (Vector)_mm256_blendv_epi8((__m256i)tail.parts[i], (__m256i)head.parts[i],
                                               (__m256i)mask.parts[i]);
#else
    line.parts[i] = (head.parts[i] & mask.parts[i]) | (tail.parts[i] & ~mask.parts[i]);
#endif
  });
  return line;
}

// Calls `visit` with each of `-count` to -1. A jump into straight code costs half of what
// a loop does, and the pump's own instructions are what keeps it from the speed of a copy.
template <class Visit>
REAXIS_INLINE void for_each_line_from_end(Index count, Visit visit) {
  static_assert(kMaxPieceLines == 12);
  // clang-format off
  switch (count) {
    case 12: visit(-12); [[fallthrough]];
    case 11: visit(-11); [[fallthrough]];
    case 10: visit(-10); [[fallthrough]];
    case 9: visit(-9); [[fallthrough]];
    case 8: visit(-8); [[fallthrough]];
    case 7: visit(-7); [[fallthrough]];
    case 6: visit(-6); [[fallthrough]];
    case 5: visit(-5); [[fallthrough]];
    case 4: visit(-4); [[fallthrough]];
    case 3: visit(-3); [[fallthrough]];
    case 2: visit(-2); [[fallthrough]];
    case 1: visit(-1); [[fallthrough]];
    case 0: break;
    default: __builtin_unreachable();
  }
  // clang-format on
}

void flush_carry(const Carry& carry) {
  const Index held = offset_in_line(carry.end);
  std::memcpy(carry.end - held, carry.line, held);
}

// Streams the lines from `to` that end within the piece, and keeps a run's unfinished last line.
REAXIS_INLINE void stream_rest(const Piece& piece, std::byte* start, std::byte* to, Pump& pump) {
  std::byte* const end = start + piece.bytes;
  const Index after = offset_in_line(end);
  std::byte* const last = end - after;
  const std::byte* const from = pump.buffer + piece.buffer + (last - start);
  for_each_line_from_end(
      static_cast<std::size_t>(last - to) / kLineBytes, [&](Index line) __attribute__((
                                                            always_inline)) {
        stream_line(last + line * kLineBytes, load_line(from + line * kLineBytes));
      });
  if (!piece.ends_run) return;
  Carry& carry = *pump.carry++;
  if (after == 0) return;
  __builtin_prefetch(&carry + kCarriesAhead);
  unroll<kVectorsPerLine>([&](auto i) __attribute__((always_inline)) {
    store(carry.line + i * kVectorBytes, load(from + i * kVectorBytes));
  });
  carry.end = end;
}

// The next piece starts a run that the carry does not lead up to, so ordinary stores write the
// parts of lines on either side of the break. Kept apart, so that `advance_pump` calls nothing.
[[gnu::noinline]] void start_afresh(Pump& pump, Index credit) {
  const Piece& piece = *pump.pieces.next++;
  pump.pieces.credit = credit - pump.pieces.cost;
  if (pump.carry->end != nullptr) flush_carry(*pump.carry);
  pump.carry->end = nullptr;
  std::byte* const start = pump.dst + piece.dst;
  const Index head = (kLineBytes - offset_in_line(start)) % kLineBytes;
  std::memcpy(start, pump.buffer + piece.buffer, head);
  stream_rest(piece, start, start + head, pump);
}

// Writes the lines that end within each piece that is due. The bytes before a piece come from the
// piece before it, or from the carry.
REAXIS_INLINE void stream_pieces(Pump& pump, Index work) {
  Job<Piece>& job = pump.pieces;
  Index credit = job.credit + work;
  const Piece* piece = job.next;
  for (; credit >= 0 && piece != job.end; credit -= job.cost, ++piece) {
    std::byte* const start = pump.dst + piece->dst;
    const Index before = offset_in_line(start);
    std::byte* to = start - before;
    if (piece->starts_run) {
      Carry& carry = *pump.carry;
      if (carry.end == start) {
        stream_line(to, splice(load_line(carry.line),
                               load_line(pump.buffer + piece->buffer - before), before));
        carry.end = nullptr;
        to += kLineBytes;
      } else if (before != 0 || carry.end != nullptr) {
        job.next = piece;
        return start_afresh(pump, credit);
      }
    }
    stream_rest(*piece, start, to, pump);
  }
  job.next = piece;
  job.credit = credit;
}

REAXIS_INLINE void prefetch(Job<Lines>& job, Index work, const std::byte* base) {
  Index credit = job.credit + work;
  const Lines* lines = job.next;
  for (; credit >= 0 && lines != job.end; credit -= job.cost, ++lines) {
    const std::byte* const end = base + lines->end;
    for_each_line_from_end(
        lines->count, [end](Index line) __attribute__((always_inline)) {
          __builtin_prefetch(end + line * kLineBytes, 0, kToSecondLevel);
        });
  }
  job.next = lines;
  job.credit = credit;
}

}  // namespace

void advance_pump(Pump& pump, Index work) {
  prefetch(pump.reads, work, pump.read_base);
  if (pump.pieces.next == nullptr) return prefetch(pump.writes, work, pump.write_base);
  stream_pieces(pump, work);
}

void finish_pump(Pump& pump) {
  constexpr Index kAllWork = Index{1} << 40;
  do {
    advance_pump(pump, kAllWork);
  } while (pump.pieces.next != pump.pieces.end);
}

void finish_streaming(const Carry* carries, Index count) {
  for (Index slot = 0; slot < count; ++slot) {
    if (carries[slot].end != nullptr) flush_carry(carries[slot]);
  }
  fence_streaming();
}

void stream_copy(std::byte* to, const std::byte* from, Index bytes) {
  Index at = lesser((kLineBytes - offset_in_line(to)) % kLineBytes, bytes);
  std::memcpy(to, from, at);
  for (; at + kLineBytes <= bytes; at += kLineBytes) stream_line(to + at, load_line(from + at));
  std::memcpy(to + at, from + at, bytes - at);
  fence_streaming();
}

}  // namespace reaxis::cpu::REAXIS_ISA
