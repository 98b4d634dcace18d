// The rows of CANN's own tests: each status, and each result bit for bit.
#include <array>
#include <cstring>
#include <fstream>
#include <sstream>

#include "aclnnop/aclnn_channel_shuffle.h"
#include "aclnnop/aclnn_permute.h"
#include "support.hpp"

namespace reaxis::test {
namespace {

struct Row {
  std::string text;
  int status = 0;
  aclDataType type{};
  aclDataType out_type{};
  std::optional<Shape> shape{};
  std::optional<Shape> out_shape{};
  std::optional<Shape> argument{};
};

std::optional<Shape> read_list(std::istream& words) {
  std::string word;
  words >> word;
  if (word == "null") return std::nullopt;
  Shape values;
  std::istringstream items(word);
  while (std::getline(items, word, ',')) values.push_back(std::stoll(word));
  return values;
}

std::vector<Row> read_rows(const std::string& name) {
  std::ifstream file(REAXIS_TEST_DATA "/acl/" + name);
  std::vector<Row> rows;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#')) continue;
    std::istringstream words(line);
    int status = 0;
    int type = 0;
    int out_type = 0;
    words >> status >> type >> out_type;
    rows.push_back({line, status, static_cast<aclDataType>(type),
                    static_cast<aclDataType>(out_type), read_list(words), read_list(words),
                    read_list(words)});
  }
  return rows;
}

// Whether `out` holds, in order, the elements of `in` that the extents and byte steps visit.
template <size_t Width>
bool gathers(const char* in, const char*& out, const int64_t* extent, const int64_t* step,
             size_t rank) {
  for (int64_t i = 0; i < *extent; ++i, in += *step) {
    if (rank > 1) {
      if (!gathers<Width>(in, out, extent + 1, step + 1, rank - 1)) return false;
      continue;
    }
    std::array<char, Width> expected;
    std::memcpy(expected.data(), in, Width);
    if (__builtin_memcmp(expected.data(), out, Width) != 0) return false;
    out += Width;
  }
  return true;
}

class CannCases : public testing::Test {
 protected:
  // Runs a row. If that succeeds, the result must be the input, seen as `shape` and permuted.
  void check(const Row& row, const std::function<aclnnStatus(aclTensor*, aclTensor*)>& run,
             const std::function<std::pair<Shape, Shape>()>& definition) {
    const size_t width = aclDataTypeSize(row.type);
    const size_t bytes = width * count_of(row.shape.value_or(Shape{}));
    while (input_.size() * sizeof(uint64_t) <= bytes) {
      noise_ = noise_ * 6364136223846793005U + 1442695040888963407U;
      input_.push_back(noise_ ^ noise_ >> 32);
    }
    output_.assign(bytes + kGuard.size(), kGuard[0]);
    const Tensor self(row.shape.value_or(Shape{}), input_.data(), {row.type});
    const Tensor out(row.out_shape.value_or(Shape{}), output_.data(), {row.out_type});
    ASSERT_EQ(run(row.shape ? self.get() : nullptr, row.out_shape ? out.get() : nullptr),
              row.status)
        << row.text;
    EXPECT_EQ(aclGetRecentErrMsg() != nullptr, row.status != 0) << row.text;
    EXPECT_EQ(output_.substr(bytes), kGuard) << row.text;
    if (row.status != 0 || bytes == 0) return;

    const auto [shape, order] = definition();
    Shape extents;
    Shape steps;
    for (const int64_t entry : order) {
      const int64_t axis = entry < 0 ? entry + std::ssize(shape) : entry;
      extents.push_back(shape[axis]);
      steps.push_back(static_cast<int64_t>(width) *
                      count_of({shape.begin() + axis + 1, shape.end()}));
    }
    constexpr std::array kByWidth{gathers<1>, gathers<2>, gathers<4>, gathers<8>, gathers<16>};
    const char* result = output_.data();
    EXPECT_TRUE(kByWidth[__builtin_ctzl(width)](reinterpret_cast<const char*>(input_.data()),
                                                result, extents.data(), steps.data(),
                                                extents.size()))
        << row.text;
  }

 private:
  static constexpr std::string_view kGuard = "################";

  uint64_t noise_ = 1;
  std::vector<uint64_t> input_;
  std::string output_;
};

class CannCasesOnChip : public CannCases, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(, CannCasesOnChip, testing::Values("", "ascend910b", "ascend950"));

TEST_P(CannCasesOnChip, Permute) {
  const OnChip chip(GetParam());
  aclGetRecentErrMsg();
  const std::vector<Row> rows = read_rows("permute.txt");
  ASSERT_EQ(rows.size(), 292U);
  for (const Row& row : rows) {
    // The larger ones add only time.
    if (*GetParam() != 0 && count_of(row.shape.value_or(Shape{})) > 1 << 20) continue;
    const Shape order = row.argument.value_or(Shape{});
    const Ints dims(order);
    check(
        row,
        [&](aclTensor* self, aclTensor* out) {
          return REAXIS_CALL(aclnnPermute, self, row.argument ? dims.get() : nullptr, out);
        },
        [&] { return std::pair(row.shape.value_or(Shape{}), order); });
  }
}

TEST_F(CannCases, ChannelShuffle) {
  aclGetRecentErrMsg();
  const std::vector<Row> rows = read_rows("channel_shuffle.txt");
  ASSERT_EQ(rows.size(), 219U);
  for (const Row& row : rows) {
    const int64_t groups = row.argument.value_or(Shape{}).at(0);
    const Shape shape = row.shape.value_or(Shape{});
    check(
        row,
        [&](aclTensor* self, aclTensor* out) {
          return REAXIS_CALL(aclnnChannelShuffle, self, groups, out);
        },
        [&] {
          const int64_t inner = count_of({shape.begin() + 2, shape.end()});
          return std::pair(Shape{shape[0], groups, shape[1] / groups, inner}, Shape{0, 2, 1, 3});
        });
  }
}

}  // namespace
}  // namespace reaxis::test
