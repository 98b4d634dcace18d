// Each rule, kept and broken by a small kernel.
#include <numeric>

#include "support.hpp"
#include "support/reference.hpp"

namespace reaxis::test {
namespace {

using namespace AscendC;
using ascend::Profile;
using Words = std::vector<uint16_t>;

class Simulator : public testing::Test {
 protected:
  Simulator() { std::iota(in.begin(), in.end(), 0); }

  Profile run(const std::function<void()>& kernel, const char* chip = "ascend950",
              Index cores = 1) {
    return ascend::launch(chip, cores, {{std::as_const(in).data(), 2048}, {out.data(), 2048}},
                          kernel);
  }
  // A tensor of 512 elements, without a TPipe.
  static LocalTensor<uint16_t> tile(uint32_t number) {
    return {TPosition::VECCALC, 1024 * number, 512};
  }
  void load(const LocalTensor<uint16_t>& to, uint32_t bytes = 64) const {
    DataCopyPad(to, x, {1, bytes, 0, 0, 0}, {});
  }
  void store(const LocalTensor<uint16_t>& from, uint32_t bytes = 64, int offset = 0) const {
    DataCopyPad(y[offset], from, {1, bytes, 0, 0, 0});
  }
  static void copy(const LocalTensor<uint16_t>& to, const LocalTensor<uint16_t>& from) {
    DataCopy(to, from, {1, 2, 0, 0});
  }
  template <HardEvent kEvent>
  static void order() {
    SetFlag<kEvent>(EVENT_ID0);
    WaitFlag<kEvent>(EVENT_ID0);
  }
  // What `work` leaves in tile 1, with `in` in tile 0.
  Words result_of(const std::function<void()>& work, uint32_t count) {
    const Profile profile = run([&] {
      load(tile(0), 1024);
      work();
      PipeBarrier<PIPE_ALL>();
      store(tile(1), 2 * count);
    });
    EXPECT_EQ(texts_of(profile), "");
    return {out.begin(), out.begin() + count};
  }

