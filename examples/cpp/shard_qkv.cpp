// Cuts Megatron's fused QKV weight into q, k and v for each of two tensor-parallel ranks, in one
// pass a rank. Three groups do not divide, so the first rank gets two. Recipes do the same to
// files.
#include <array>
#include <iostream>
#include <numeric>
#include <reaxis/reaxis.hpp>
#include <vector>

using reaxis::Index;
using reaxis::Operation;

constexpr Index kGroups = 3;
constexpr Index kQueries = 4;  // heads of a group, beside its one key and one value
constexpr Index kWidth = 64;
constexpr Index kHidden = 768;
constexpr Index kRowsOfGroup = (kQueries + 2) * kWidth;

int main() {
  const reaxis::Dims shape{kGroups * kRowsOfGroup, kHidden};
  std::vector<float> fused(reaxis::element_count(shape));
  std::iota(fused.begin(), fused.end(), 0.0F);
  const std::array<reaxis::ConstView, 1> whole{reaxis::view(fused, shape)};

  bool is_right = true;
  for (const auto& [first, count] : {std::array<Index, 2>{0, 2}, {2, 1}}) {
    const Operation shard = Operation::pattern("(g r) i -> g r i", {{"g", kGroups}})
                                .then(Operation::slice(0, first, count))
                                .then(Operation::split(1, {kQueries * kWidth, kWidth, kWidth}));
    std::vector<std::vector<float>> qkv;
    std::vector<reaxis::View> results;
    for (const reaxis::Dims& part : shard.result_shapes(whole, reaxis::kFloat32)) {
      results.push_back(reaxis::view(qkv.emplace_back(reaxis::element_count(part)), part));
    }
    shard.run(whole, results);

    std::cout << "groups from " << first << ": " << qkv[0].size() / kHidden << " rows of q\n";
    is_right &= qkv[1][0] == fused[(first * kRowsOfGroup + kQueries * kWidth) * kHidden];
  }
  return is_right ? 0 : 1;
}
