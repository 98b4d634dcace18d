// The text names two layouts, with a space between them. Each is either refused, or stores a tensor
// without loss; and converting from one to the other equals going by way of ND.
#include <numeric>

#include "input.hpp"

namespace reaxis::fuzz {
namespace {

constexpr Index kMaxStoredElements = 4000;
constexpr std::uint16_t kUnwritten = 0xFFFF;

struct Tensor {
  Dims shape;
  std::vector<std::uint16_t> values;
};

Tensor converted(const Tensor& source, const Conversion& conversion) {
  Tensor result{converted_shape(source.shape, conversion, kUInt16), {}};
  result.values.resize(element_count(result.shape), kUnwritten);
  convert({source.values.data(), source.shape}, {result.values.data(), result.shape}, conversion);
  return result;
}

std::optional<Layout> parse(std::string_view text, Input& input) {
  std::optional<Index> c0;
  if (input.one_in(3)) c0 = input.one_in(8) ? input.extreme() : input.between(1, 33);
  std::optional<Layout> layout = unless_refused([&] { return Layout(text, c0); });
  if (!layout) return layout;
  require(Layout(layout->full_name(), c0) == *layout, "a layout's name parses to itself", text);
  require(Layout(layout->tag()).tag() == layout->tag(), "a layout's tag parses to itself", text);
  return layout;
}

// Nothing if the layout does not suit the tensor's rank, or pads it beyond what is quick to check.
std::optional<Tensor> stored_as(const Layout& layout, const Tensor& plain) {
  const Conversion there{"ND", layout};
  const auto shape = unless_refused([&] { return converted_shape(plain.shape, there, kUInt16); });
  if (!shape || element_count(*shape) > kMaxStoredElements) return std::nullopt;
  auto stored = unless_refused([&] { return converted(plain, there); });
  if (!stored) return stored;

  const Index zeros = std::count(stored->values.begin(), stored->values.end(), 0);
  require(zeros == std::ssize(stored->values) - std::ssize(plain.values), "the padding is zeros",
          layout.name(), to_string(plain.shape));
  require(converted(*stored, {layout, "ND", plain.shape}).values == plain.values,
          "a round trip is exact", layout.name(), to_string(plain.shape));
  return stored;
}

void check_extreme_shape(const Layout& from, const Layout& to, Dims shape, Input& input) {
  for (Index& extent : shape) extent = input.one_in(3) ? input.extreme() : extent;
  unless_refused([&] { return logical_shape(shape, {from, to}); });
  unless_refused([&] {
    const Dims src = from.storage_shape(shape, kUInt8);
    const Dims dst = to.storage_shape(shape, kUInt8);
    return lower_convert({src, kUInt8}, {dst, kUInt8}, {from, to, to.is_plain() ? dst : shape});
  });
}

void check_layouts(Input input) {
  const std::string_view text = input.text();
  const std::size_t space = text.find(' ');
  const auto from = parse(text.substr(0, space), input);
  const auto to = parse(space == std::string_view::npos ? "ND" : text.substr(space + 1), input);
  if (!from || !to) return;

  Tensor plain;
  Index room = kMaxStoredElements;
  for (Index rank = input.pick({4, 2, 3, 5, 1, 0, 6, 12}); rank > 0; --rank) {
    plain.shape.push_back(std::min(room, input.one_in(2) ? input.between(1, 40) : 2));
    room /= plain.shape.back();
  }
  plain.values.resize(element_count(plain.shape));
  std::iota(plain.values.begin(), plain.values.end(), 1);
  check_extreme_shape(*from, *to, plain.shape, input);

  const auto source = stored_as(*from, plain);
  const auto expected = stored_as(*to, plain);
  // What FRACTAL_Z means depends on the other layout.
  if (!source || !expected || from->full_name() == "FRACTAL_Z" || to->full_name() == "FRACTAL_Z")
    return;
  const Conversion direct{*from, *to, to->is_plain() ? expected->shape : plain.shape};
  const auto result = unless_refused([&] { return converted(*source, direct); });
  require(!result || result->values == expected->values, "one pass equals two", text,
          to_string(plain.shape));
}

}  // namespace
}  // namespace reaxis::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  reaxis::fuzz::check_layouts({data, size});
  return 0;
}
