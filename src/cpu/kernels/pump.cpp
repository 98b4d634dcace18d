#include "cpu/kernels/lines.hpp"

namespace reaxis::cpu::REAXIS_ISA {
namespace {

void fence_streaming() {
#ifdef __x86_64__
  _mm_sfence();
#else
  __atomic_thread_fence(__ATOMIC_RELEASE);
#endif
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

// Streams the lines from `to` that end within the piece, and keeps a run's unfinished last line.
REAXIS_INLINE void stream_rest(const Piece& piece, std::byte* start, std::byte* to, Pump& pump) {
  std::byte* const end = start + piece.bytes;
  const Index after = offset_in_line(end);
  std::byte* const last = end - after;
  const std::byte* const from = pump.buffer + piece.buffer + (last - start);
  for_each_line_from_end(
      static_cast<std::size_t>(last - to) / kLineBytes, [&](Index line) REAXIS_INLINED {
        stream_line(last + line * kLineBytes, load_line(from + line * kLineBytes));
      });
  if (!piece.ends_run) return;
  Carry& carry = *pump.carry++;
  if (after == 0) return;
  hold(carry, load_line(from), end);
}

// The next piece starts a run that the carry does not lead up to. Kept apart, so that
// `advance_pump` calls nothing.
[[gnu::noinline]] void start_afresh(Pump& pump, Index credit) {
  const Piece& piece = *pump.pieces.next++;
  pump.pieces.credit = credit - pump.pieces.cost;
  std::byte* const start = pump.dst + piece.dst;
  const Index before = offset_in_line(start);
  write_break(*pump.carry, start, pump.buffer + piece.buffer - before);
  stream_rest(piece, start, start + (kLineBytes - before) % kLineBytes, pump);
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
        lines->count, [end](Index line) REAXIS_INLINED { prefetch_line(end + line * kLineBytes); });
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
