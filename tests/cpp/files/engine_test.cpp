#include <unistd.h>

#include <array>

#include "files/io.hpp"
#include "files/schedule.hpp"
#include "reaxis/compose.hpp"
#include "reaxis/files.hpp"
#include "reaxis/permute.hpp"
#include "support/random_problems.hpp"

namespace reaxis::test {
namespace {

using files::TemporaryFile;

constexpr Index kKiB = 1024;
constexpr Index kMiB = kKiB * kKiB;
constexpr Index kMargin = 37;

Index size_of(const TemporaryFile& file) { return lseek(file.file().descriptor, 0, SEEK_END); }

void fill(const TemporaryFile& file, const Bytes& bytes) {
  files::write_at(file.file(), {0, std::ssize(bytes)}, bytes.data());
}

Bytes content(const TemporaryFile& file) {
  Bytes bytes(size_of(file));
  files::read_at(file.file(), {0, std::ssize(bytes)}, bytes.data());
  return bytes;
}

Problem permutation(const Dims& shape, const Dims& axes, DType dtype) {
  return lower_permute({shape, dtype}, {permuted_shape(shape, axes), dtype}, axes);
}

// Runs between filled files, and compares every byte of the destination with the reference's.
FileStats expect_exact(const Problem& problem, FileOptions options) {
  const Range read = source_bytes(problem);
  const Range written = destination_bytes(problem);
  const FileJob job{problem, kMargin - read.begin + std::max<Index>(read.begin, 0),
                    kMargin - written.begin + std::max<Index>(written.begin, 0)};
  const Bytes source = random_bytes(job.src_offset + read.end, 1);
  Bytes expected = random_bytes(job.dst_offset + written.end + kMargin, 2);
  const TemporaryFile src("", 0);
  const TemporaryFile dst("", 0);
  fill(src, source);
  fill(dst, expected);
  run_reference(problem, source.data() + job.src_offset, expected.data() + job.dst_offset);

  options.write_behind = false;
  FileStats stats = execute({&job, 1}, src.file(), dst.file(), options);
  EXPECT_TRUE(content(dst) == expected) << to_string(problem.moves.front());
  EXPECT_LE(stats.buffer_bytes, options.memory);
  return stats;
}

FileStats planned(const Problem& problem, Index capacity) {
  const FileJob job{problem};
  return files::make_schedule({&job, 1}, capacity, FileOptions{}.min_run_bytes, [] {})
      .totals.traffic;
}

TEST(FileEngine, RandomProblemsAreExact) {
  RandomProblems random(6);
  int two_passes = 0;
  for (int round = 0; round < 400 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    const FileOptions options{.memory = random.pick({16, 16, 24, 64}) * kKiB,
                              .min_run_bytes = random.pick({0, 8 * kKiB, 8 * kKiB}),
                              .ping_pong = !random.one_in(4)};
    two_passes += expect_exact(random.any(200 * kKiB), options).passes - 1;
  }
  EXPECT_GT(two_passes, 5);
}

TEST(FileEngine, NibblesAreExactAtOddStridesAndOffsets) {
  RandomProblems random(4);
  for (int round = 0; round < 80 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    // A problem of bytes is one of nibbles too, since strides count elements' widths.
    Problem problem = random.any(100 * kKiB);
    while (problem.src_dtype.width() != 1) problem = random.any(100 * kKiB);
    problem.src_dtype = problem.dst_dtype = kNibble;
    expect_exact(problem, {.memory = kMinFileMemory});
  }
  expect_exact(permutation({701, 903}, {1, 0}, kNibble), {.memory = kMinFileMemory});
}

TEST(FileEngine, JobsThatInterleavePassOverTheirFileOnce) {
  constexpr Index kRows = 3000;
  constexpr Index kPart = 100;
  const Bytes whole = random_bytes(kRows * 2 * kPart, 3);
  const TemporaryFile joined("", 0);
  const TemporaryFile again("", 0);
  const std::array<TemporaryFile, 2> parts{TemporaryFile("", 0), TemporaryFile("", 0)};
  const std::array part_files{parts[0].file(), parts[1].file()};
  fill(joined, whole);
  const Problem take{
      {Move{0, 0, {Axis(kRows, 2 * kPart, kPart), Axis(kPart, 1, 1)}}}, kUInt8, kUInt8};
  const std::array split{FileJob{take, 0, 0, 0, 0}, FileJob{take, kPart, 0, 0, 1, true}};
  const std::array join{FileJob{invert(take)}, FileJob{invert(take), 0, kPart, 1, 0, true}};

  const FileOptions options{.memory = 256 * kKiB};
  for (const FileStats& stats : {execute(split, std::span(&joined.file(), 1), part_files, options),
                                 execute(join, part_files, std::span(&again.file(), 1), options)}) {
    EXPECT_EQ(stats.bytes_read, std::ssize(whole));
    EXPECT_EQ(stats.bytes_written, std::ssize(whole));
  }
  EXPECT_EQ(content(parts[1])[kPart], whole[3 * kPart]);
  EXPECT_TRUE(content(again) == whole);
  EXPECT_TRUE(refuses([&] { execute(split, joined.file(), again.file()); }, "destination 1"));
}

TEST(FileEngine, MemoryStandsInForEitherFile) {
  const Problem turn = permutation({300, 500}, {1, 0}, kUInt8);
  Bytes source = random_bytes(150'000, 5);
  Bytes back(source.size());
  const TemporaryFile file("", 0);
  const FileOptions options{.memory = kMinFileMemory};
  EXPECT_EQ(execute(turn, OpenFile{.memory = source}, file.file(), options).bytes_read, 0);
  EXPECT_EQ(content(file)[1], source[500]);
  execute(invert(turn), file.file(), OpenFile{.memory = back}, options);
  EXPECT_TRUE(back == source);
  const OpenFile too_short{.memory = std::span(back).first(100)};
  EXPECT_TRUE(refuses([&] { execute(turn, file.file(), too_short); }, "has 100 bytes"));
  EXPECT_TRUE(refuses([&] { execute(turn, too_short, file.file()); }, "has 100 bytes"));
}

TEST(SlabShape, IsWholeGrainsWithinTheLimit) {
  const Move turn = permutation({1000, 1, 700}, {2, 1, 0}, kUInt8).moves.front();
  RandomProblems random(18);
  for (int round = 0; round < 200; ++round) {
    Dims grain;
    for (const Axis& axis : turn.axes) grain.push_back(random.between(1, axis.extent / 8 + 1));
    const Dims slab = slab_shape(turn, grain, 50'000);
    EXPECT_LE(element_count(slab), 50'000);
    EXPECT_GE(element_count(slab), 20'000);
    for (int i = 0; i < slab.size(); ++i) {
      EXPECT_TRUE(slab[i] % grain[i] == 0 || slab[i] == turn.axes[i].extent);
    }
  }
}

TEST(FileEngine, TwoPassesKeepPaddingAndRaggedEdges) {
  Problem problem = permutation({1009, 1013}, {1, 0}, kUInt8);
  problem.moves[0].axes[0].padding = 5;
  problem.moves[0].axes[1].padding = 300;
  EXPECT_EQ(expect_exact(problem, {.memory = 128 * kKiB}).passes, 2);
}

TEST(FileEngine, WritesInTheBackgroundWithEitherNumberOfSlots) {
  for (const bool ping_pong : {true, false}) {
    const FileStats stats = expect_exact(permutation({5, 300, 401}, {0, 2, 1}, kFloat32),
                                         {.memory = 2 * kMiB, .ping_pong = ping_pong});
    EXPECT_EQ(stats.bytes_read, 5 * 300 * 401 * 4);
    EXPECT_EQ(stats.bytes_written, stats.bytes_read);
  }
}

TEST(FileEngine, FlushesBehindTheWriter) {
  const Bytes source = random_bytes(13 * kMiB, 3);
  const TemporaryFile src("", 0);
  const TemporaryFile dst("", 0);
  fill(src, source);
  execute(permutation({13 * kMiB}, {0}, kUInt8), src.file(), dst.file(), {.memory = 4 * kMiB});
  EXPECT_TRUE(content(dst) == source);
}

TEST(FileEngine, AnElementMayBeLargerThanTheMemory) {
  expect_exact(permutation({2, 3}, {1, 0}, DType::opaque(50'001)), {.memory = kMinFileMemory});
}

// The last block of each row is a move of its own, and must not become a write of its own.
TEST(FileEngine, MovesThatInterleaveShareTheirRuns) {
  constexpr Index kRows = 40'000;
  const Problem unblock{{{0, 0, {{3, kRows * 16, 16}, {kRows, 16, 50}, {16, 1, 1}}},
                         {3 * kRows * 16, 48, {{kRows, 16, 50}, {2, 1, 1}}}},
                        kUInt8,
                        kUInt8};
  const FileStats stats = expect_exact(unblock, {.memory = kMiB});
  EXPECT_EQ(stats.passes, 1);
  EXPECT_EQ(stats.bytes_written, kRows * 50);
  EXPECT_LE(stats.bytes_read, kRows * 64);
  EXPECT_LT(stats.writes, 20);
}

TEST(FileSchedule, TakesOnePassWhereItsRunsAreLong) {
  const FileStats stats = planned(permutation({32768, 32768}, {1, 0}, kFloat32), 75 * kMiB);
  EXPECT_EQ(stats.passes, 1);
  EXPECT_EQ(stats.bytes_read, 4096 * kMiB);
  EXPECT_EQ(stats.bytes_written, 4096 * kMiB);
  EXPECT_GE(stats.bytes_read / stats.reads, 16 * kKiB);
  EXPECT_GE(stats.bytes_written / stats.writes, 16 * kKiB);
}

TEST(FileSchedule, TakesTwoPassesRatherThanTinyRuns) {
  const FileStats stats =
      planned(permutation({256, 256, 256, 256}, {2, 3, 0, 1}, kUInt16), 9 * kMiB);
  EXPECT_EQ(stats.passes, 2);
  EXPECT_EQ(stats.bytes_read, 2 * 8192 * kMiB);
  EXPECT_EQ(stats.bytes_written, 2 * 8192 * kMiB);
  EXPECT_GE(stats.bytes_read / stats.reads, 16 * kKiB);
  EXPECT_GE(stats.bytes_written / stats.writes, 16 * kKiB);
}

TEST(FileEngine, OffsetsPastFourGibibytes) {
  const Index far = 5000 * kMiB + 1;
  const TemporaryFile file("", 0);
  const std::array<std::uint8_t, 6> matrix{0, 1, 2, 3, 4, 5};
  files::write_at(file.file(), {far, far + 6}, reinterpret_cast<const std::byte*>(matrix.data()));
  const FileJob job{permutation({2, 3}, {1, 0}, kUInt8), far, far + 6};
  execute({&job, 1}, file.file(), file.file());
  std::array<std::uint8_t, 6> result{};
  files::read_at(file.file(), {far + 6, far + 12}, reinterpret_cast<std::byte*>(result.data()));
  EXPECT_EQ(result, (std::array<std::uint8_t, 6>{0, 3, 1, 4, 2, 5}));
}

TEST(FileEngine, ProgressEndsAtTheTotalAndCanCancel) {
  const Problem problem = permutation({1000, 1000}, {1, 0}, kUInt8);
  const TemporaryFile src("", kMiB);
  const TemporaryFile dst("", 0);
  Range last;
  FileOptions options{.memory = kMiB, .progress = [&](Index done, Index total) {
                        EXPECT_GE(done, last.begin);
                        last = {done, total};
                      }};
  const FileStats stats = execute(problem, src.file(), dst.file(), options);
  EXPECT_EQ(last, (Range{stats.bytes_written, stats.bytes_written}));

  options.progress = [](Index, Index) { throw Error(ErrorCode::unsupported, "enough"); };
  EXPECT_TRUE(refuses([&] { execute(problem, src.file(), dst.file(), options); }, "enough",
                      ErrorCode::unsupported));
}

TEST(FileEngine, RefusesWhatItCannotDo) {
  const Problem problem = permutation({100, 100}, {1, 0}, kUInt8);
  const TemporaryFile whole("", 10'000);
  const TemporaryFile cut("", 9'999);
  const TemporaryFile dst("", 0);
  EXPECT_TRUE(refuses([&] { execute(problem, cut.file(), dst.file()); },
                      "truncated: it has 9999 bytes, but 10000", ErrorCode::io));
  EXPECT_TRUE(refuses([&] { execute(problem, whole.file(), whole.file()); }, "overlap"));
  EXPECT_TRUE(refuses(
      [&] {
        execute(problem, whole.file(), {-1, "nowhere"});
      },
      "nowhere", ErrorCode::io));
  EXPECT_TRUE(refuses([&] { execute(problem, whole.file(), dst.file(), {.memory = 100}); },
                      "memory must be at least"));
  Problem backwards = problem;
  backwards.moves[0].src_offset = -1;
  EXPECT_TRUE(refuses([&] { execute(backwards, whole.file(), dst.file()); }, "before the start"));
  EXPECT_EQ(size_of(dst), 0);
}

}  // namespace
}  // namespace reaxis::test