  Words in = Words(1024);
  Words out = Words(1024);
  GlobalTensor<uint16_t> x = global_at<uint16_t>(in.data());
  GlobalTensor<uint16_t> y = global_at<uint16_t>(out.data());
};

#define EXPECT_FINDS(name, words, ...) EXPECT_TRUE(finds(run([&] { __VA_ARGS__; }), name, words))
#define EXPECT_FINDS_ON_910(name, words, ...) \
  EXPECT_TRUE(finds(run([&] { __VA_ARGS__; }, "ascend910b"), name, words))
#define EXPECT_CLEAN(...) EXPECT_EQ(texts_of(run([&] { __VA_ARGS__; })), "")

TEST_F(Simulator, AFindingNamesBothLinesThoughTheResultIsRight) {
  const int line = __LINE__;
  const Profile profile = run([&] {
    DataCopyPad(tile(0), x, {1, 64, 0, 0, 0}, {});
    DataCopyPad(y, tile(0), {1, 64, 0, 0, 0});
  });
  ASSERT_TRUE(finds(profile, "unordered", "simulator_test.cpp:" + std::to_string(line + 2)));
  EXPECT_TRUE(finds(profile, "unordered", "a wait for MTE2_MTE3 is missing"));
  EXPECT_EQ(profile.findings[0].where.line, line + 3);
  EXPECT_EQ(out[31], 31);
}

TEST_F(Simulator, EachPairOfPipesNeedsItsWait) {
  using enum HardEvent;
  const auto loaded = [&] { load(tile(0)), PipeBarrier<PIPE_ALL>(); };
  EXPECT_FINDS("unordered", "MTE2_V", load(tile(0)), copy(tile(1), tile(0)));
  EXPECT_FINDS("unordered", "MTE2_V", load(tile(0)), order<MTE2_MTE3>(), copy(tile(1), tile(0)));
  EXPECT_FINDS("unordered", "V_MTE3", loaded(), copy(tile(1), tile(0)), store(tile(1)));
  EXPECT_FINDS("unordered", "V_MTE2", loaded(), copy(tile(1), tile(0)), load(tile(0)));
  EXPECT_FINDS("unordered", "MTE3_V", loaded(), store(tile(0)), copy(tile(0), tile(1)));
  EXPECT_FINDS("unordered", "MTE3_MTE2", loaded(), store(tile(0)), load(tile(0)));
  EXPECT_FINDS("unordered", "a barrier is missing", load(tile(0)), load(tile(0)));
  EXPECT_FINDS("unordered", "MTE2_MTE3", SetFlag<MTE2_MTE3>(0), load(tile(0)),
               WaitFlag<MTE2_MTE3>(0), store(tile(0)));
  EXPECT_FINDS("unordered", "MTE2_MTE3", load(tile(0)), PipeBarrier<PIPE_MTE2>(), store(tile(0)));
}

TEST_F(Simulator, WhatTheRulesOrderIsNotReported) {
  using enum HardEvent;
  EXPECT_CLEAN(load(tile(0)), load(tile(1)), PipeBarrier<PIPE_MTE2>(), load(tile(0)));
  EXPECT_CLEAN(load(tile(0)), order<MTE2_V>(), order<V_MTE3>(), store(tile(0)));
  EXPECT_CLEAN(load(tile(0)), order<MTE2_S>(), store(tile(0)), copy(tile(1), tile(0)));
  EXPECT_CLEAN(copy(tile(1), tile(0)), copy(tile(0), tile(1)));
  EXPECT_CLEAN(load(tile(0)), tile(1).SetValue(0, tile(0).GetValue(5)), store(tile(1), 2));
  EXPECT_EQ(out[0], 5);
  EXPECT_CLEAN(load(tile(0)), set_flag(PIPE_MTE2, PIPE_MTE3, EVENT_ID5),
               wait_flag(PIPE_MTE2, PIPE_MTE3, EVENT_ID5), store(tile(0)));
}

TEST_F(Simulator, GlobalMemoryIsOrderedToo) {
  const auto stored = [&] { load(tile(0)), order<HardEvent::MTE2_MTE3>(), store(tile(0)); };
  const auto read_back = [&] { DataCopyPad(tile(1), y[31], {1, 2, 0, 0, 0}, {}); };
  EXPECT_FINDS("unordered", "global memory", stored(), read_back());
  EXPECT_CLEAN(stored(), order<HardEvent::MTE3_MTE2>(), read_back());
  EXPECT_CLEAN(read_back(), stored());
  EXPECT_FINDS("written_twice", "core 0", stored(), store(tile(0), 2, 31));
  EXPECT_CLEAN(stored(), store(tile(0), 2, 32));
  EXPECT_TRUE(finds(run(stored, "ascend950", 2), "written_twice", "on core 1"));
  for (const int writer : {0, 1}) {
    EXPECT_TRUE(
        finds(run([&] { GetBlockIdx() == writer ? stored() : read_back(); }, "ascend950", 2),
              "unordered", "on core 0"));
  }
}

TEST_F(Simulator, FlagsAreSetOnceAndWaitedFor) {
  constexpr HardEvent kEvent = HardEvent::MTE2_V;
  EXPECT_FINDS("flag_misuse", "would hang", WaitFlag<kEvent>(0));
  EXPECT_FINDS("flag_misuse", "has set already", SetFlag<kEvent>(1), SetFlag<kEvent>(1));
  EXPECT_FINDS("flag_misuse", "nothing waits for", SetFlag<kEvent>(1));
  EXPECT_FINDS("flag_misuse", "0 to 5 without a TPipe", SetFlag<kEvent>(6));
  EXPECT_FINDS("flag_misuse", "two different pipes", set_flag(PIPE_ALL, PIPE_V, 0));
  EXPECT_FINDS("flag_misuse", "neither AllocEventID", TPipe pipe; order<kEvent>());
  EXPECT_FINDS("flag_misuse", "not taken", TPipe pipe;
               pipe.ReleaseEventID<kEvent>(pipe.FetchEventID(kEvent)));
  EXPECT_FINDS("flag_misuse", "all 8 ids", TPipe pipe;
               for (int i = 0; i < 9; ++i) pipe.AllocEventID<kEvent>());
  EXPECT_FINDS("bad_parameter", "PIPE_S", PipeBarrier<PIPE_S>());
  EXPECT_CLEAN(TPipe pipe; EXPECT_EQ(GetTPipePtr()->FetchEventID(kEvent), 0); order<kEvent>());
}

TEST_F(Simulator, QueuesKeepTheirOrderOfCalls) {
  using Queue = TQue<TPosition::VECIN, 1>;
  const auto with_queue = [&](const std::function<void(Queue&, LocalTensor<uint16_t>)>& work) {
    return run([&] {
      TPipe pipe;
      Queue queue;
      pipe.InitBuffer(queue, 2, 64);
      work(queue, queue.AllocTensor<uint16_t>());
    });
  };
#define EXPECT_MISUSE(words, ...)                                                               \
  EXPECT_TRUE(finds(with_queue([&]([[maybe_unused]] Queue& q,                                   \
                                   [[maybe_unused]] LocalTensor<uint16_t> t) { __VA_ARGS__; }), \
                    "queue_misuse", words))
  EXPECT_MISUSE("no FreeTensor", );
  EXPECT_MISUSE("no DeQue", q.EnQue(t));
  EXPECT_MISUSE("empty", q.DeQue<uint16_t>());
  EXPECT_MISUSE("would hang", q.AllocTensor<uint16_t>(), q.AllocTensor<uint16_t>());
  EXPECT_MISUSE("full", q.EnQue(t); EXPECT_FALSE(q.EnQue(q.AllocTensor<uint16_t>())));
  EXPECT_MISUSE("given up", q.FreeTensor(t), q.FreeTensor(t));
  EXPECT_MISUSE("is free since", q.FreeTensor(t), load(t));
  EXPECT_MISUSE("not of this queue", q.FreeTensor(tile(1)));
  EXPECT_MISUSE("no buffers", Queue().AllocTensor<uint16_t>());
  EXPECT_MISUSE("another one is open", TPipe second);
}

TEST_F(Simulator, AQueueOrdersOnlyItsOwnPipes) {
  const auto through = [&](auto queue, const std::function<void(LocalTensor<uint16_t>)>& use) {
    return run([&] {
      TPipe pipe;
      pipe.InitBuffer(queue, 1, 128);
      const auto tensor = queue.template AllocTensor<uint16_t>();
      load(tensor);
      queue.EnQue(tensor);
      use(queue.template DeQue<uint16_t>());
      queue.FreeTensor(tensor);
    });
  };
  const TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> bound;
  const auto stores = [&](auto tensor) { store(tensor); };
  const auto copies = [&](auto tensor) { copy(tensor[32], tensor); };
  EXPECT_EQ(texts_of(through(bound, stores)), "");
  EXPECT_TRUE(finds(through(bound, copies), "unordered", "MTE2_V"));
  EXPECT_TRUE(finds(through(TQue<QuePosition::VECIN, 1>(), stores), "unordered", "MTE2_MTE3"));
}

TEST_F(Simulator, TheBufferHasTheChipsSize) {
  const auto buffers = [](int count, uint32_t bytes) {
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    for (int i = 0; i < count; ++i) pipe.InitBuffer(buffer, bytes);
  };
  EXPECT_CLEAN(buffers(1, 253952), buffers(64, 1));
  EXPECT_FINDS_ON_910("buffer_overflow", "196384 bytes", buffers(1, 196353));
  EXPECT_FINDS("buffer_overflow", "more than 64", buffers(65, 1));
  EXPECT_FINDS("buffer_overflow", "253952", tile(248));
  TQue<TPosition::VECOUT, 1> queue;
  EXPECT_FINDS("buffer_overflow", "more than 8", TPipe pipe; pipe.InitBuffer(queue, 9, 32));
}

TEST_F(Simulator, NothingOutOfBoundsIsTouched) {
  const auto loaded = [&] { load(tile(0), 1024), PipeBarrier<PIPE_ALL>(); };
  EXPECT_FINDS("out_of_bounds", "1056 bytes of its destination", load(tile(0), 1026));
  EXPECT_FINDS("out_of_bounds", "destination", load(LocalTensor<uint16_t>()));
  EXPECT_FINDS("out_of_bounds", "tensor", tile(0).GetValue(512));
  EXPECT_FINDS("out_of_bounds", "from byte 2000 on", loaded(), store(tile(0), 64, 1000));
  EXPECT_EQ(out[1001], 0);
  EXPECT_FINDS("out_of_bounds", "does not list", loaded(), store(tile(0), 64, 1 << 28));
  EXPECT_FINDS("out_of_bounds", "constant", loaded(), DataCopyPad(x, tile(0), {1, 2, 0, 0, 0}));
  EXPECT_FINDS("out_of_bounds", "does not list", GET_TILING_DATA_WITH_STRUCT(int, n, nullptr);
               FAIL() << n);
  EXPECT_FINDS("misaligned", "byte 2", load(tile(0)[1]));
  x.SetGlobalBuffer(in.data(), 31);
  EXPECT_FINDS("out_of_bounds", "GlobalTensor that has 62", load(tile(0)));
}

TEST_F(Simulator, UndefinedBytesAreFollowedToGlobalMemory) {
  const auto moved = [&] {
    load(tile(0), 40), PipeBarrier<PIPE_ALL>(), copy(tile(1), tile(0)), PipeBarrier<PIPE_ALL>();
  };
  EXPECT_CLEAN(moved(), store(tile(1), 40));
  EXPECT_FINDS("undefined_bytes", "stores", moved(), store(tile(1), 42));
  EXPECT_FINDS("undefined_bytes", "GetValue", moved(), tile(1).GetValue(20));
  EXPECT_FINDS("undefined_bytes", "stores",
               DataCopyPad(tile(0), x, {1, 2, 0, 0, 0}, {false, 1, 0, 9}), PipeBarrier<PIPE_ALL>(),
               store(tile(0), 4));
  EXPECT_TRUE(finds(run([&] { GetBlockIdx() == 0 ? moved() : store(tile(1), 2); }, "ascend950", 2),
                    "undefined_bytes", "core 1"));
}

TEST_F(Simulator, ParametersAndCallsAreThoseOfTheChip) {
  const auto load_with = [&](DataCopyExtParams params) { DataCopyPad(tile(0), x, params, {}); };
  EXPECT_FINDS("bad_parameter", "blockCount 4096", load_with({4096, 2, 0, 0, 0}));
  EXPECT_FINDS("bad_parameter", "blockLen 2097152", load_with({1, 1 << 21, 0, 0, 0}));
  EXPECT_FINDS("bad_parameter", "no multiple", load_with({1, 3, 0, 0, 0}));
  EXPECT_FINDS("bad_parameter", "rsv", load_with({1, 2, 0, 0, 1}));
  EXPECT_FINDS("bad_parameter", "65535", load_with({1, 2, 0, 65536, 0}));
  EXPECT_CLEAN(load_with({1, 2, Index{1} << 32, 0, 0}), load_with({0, 2, 0, 0, 0}));
  EXPECT_FINDS_ON_910("bad_parameter", "4294967295", load_with({1, 2, Index{1} << 32, 0, 0}));
  EXPECT_FINDS("bad_parameter", "padding",
               DataCopyPad(tile(0), x, {1, 2, 0, 0, 0}, {true, 17, 0, 0}));
  EXPECT_FINDS_ON_910("unavailable", "NdDmaDci", NdDmaDci());
  EXPECT_FINDS_ON_910("unavailable", "950", SetLoopModePara({}, DataCopyMVType::UB_TO_OUT));
  EXPECT_FINDS("misaligned", "stride",
               SetLoopModePara({2, 1, 8, 64, 0, 0}, DataCopyMVType::UB_TO_OUT));
  EXPECT_FINDS("mode_left_on", "ResetLoopModePara", SetLoopModePara({}, DataCopyMVType::UB_TO_OUT));
  EXPECT_FINDS("mode_left_on", "DisableDmaAtomic", SetAtomicAdd<half>());
  EXPECT_FINDS("unavailable", "uint16", SetAtomicAdd<uint16_t>());
  const uint64_t rows[16] = {};
  EXPECT_FINDS_ON_910("unavailable", "bfloat16", TransDataTo5HD<bfloat16_t>(rows, rows, {}));
  EXPECT_FINDS("unavailable", "int64", TransDataTo5HD<int64_t>(rows, rows, {}));
}

TEST_F(Simulator, LoadsPadAndLoop) {
  EXPECT_EQ(result_of(
                [&] {
                  DataCopyPad(tile(1), x[5], {2, 4, 6, 0, 0}, {true, 1, 2, 99});
                },
                19),
            (Words{99, 5, 6, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 99, 10, 11}));
  const Words looped = result_of(
      [&] {
        SetLoopModePara({2, 2, 200, 64, 600, 32}, DataCopyMVType::OUT_TO_UB);
        load(tile(1), 32);
        ResetLoopModePara(DataCopyMVType::OUT_TO_UB);
      },
      64);
  EXPECT_EQ((Words{looped[1], looped[17], looped[33], looped[49]}), (Words{1, 301, 101, 401}));
  const NdDmaParams<uint16_t, 2> box{{{10, 1}, {1, 3}, {2, 2}, {1, 0}, {0, 1}}, 99};
  const auto load_box = [&] { DataCopy<uint16_t, 2>(tile(1), x, box); };
  EXPECT_EQ(result_of([&] { NdDmaDci(), load_box(); }, 9),
            (Words{99, 0, 10, 99, 1, 11, 99, 99, 99}));
  EXPECT_FINDS("unordered", "NdDmaDci", load_box());
}

TEST_F(Simulator, ASingleRepeatOfATransposeAddsItsStrides) {
  const auto transposed = [&](uint16_t src_stride) {
    uint64_t dst[16];
    uint64_t src[16];
    for (int row = 0; row < 16; ++row) {
      dst[row] = tile(1)[16 * row].GetPhyAddr();
      src[row] = tile(0)[32 * row].GetPhyAddr();
    }
    order<HardEvent::MTE2_V>();
    TransDataTo5HD<half>(dst, src, {false, false, 1, 0, src_stride});
  };
  EXPECT_EQ(result_of([&] { transposed(0); }, 256)[2 * 16 + 3], 3 * 32 + 2);
  EXPECT_EQ(result_of([&] { transposed(1); }, 256)[2 * 16 + 3], 3 * 32 + 18);
}

TEST_F(Simulator, GatherTakesOffsetsInBytes) {
  const auto gather = [&](uint32_t offset, uint32_t target = 1, uint32_t count = 1) {
    const auto offsets = tile(2).ReinterpretCast<uint32_t>();
    offsets.SetValue(0, offset);
    order<HardEvent::MTE2_V>();
    Gather(tile(target), tile(0), offsets, 20, count);
  };
  EXPECT_EQ(result_of([&] { gather(6); }, 1), Words{13});
  EXPECT_FINDS("out_of_bounds", "source", gather(1004));
  EXPECT_FINDS("misaligned", "source element", gather(1));
  EXPECT_FINDS("bad_parameter", "131071", gather(1 << 17));
  EXPECT_FINDS("undefined_bytes", "offsets", gather(0, 1, 2));
  EXPECT_FINDS("bad_parameter", "own destination", load(tile(2)), gather(0, 0, 16));
  const auto bytes = [](uint32_t number) { return tile(number).ReinterpretCast<uint8_t>(); };
  EXPECT_FINDS_ON_910("unavailable", "1-byte", Gather(bytes(1), bytes(0), {}, 0, 1));
}

template <class Pointer>
void reverse_elements(Pointer from, Pointer to, uint32_t last) {
  to[threadIdx.x] = from[last - threadIdx.x];
}

TEST_F(Simulator, ThreadsAreCheckedAndCounted) {
  const auto reverse = [&](uint32_t threads, uint32_t last) {
    asc_vf_call<reverse_elements<decltype(x.GetPhyAddr())>>(dim3(threads), x.GetPhyAddr(),
                                                            y.GetPhyAddr(), last);
  };
  const Profile profile = run([&] { reverse(100, 99); });
  EXPECT_EQ(out[1], 98);
  EXPECT_EQ(profile.bursts, 200);
  EXPECT_EQ(profile.burst_efficiency, 0.0625);
  EXPECT_FINDS("out_of_bounds", "a thread reads", reverse(1, 1 << 28));
  EXPECT_FINDS("bad_parameter", "2049", reverse(2049, 0));
  EXPECT_FINDS_ON_910("unavailable", "asc_vf_call", reverse(1, 0));
  EXPECT_CLEAN(
      asc_vf_call<reverse_elements<uint16_t*>>(dim3{2}, x.GetPhyAddr(), y.GetPhyAddr(), 7));
  EXPECT_EQ(out[1], 6);
}

TEST_F(Simulator, MagicDivisionIsExactBelow2To31) {
  constexpr uint32_t kMost = INT32_MAX;
  for (const uint32_t divisor : {1U, 2U, 3U, 7U, 641U, 65536U, 1000003U, kMost}) {
    uint32_t magic = 0;
    uint32_t shift = 0;
    GetUintDivMagicAndShift(magic, shift, divisor);
    for (const uint32_t n : {0U, divisor - 1, divisor, kMost / divisor * divisor - 1, kMost}) {
      EXPECT_EQ(Simt::UintDiv(n, magic, shift), n / divisor);
    }
  }
  EXPECT_FINDS("bad_parameter", "2147483648", Simt::UintDiv(kMost + 1, 1U, 0U));
}

TEST_F(Simulator, ALoadOverlapsUnlessItWaitsForTheLastStore) {
  const auto ping_pong = [&](int distance) {
    return run([&] {
      for (int i = 0; i < 6; ++i) {
        if (i >= distance) WaitFlag<HardEvent::MTE3_MTE2>((i - distance) % 2);
        load(tile(i % 2), 40);
        order<HardEvent::MTE2_MTE3>();
        store(tile(i % 2), 40, 20 * i);
        if (i + distance < 6) SetFlag<HardEvent::MTE3_MTE2>(i % 2);
      }
    });
  };
  EXPECT_EQ(ping_pong(1).overlapped_loads, 0);
  EXPECT_EQ(ping_pong(1).stages.back().step, 11);
  const Profile profile = ping_pong(2);
  EXPECT_EQ(texts_of(profile), "");
  EXPECT_EQ(profile.stages.back().step, 6);
  EXPECT_EQ((std::array{profile.loads, profile.overlapped_loads, profile.read_bytes,
                        profile.written_bytes, profile.bursts}),
            (std::array<Index, 5>{6, 5, 240, 240, 24}));
  const auto prefetch = [&] {
    load(tile(0)), order<HardEvent::MTE2_MTE3>(), load(tile(1)), store(tile(0));
  };
  EXPECT_EQ(run(prefetch).overlapped_loads, 1);
}

TEST_F(Simulator, ALaunchRefusesWhatItCannotRun) {
  EXPECT_TRUE(refuses([&] { run([] {}, "h100"); }, "unknown chip"));
  EXPECT_TRUE(refuses([&] { run([] {}, "ascend950", 0); }, "cores must be"));
  EXPECT_TRUE(refuses([&] { run([&] { run([] {}); }); }, "cannot launch another"));
  EXPECT_TRUE(refuses([] { GetBlockIdx(); }, "only inside"));
}

}  // namespace
}  // namespace reaxis::test
