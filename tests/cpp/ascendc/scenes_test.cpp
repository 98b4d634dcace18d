// AscendC::Transpose on LocalTensors, against the scenes of the CPU engine.
#include <fstream>
#include <random>
#include <sstream>

#include "reaxis/ascend/ascendc.hpp"
#include "support.hpp"
#include "support/random_problems.hpp"

namespace reaxis::test {
namespace {

using AscendC::LocalTensor;

struct SceneCase {
  uint32_t scene;
  Dims shape;
  /// Bytes beyond the minimum; with none, the overload without temporary space.
  std::optional<Index> extra_space = 0;
  ascend::SceneVariant variant = ascend::SceneVariant::manual;
  const char* chip = "ascend950";
};

/// If there is no finding, the result is checked too.
template <class T>
ascend::Profile run_scene(const SceneCase& c) {
  ConfusionTransposeTiling tiling;
  uint32_t most = 0;
  uint32_t least = 0;
  ascend::GetTransposeMaxMinTmpSize(c.shape, sizeof(T), c.scene, most, least);
  ascend::GetTransposeTilingInfo(c.shape, least, sizeof(T), c.scene, tiling);
  tiling.options.variant = c.variant;
  const ascend::Scene scene(tiling.transposeType, c.shape, tiling.options);
  const DType dtype = DType::opaque(sizeof(T));
  const TensorDesc source(scene.source_shape(), dtype);
  const TensorDesc result(scene.result_shape(), dtype);
  std::vector<uint8_t> in(source.dense_bytes());
  std::vector<uint8_t> expected(result.dense_bytes());
  std::vector<uint8_t> out(expected.size(), 0xff);
  std::generate(in.begin(), in.end(), std::minstd_rand());
  ascend::transpose({in.data(), source}, {expected.data(), result}, scene);
  // The way back writes zeros into the source's padding, which a chip copies.
  ascend::transpose({expected.data(), result}, {in.data(), source}, scene.inverse());

  const auto kernel = [&] {
    using namespace AscendC;
    TPipe pipe;
    TQue<TPosition::VECIN, 1> loaded;
    TQue<TPosition::VECOUT, 1> transposed;
    TBuf<TPosition::VECCALC> space;
    pipe.InitBuffer(loaded, 1, in.size());
    pipe.InitBuffer(transposed, 1, out.size());
    const LocalTensor<T> src = loaded.AllocTensor<T>();
    const LocalTensor<T> dst = transposed.AllocTensor<T>();
    DataCopyPad(src, global_at<T>(in.data()), {1, static_cast<uint32_t>(in.size()), 0, 0, 0}, {});
    loaded.EnQue(src);
    loaded.DeQue<T>();
    if (c.extra_space) {
      pipe.InitBuffer(space, least + *c.extra_space);
      Transpose(dst, src, space.Get<uint8_t>(), tiling.transposeType, tiling);
    } else {
      Transpose(dst, src, tiling.transposeType, tiling);
    }
    transposed.EnQue(dst);
    transposed.DeQue<T>();
    DataCopyPad(global_at<T>(out.data()), dst, {1, static_cast<uint32_t>(out.size()), 0, 0, 0});
    loaded.FreeTensor(src);
    transposed.FreeTensor(dst);
  };
  const std::vector<ascend::GlobalRange> memory{{in.data(), in.size()}, {out.data(), out.size()}};
  ascend::Profile profile = ascend::launch(c.chip, 1, memory, kernel);
  if (!profile.findings.empty()) return profile;
  EXPECT_TRUE(out == expected) << "scene " << c.scene << " of " << to_string(c.shape);
  // The scenes' own use of the scalar pipe must not hide a wait that their caller lacks.
  for (const ascend::SourceLine wait : profile.waits) {
    EXPECT_TRUE(finds(ascend::launch(c.chip, 1, memory, kernel, {.dropped_wait = wait}),
                      "unordered", "Transpose "));
  }
  return profile;
}

ascend::Profile run_scene(const SceneCase& c, Index width) {
  return width == 1 ? run_scene<int8_t>(c) : width == 2 ? run_scene<half>(c) : run_scene<float>(c);
}

TEST(Scenes, CannsCasesFitTheLeastSpace) {
  std::ifstream file(REAXIS_TEST_DATA "/layouts/scenes.txt");
  int count = 0;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#')) continue;
    std::istringstream words(line);
    SceneCase c{0, {}};
    std::string dtype;
    words >> c.scene >> dtype;
    for (Index extent = 0; words >> extent;) c.shape.push_back(extent);
    const ascend::Profile profile = run_scene(c, find_dtype(dtype)->width());
    if (line == "7 float32 8 16") {
      EXPECT_TRUE(finds(profile, "bad_parameter", "skips")) << "a chip writes nothing for it";
    } else {
      EXPECT_EQ(texts_of(profile), "") << line;
    }
    ++count;
  }
  EXPECT_EQ(count, 69);
}

TEST(Scenes, RandomShapesInAnySpace) {
  RandomProblems random(3);
  for (int round = 0; round < 30; ++round) {
    for (const uint32_t scene : {1, 2, 3, 4, 5, 6, 7, 13, 14, 15, 16}) {
      const auto up_to = [&](Index most) { return random.between(1, most); };
      SceneCase c{scene, {up_to(6), up_to(40), up_to(40)}};
      if (scene < 7) c.shape = {up_to(2), up_to(4), up_to(48), up_to(40)};
      if (scene == 7) c.shape = {16 * up_to(6), 16 * up_to(6)};
      if (scene == 16) c.shape = {16 * up_to(6), 2 * up_to(40)};
      if (scene == 16 && random.one_in(2))
        c = {16, {c.shape[1], c.shape[0]}, 0, ascend::SceneVariant::kernel};
      if (round % 3 > 0) c.extra_space = round % 3 == 1 ? std::optional(up_to(3000)) : std::nullopt;
      const Index width = scene == 16 ? 1
                          : scene > 7 ? random.pick({1, 2, 4})
                                      : random.pick({2, 4});
      ASSERT_EQ(texts_of(run_scene(c, width)), "") << scene << to_string(c.shape);
    }
  }
}

TEST(Scenes, BytesBeyondTheReachOfAnOffset) {
  EXPECT_EQ(texts_of(run_scene<uint8_t>({13, {40, 3000}})), "");
}

TEST(Scenes, WhatAChipCannotDoIsReported) {
  EXPECT_TRUE(finds(run_scene<half>({3, {1, 2, 16, 20}, -32}), "out_of_bounds", "temporary space"));
  EXPECT_TRUE(finds(run_scene<half>({.scene = 13, .shape = {2, 3}, .chip = "ascend910b"}),
                    "unavailable", "950"));
  EXPECT_TRUE(finds(run_scene<bfloat16_t>({7, {16, 16}}), "unavailable", "bfloat16"));
  EXPECT_TRUE(finds(run_scene<int8_t>({16, {15, 2}}), "bad_parameter", "[16, 2]"));
}

}  // namespace
}  // namespace reaxis::test
