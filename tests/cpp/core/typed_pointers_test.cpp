#include <gtest/gtest.h>

#include <array>

#include "reaxis/reaxis.hpp"
#include "support/reference.hpp"

namespace reaxis::test {
namespace {

TEST(TypedPointers, StridesThatCountElementsAreRefused) {
  std::array<float, 6> floats{};
  const TensorDesc by_elements({2, 3}, {3, 1}, kFloat32);
  const Plan planned = plan(by_elements, {{3, 2}, kFloat32}, {1, 0});
  const auto refused = [](const std::function<void()>& call) {
    EXPECT_TRUE(refuses(call, "Strides count bytes"));
  };
  refused([&] { ConstView(floats.data(), {2, 3}, {3, 1}); });
  refused([&] { View(floats.data(), {2, 3}, {3, 1}, kFloat32); });
  refused([&] { View(floats.data(), by_elements); });
  refused([&] { planned.run(floats.data(), floats.data()); });
}

TEST(TypedPointers, NumbersWiderThanTheElementsAreRefused) {
  std::array<double, 6> doubles{};
  std::array<float, 6> floats{};
  const Plan planned = plan({2, 3}, {1, 0}, kFloat32);
  const auto refused = [](const std::function<void()>& call, const char* words) {
    EXPECT_TRUE(refuses(call, words, ErrorCode::invalid_type));
  };
  refused([&] { planned.run(doubles.data(), floats.data()); }, "the source pointer");
  refused([&] { planned(floats.data(), doubles.data()); }, "the destination pointer");
  refused([&] { execute(planned.problem(), doubles.data(), doubles.data()); }, "float64");
}

TEST(TypedPointers, OtherNumbersAreRefused) {
  std::array<float, 6> floats{6};
  std::array<std::int32_t, 6> ints{};
  std::array<std::int8_t, 6> small{};
  std::array<bool, 6> flags{};
  const auto planned = [](DType dtype) { return plan({2, 3}, {1, 0}, dtype); };
  const auto refused = [](const std::function<void()>& call) {
    EXPECT_TRUE(refuses(call, "void pointer", ErrorCode::invalid_type));
  };
  refused([&] { planned(kFloat32)(floats.data(), ints.data()); });
  refused([&] { planned(kFloat64)(floats.data(), floats.data()); });
  refused([&] { planned(kUInt8)(small.data(), small.data()); });
  refused([&] { planned(kInt8)(small.data(), flags.data()); });
  refused([&] { planned(DType::opaque(4))(floats.data(), ints.data()); });
  refused([&] { execute(planned(kInt32).problem(), floats.data(), ints.data()); });
  refused([&] { View(ints.data(), {2, 3}, kFloat32); });
  refused([&] { View(floats.data(), {2, 3}, kFloat64); });
  EXPECT_EQ(ints[0], 0);

  std::array<std::uint32_t, 6> words{};
  std::array<unsigned char, 24> bytes{};
  refused([&] { planned(kFloat64)(words.data(), words.data()); });
  planned(kFloat32)(floats.data(), words.data());
  planned(kFloat32)(words.data(), bytes.data());
  planned(kFloat32)(bytes.data(), static_cast<void*>(ints.data()));
  EXPECT_EQ(ints[0], 0x40c00000);
}

TEST(TypedPointers, DifferentRecordsExchangeNoBits) {
  struct Rgb {
    std::uint8_t red, green, blue;
  };
  struct Bgr {
    std::uint8_t blue, green, red;
  };
  const Rgb rgb{1, 2, 3};
  Bgr bgr{};
  std::array<std::uint8_t, 3> bytes{};
  EXPECT_TRUE(refuses([&] { permute(&rgb, &bgr, {1}, {0}); }, "two different types",
                      ErrorCode::invalid_type));
  permute(&rgb, &bytes, {1}, {0});
  EXPECT_EQ(bytes[2], 3);
}

TEST(TypedPointers, WhatCutsNoNumberApartIsAccepted) {
  std::array<float, 12> floats{};
  std::array<std::complex<float>, 6> pairs{};
  EXPECT_NO_THROW(ConstView(floats.data(), {1, 3}, {3, 4}));
  EXPECT_NO_THROW(ConstView(floats.data(), {2, 3}, {6, 2}, kFloat16));
  EXPECT_NO_THROW(ConstView(floats.data(), {0, 3}, {3, 1}));
  EXPECT_NO_THROW(ConstView(static_cast<void*>(floats.data()), {2, 3}, {15, 5}, kFloat32));
  EXPECT_NO_THROW(plan({2, 3}, {1, 0}, kComplex64)(floats.data(), pairs.data()));
  EXPECT_NO_THROW(plan({2, 3, 2}, {1, 0, 2}, kFloat32)(pairs.data(), floats.data()));

  const std::uint16_t nibbles = 0x4321;
  std::uint16_t transposed = 0;
  plan({2, 2}, {1, 0}, kNibble)(&nibbles, &transposed);
  EXPECT_EQ(transposed, 0x4231);
}

TEST(Dims, BracesTakeAnyIntegers) {
  const std::size_t rows = std::string("ab").size();
  const auto columns = static_cast<unsigned>(rows + 1);
  const std::array in{0, 1, 2, 3, 4, 5};
  std::array<int, 6> out{};
  permute(in.data(), out.data(), {rows, columns}, {1, 0});
  EXPECT_EQ(out, (std::array{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(ConstView(in.data(), {rows, 3}, {3 * sizeof(int), sizeof(int)}).strides, (Dims{12, 4}));
  EXPECT_TRUE(refuses([&] { View(out.data(), {0 - rows}); }, "negative"));
  static_assert(!std::is_convertible_v<double, detail::AnyInteger>);
}

}  // namespace
}  // namespace reaxis::test
