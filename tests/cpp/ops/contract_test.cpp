#include "reaxis/contract.hpp"

#include <gtest/gtest.h>

#include <map>

#include "reaxis/arrays.hpp"
#include "reaxis/error.hpp"
#include "support/matrix_products.hpp"

namespace reaxis {
namespace {

void multiply_floats(const Product& product) { EXPECT_TRUE(test::multiply_floats(product)); }

struct Labelled {
  Labelled(std::string letters, const std::map<char, Index>& extents) : term(std::move(letters)) {
    for (const char letter : term) shape.push_back(extents.at(letter));
    values.resize(element_count(shape));
  }
  void fill(int period) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i % period) - 2;
  }
  float& at(const Index* positions) {
    Index place = 0;
    for (int i = 0; i < shape.size(); ++i) place = place * shape[i] + positions[term[i] - 'a'];
    return values[place];
  }

  std::string term;
  Dims shape;
  std::vector<float> values;
};

void check_contraction(const std::array<std::string, 3>& terms,
                       const std::map<char, Index>& extents, const Multiplier& multiplier) {
  Labelled a(terms[0], extents);
  Labelled b(terms[1], extents);
  Labelled expected(terms[2], extents);
  a.fill(7);
  b.fill(5);
  Index count = 1;
  for (const auto& [letter, extent] : extents) count *= extent;
  Index positions[26] = {};
  for (; count > 0; --count) {
    expected.at(positions) += a.at(positions) * b.at(positions);
    for (const auto& [letter, extent] : extents) {
      if (++positions[letter - 'a'] < extent) break;
      positions[letter - 'a'] = 0;
    }
  }
  std::vector<float> got(expected.values.size(), -1);
  const std::string formula = a.term + "," + b.term + "->" + expected.term;
  einsum(formula, view(a.values, a.shape), view(b.values, b.shape), view(got, expected.shape),
         multiplier, {.threads = 3});
  EXPECT_EQ(got, expected.values) << formula;
}

TEST(Contract, EqualsTheSum) {
  for (const Index concurrent_terms : {0, 4096}) {
    const Multiplier naive{multiply_floats, concurrent_terms};
    check_contraction({"dbea", "ec", "abcd"}, {{'a', 21}, {'b', 19}, {'c', 3}, {'d', 41}, {'e', 4}},
                      naive);
    check_contraction({"cad", "dcb", "ab"}, {{'a', 3}, {'b', 2}, {'c', 301}, {'d', 199}}, naive);
    check_contraction({"iab", "bi", "ai"}, {{'a', 30}, {'b', 40}, {'i', 50}}, naive);
    // A diagonal, a sum of one operand's own, no sum, and an empty one.
    check_contraction({"aab", "bc", "ca"}, {{'a', 3}, {'b', 4}, {'c', 5}}, naive);
    check_contraction({"ab", "c", "ca"}, {{'a', 3}, {'b', 4}, {'c', 5}}, naive);
    check_contraction({"ab", "b", "ba"}, {{'a', 3}, {'b', 4}}, naive);
    check_contraction({"ab", "b", "a"}, {{'a', 3}, {'b', 0}}, naive);
  }
}

TEST(Contract, MovesNothingThatBlasCanTake) {
  Multiplier in_place{multiply_floats};
  in_place.allocate = [](Index) -> void* { throw std::logic_error("scratch"); };
  const std::map<char, Index> extents{{'a', 200}, {'b', 30}, {'c', 40}, {'d', 3}};
  check_contraction({"dba", "cb", "cda"}, extents, in_place);
  check_contraction({"adb", "dbc", "dca"}, extents, in_place);
}

TEST(Contract, BoundsItsScratch) {
  constexpr Index kSide = 500;
  const std::vector<float> one(1);
  std::vector<float> result(kSide * 2);
  Index asked = 0;
  Multiplier counting{multiply_floats};
  counting.allocate = [&](Index bytes) -> void* {
    asked = bytes;
    throw std::bad_alloc();
  };
  const ConstView a(one.data(), {kSide, kSide, kSide, kSide}, {0, 0, 0, 0});
  const ConstView b(one.data(), {kSide, kSide, kSide, 2}, {0, 0, 0, 0});
  EXPECT_THROW(einsum("iabc,cabj->ij", a, b, view(result, {kSide, 2}), counting), std::bad_alloc);
  EXPECT_LE(asked, a.dense_bytes() / 1000);
}

TEST(Contract, TakesAResultInPlaceOfAnOperand) {
  std::vector<float> state{1, 2, 3, 4};
  const std::vector<float> swap{0, 1, 1, 0};
  const View both = view(state, {2, 2});
  tensordot(view(swap, {2, 2}), both, both, {1}, {1}, {multiply_floats});
  EXPECT_EQ(state, (std::vector<float>{2, 4, 1, 3}));
  EXPECT_THROW(einsum("ij,jk->i", both, both, both, {multiply_floats}), Error);
  EXPECT_THROW(einsum("ij,j", both, both, both, {multiply_floats}), Error);
}

}  // namespace
}  // namespace reaxis
