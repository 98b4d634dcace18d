#include "reaxis/operation.hpp"

#include <gtest/gtest.h>

#include <random>

#include "core/fail.hpp"
#include "core/order.hpp"
#include "support/counting.hpp"
#include "support/reference.hpp"

namespace reaxis::test {
namespace {

using Values = std::vector<std::int32_t>;

struct Tensor {
  Dims shape;
  Values values;

  [[nodiscard]] ConstView view() const { return {values.data(), shape}; }
  friend bool operator==(const Tensor&, const Tensor&) = default;
};

Tensor counted(const Dims& shape) { return {shape, counting(element_count(shape), 1)}; }

std::vector<Tensor> run_on_all(const Operation& operation, const std::vector<Tensor>& sources) {
  std::vector<ConstView> read;
  read.reserve(sources.size());
  for (const Tensor& source : sources) read.push_back(source.view());
  std::vector<Tensor> results;
  for (const Dims& shape : operation.result_shapes(read, kInt32)) {
    results.push_back({shape, Values(element_count(shape), -1)});
  }
  std::vector<View> written;
  written.reserve(results.size());
  for (Tensor& result : results) written.emplace_back(result.values.data(), result.shape);
  operation.run(read, written);
  return results;
}

Tensor run_on(const Operation& operation, const Tensor& source) {
  return run_on_all(operation, {source})[0];
}

TEST(Operation, SlicesAndPads) {
  const Tensor x = counted({2, 4});
  EXPECT_EQ(run_on(Operation::slice(-1, 1, 2), x).values, (Values{2, 3, 6, 7}));
  EXPECT_EQ(run_on(Operation::slice(1, 3, 2, -2), x).values, (Values{4, 2, 8, 6}));
  EXPECT_EQ(run_on(Operation::slice(0, 2, 0), x).shape, (Dims{0, 4}));
  EXPECT_EQ(run_on(Operation::pad(0, 1, 0), x).values,
            (Values{0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8}));
  EXPECT_EQ(run_on(Operation::pad(0, 1, 2, 1), counted({3})).values,
            (Values{0, 1, 0, 2, 0, 3, 0, 0}));
}

TEST(Operation, JoinsAndSplits) {
  const std::vector<Tensor> parts{counted({2, 1}), counted({2, 0}), counted({2, 2})};
  const Tensor whole = run_on_all(Operation::concatenate(-1), parts)[0];
  EXPECT_EQ(whole, (Tensor{{2, 3}, {1, 1, 2, 2, 3, 4}}));
  EXPECT_EQ(run_on_all(Operation::split(1, {1, 0, -1}), {whole}), parts);

  const std::vector<Tensor> items{{{2}, {1, 2}}, {{2}, {3, 4}}};
  const Operation columns = Operation::stack().then(Operation::permutation());
  const Tensor matrix = run_on_all(columns, items)[0];
  EXPECT_EQ(matrix.values, (Values{1, 3, 2, 4}));
  const std::vector<ConstView> views{items[0].view(), items[1].view()};
  EXPECT_EQ(run_on_all(columns.inverse(views, kInt32), {matrix}), items);
}

class RandomOperations {
 public:
  explicit RandomOperations(unsigned seed) : random_(seed) {}

  Index below(Index limit) { return static_cast<Index>(random_() % limit); }

  Operation next(const Dims& shape, bool may_repeat) {
    const Index axis = below(shape.size());
    const Index extent = shape[axis];
    switch (below(may_repeat ? 9 : 8)) {
      case 0: {
        Dims axes = identity_order(shape.size());
        std::shuffle(axes.begin(), axes.end(), random_);
        return Operation::permutation(axes);
      }
      case 1: {
        const Index step = 1 + below(3);
        const Index start = below(extent);
        return below(2) == 0 ? Operation::slice(axis, start, (extent - 1 - start) / step + 1, step)
                             : Operation::slice(axis, start, start / step + 1, -step);
      }
      case 2:
        return Operation::pad(axis, below(3), below(3), below(2));
      case 3:
        return Operation::reshape(reversed(shape));
      case 4:
        return Operation::pattern("(a p) ... b -> a ... (b p)", {{"p", 1 + below(3)}},
                                  {.pad = true});
      case 5:
        return Operation::layout({"ND", Layout("NZ", 4)})
            .then(Operation::pattern("... a b c d -> ... (a c) (b d)"));
      case 6: {
        const Index length = below(extent + 1);
        const Operation parts = Operation::split(axis, {length, -1});
        return parts.then(Operation::concatenate(axis));
      }
      case 7:
        return Operation::permutation();
      default:
        return Operation::pattern("a ... -> (a 2) ...", {}, {.repeat = true});
    }
  }

 private:
  std::mt19937 random_;
};

TEST(Operation, AChainIsItsLinksInTurnAndItsInverseIsTheAdjoint) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    SCOPED_TRACE(seed);
    RandomOperations random(seed);
    const bool may_repeat = seed % 2 == 0;
    const Tensor x = counted({1 + random.below(4), 1 + random.below(6), 1 + random.below(6)});
    Operation chain = random.next(x.shape, may_repeat);
    Tensor y = run_on(chain, x);
    for (int link = 0; link < 2; ++link) {
      const Operation next = random.next(y.shape, may_repeat);
      chain = chain.then(next);
      y = run_on(next, y);
    }
    ASSERT_EQ(run_on(chain, x), y);
    if (may_repeat) continue;

