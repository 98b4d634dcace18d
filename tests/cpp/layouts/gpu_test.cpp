// Lowered layouts, scenes and patterns through the CUDA kernels, on the emulator.
#include "layouts/random_layouts.hpp"
#include "reaxis/ascend/scenes.hpp"
#include "reaxis/rearrange.hpp"
#include "support/emulated_gpu.hpp"

namespace reaxis::test {
namespace {

// Small problems would all take the direct kernel.
void expect_exact_on_gpu(const Problem& problem, Placement placement = {}) {
  for (const Strategy strategy : {Strategy::direct, Strategy::tiles}) {
    EXPECT_TRUE(gpu_matches_reference(problem, placement, {.strategy = strategy}));
  }
}

TEST(OnTheGpu, RandomConversions) {
  RandomProblems random(8);
  for (int round = 0; round < 200; ++round) {
    const RandomConversion conversion(random, DType::opaque(random.pick({1, 2, 3, 4, 8})));
    expect_exact_on_gpu(conversion.lower(), random.placement());
  }
}

TEST(OnTheGpu, NamedLayoutsThereAndBack) {
  std::vector<std::string> names = layout_names();
  names.insert(names.end(), {"FRACTAL_Z_G6", "FRACTAL_Z_G18", "FRACTAL_Z_3D_G3"});
  for (const std::string& name : names) {
    const bool few_channels = name.find("_C04") != std::string::npos || name.ends_with("G18");
    Dims shape{18, few_channels ? 3 : 35, 3, 5};
    if (name.find('D') != std::string::npos) shape.push_back(2);
    if (name == "NC" || name == "NCL") shape.resize(static_cast<int>(name.size()));
    const Layout plain = Layout(name).natural_order(shape.size());
    for (const DType dtype : {kInt8, kFloat16, kFloat32}) {
      const TensorDesc tensor(shape, dtype);
      const TensorDesc stored(converted_shape(shape, {plain, name}, dtype), dtype);
      expect_exact_on_gpu(lower_convert(tensor, stored, {plain, name}));
      expect_exact_on_gpu(lower_convert(stored, tensor, {name, plain}));
    }
  }
}

TEST(OnTheGpu, Scenes) {
  const auto check = [](Index number, const Dims& shape, DType dtype) {
    const ascend::Scene scene(ascend::scene_type(number), shape);
    expect_exact_on_gpu(
        lower_transpose({scene.source_shape(), dtype}, {scene.result_shape(), dtype}, scene));
  };
  for (Index number = 1; number <= 6; ++number) {
    for (const Index head : {3, 6, 20, 32}) check(number, {2, 9, 21, head}, kFloat16);
  }
  for (const Index number : {7, 16}) check(number, {48, 37}, kInt8);
  for (const Index number : {13, 14, 15}) check(number, {3, 20, 37}, kFloat32);
}

TEST(OnTheGpu, PixelShuffle) {
  expect_exact_on_gpu(lower_rearrange({{2, 12, 9, 11}, kFloat16}, {{2, 3, 18, 22}, kFloat16},
                                      "b (c i j) h w -> b c (h i) (w j)", {{"i", 2}, {"j", 2}}));
}

TEST(OnTheGpu, FourBitElementsAreRefused) {
  const cuda::Emulator emulator;
  const Problem problem =
      lower_convert({{16, 64}, kNibble}, {{1, 1, 16, 64}, kNibble}, {"ND", "NZ"});
  EXPECT_TRUE(refuses([&] { const Plan plan(on_gpu(problem)); }, "4-bit", ErrorCode::unsupported));
}

}  // namespace
}  // namespace reaxis::test
