// Any formula is either refused, or gives the plain sum, by products that a BLAS would accept.
#include <cmath>
#include <map>

#include "input.hpp"
#include "support/matrix_products.hpp"

namespace reaxis::fuzz {
namespace {

// Enough for threads, and so for slabs.
constexpr Index kMaxTerms = 200'000;

using Positions = std::map<Index, Index>;

// Floats in any order of axes, some with gaps or backwards.
class Strided {
 public:
  Strided(const Dims& labels, const Dims& shape, Input& input)
      : labels_(labels), shape_(shape), steps_(shape) {
    Index size = 1;
    int gaps = 0;
    for (const Index axis : input.order(shape.size())) {
      const bool is_backwards = input.one_in(16);
      if (gaps < 2 && input.one_in(8)) size += ++gaps;
      steps_[axis] = is_backwards ? -size : size;
      const Index extent = std::max<Index>(shape[axis], 1);
      if (is_backwards) first_ += (extent - 1) * size;
      size *= extent;
    }
    values_.resize(size);
    for (Index i = 0; i < size; ++i) values_[i] = static_cast<float>(i % 7 - 3);
  }

  View view() {
    Dims strides = steps_;
    for (Index& stride : strides) stride *= Index{sizeof(float)};
    return {&values_[first_], shape_, strides};
  }

  float& at(const Positions& positions) {
    Index place = first_;
    for (int i = 0; i < shape_.size(); ++i) {
      if (shape_[i] > 1) place += positions.at(labels_[i]) * steps_[i];
    }
    return values_[place];
  }

  [[nodiscard]] const std::vector<float>& values() const { return values_; }

 private:
  Dims labels_;
  Dims shape_;
  Dims steps_;
  Index first_ = 0;
  std::vector<float> values_;
};

template <class Use>
void for_each_position(const Positions& extents, Use use) {
  Positions positions = extents;
  for (auto& [label, position] : positions) {
    if (std::exchange(position, 0) == 0) return;
  }
  for (bool has_more = true; has_more;) {
    use(positions);
    has_more = std::ranges::any_of(positions, [&](auto& own) {
      own.second = (own.second + 1) % extents.at(own.first);
      return own.second != 0;
    });
  }
}

// As many axes as the term has letters, and a few for a "...".
int rank_for(std::string_view term, Input& input) {
  const auto letters = std::ranges::count_if(term, [](char c) { return c != ' ' && c != '.'; });
  const bool has_more = term.find('.') != std::string_view::npos || input.one_in(64);
  return static_cast<int>(letters + (has_more ? input.between(0, 3) : 0));
}

void check_einsum(Input input) {
  const std::string_view operands = input.text().substr(0, input.text().find("->"));
  const std::size_t comma = std::min(operands.find(','), operands.size());
  const int a_rank = rank_for(operands.substr(0, comma), input);
  const int b_rank = rank_for(operands.substr(std::min(comma + 1, operands.size())), input);
  const auto labels =
      unless_refused([&] { return Subscripts::einsum(input.text(), a_rank, b_rank); });
  if (!labels) return;

  Positions extents;
  Index room = kMaxTerms;
  const auto shape_of = [&](const Dims& term) {
    Dims shape;
    for (const Index label : term) {
      // A diagonal takes the memory of all its axes.
      const auto count =
          std::max(std::ranges::count(labels->a, label), std::ranges::count(labels->b, label));
      if (!extents.contains(label)) {
        Index extent = input.pick({3, 2, 1, 4, 5, 17, 40, 131, 700, 0});
        const auto size = [&] {
          return std::pow(static_cast<double>(extent), static_cast<double>(count));
        };
        while (size() > static_cast<double>(room)) extent /= 2;
        room /= std::max(static_cast<Index>(size()), Index{1});
        extents[label] = extent;
      }
      const bool is_shared = &term == &labels->b && std::ranges::count(labels->a, label) > 0;
      shape.push_back(is_shared && count == 1 && input.one_in(16) ? 1 : extents[label]);
    }
    return shape;
  };
  const Dims a_shape = shape_of(labels->a);
  const Dims b_shape = shape_of(labels->b);
  Strided a(labels->a, a_shape, input);
  Strided b(labels->b, b_shape, input);
  Strided got(labels->result, labels->result_shape(a_shape, b_shape), input);

  Strided expected = got;
  Positions kept;
  for (const Index label : labels->result) kept[label] = extents[label];
  for_each_position(kept, [&](const Positions& at) { expected.at(at) = 0; });
  for_each_position(extents, [&](const Positions& at) { expected.at(at) += a.at(at) * b.at(at); });

  const auto multiply = [](const Product& product) {
    require(test::multiply_floats(product), "BLAS would take the product");
  };
  const Multiplier multiplier{multiply, input.pick({INT64_MAX, 0, 512})};
  static_cast<void>(labels->is_product(a.view(), b.view()));
  contract(*labels, a.view(), b.view(), got.view(), multiplier,
           {.threads = static_cast<int>(input.pick({3, 1, 16}))});
  require(got.values() == expected.values(), "it is the sum, and the gaps are untouched",
          input.text());
}

}  // namespace
}  // namespace reaxis::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  reaxis::fuzz::check_einsum({data, size});
  return 0;
}