    // Each element of x is its own position, so y tells where a gradient must go.
    const Tensor gradient = counted(y.shape);
    Tensor expected{x.shape, Values(x.values.size(), 0)};
    for (std::size_t i = 0; i < y.values.size(); ++i) {
      if (y.values[i] != 0) expected.values[y.values[i] - 1] = gradient.values[i];
    }
    ASSERT_EQ(run_on(chain.inverse(x.view(), kInt32), gradient), expected);
  }
}

TEST(Operation, RoutesLeaveOutWhatDoesNotMeet) {
  const Operation regroup = Operation::concatenate(0).then(Operation::split(0, {1, 3}));
  const std::vector<TensorDesc> sources{{{2}, kInt32}, {{2}, kInt32}};
  const std::vector<TensorDesc> results{{{1}, kFloat32}, {{3}, kFloat32}};
  std::string pairs;
  for (const Route& route : regroup.routes(sources, results)) {
    pairs += concat(route.source, route.result, ' ');
    EXPECT_EQ(route.problem.dst_dtype, kFloat32);
  }
  EXPECT_EQ(pairs, "00 01 11 ");
}

TEST(Operation, ACastNamesTheResultsType) {
  const Operation halves = Operation::permutation().then(Operation::cast(kFloat32));
  const Tensor x = counted({2, 2});
  std::vector<float> y(4);
  halves.run(x.view(), {y.data(), x.shape});
  EXPECT_EQ(y, (std::vector<float>{1, 3, 2, 4}));
  EXPECT_TRUE(refuses([&] { run_on(halves, x); }, "casts to float32", ErrorCode::invalid_type));
  EXPECT_TRUE(refuses([&] { static_cast<void>(halves.then(halves)); }, "cast twice",
                      ErrorCode::unsupported));
}

TEST(Operation, TellsAPatternsAxes) {
  const Factoring heads =
      *Operation::pattern("... (h d) -> h ... d", {{"d", 4}}).factoring({5, 12});
  EXPECT_EQ(heads.names, (std::vector<std::string>{"", "h", "d"}));
  EXPECT_EQ(heads.extents[1].value, 3);
  EXPECT_EQ(heads.source, (Factoring::Groups{{0}, {1, 2}}));
  EXPECT_EQ(heads.result, (Factoring::Groups{{1}, {0}, {2}}));
  EXPECT_EQ(reversed_pattern("a 1 (b c)->(c a) b"), "(c a) b -> a 1 (b c)");
  EXPECT_EQ(pattern_sides("a ... -> (... a) 1").right,
            (std::vector<std::vector<std::string>>{{"...", "a"}, {}}));
}

TEST(Operation, SaysItselfInSteps) {
  const Operation operation =
      Operation::stack().then(Operation::pattern("n a -> (a n)")).then(Operation::pad(0, 0, 2));
  const Steps steps = operation.steps({{3}, {3}}, kInt32).value_or(Steps{});
  std::string verbs;
  for (const Step& step : steps) verbs += concat(step.verb, ' ');
  EXPECT_EQ(verbs, "stack transpose dense reshape pad dense ");
}

TEST(Operation, AnySpaceSeparatesNames) {
  for (const std::string space : {"\u00A0", "\u2009", "\u202F", "\u3000", "\u200B", "\v"}) {
    const std::string pattern = concat("\uFEFFa", space, "b", space, "->", space, "b a");
    EXPECT_EQ(Operation::pattern(pattern).result_shape({2, 3}), (Dims{3, 2}));
    EXPECT_EQ(Operation::pack("a" + space + "*").result_shape({2, 3, 4}), (Dims{2, 12}));
  }
}

TEST(Operation, NamesWhatIsWrong) {
  const Tensor x = counted({2, 3});
  const auto refused = [&](const Operation& operation, const std::vector<Tensor>& sources,
                           const char* words) {
    return refuses([&] { run_on_all(operation, sources); }, words);
  };
  EXPECT_TRUE(refused(Operation::slice(1, 2, 2), {x}, "has no 2 positions from 2"));
  EXPECT_TRUE(refused(Operation::pad(2, 1, 1), {x}, "axis 2 is out of range for rank 2"));
  EXPECT_TRUE(refused(Operation::pad(0, 0, 0, INT64_MAX), {x}, "overflows"));
  EXPECT_TRUE(refused(Operation::reshape({5}), {x}, "cannot be reshaped to [5]"));
  EXPECT_TRUE(refused(Operation::permutation(), {x, x}, "takes one source, not 2"));
  EXPECT_TRUE(refused(Operation::concatenate(0), {x, counted({3, 2})}, "all axes but 0"));
  EXPECT_TRUE(refused(Operation::stack(), {counted(Dims::filled(kMaxRank, 1))}, "limit on rank"));
  const Operation twice = Operation::pattern("a b -> a b 2", {}, {.repeat = true});
  EXPECT_TRUE(refuses([&] { static_cast<void>(twice.inverse(x.view(), kInt32)); }, "no inverse"));
}

}  // namespace
}  // namespace reaxis::test
