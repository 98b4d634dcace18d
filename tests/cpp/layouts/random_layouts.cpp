#include "layouts/random_layouts.hpp"

#include "core/integer.hpp"

namespace reaxis::test {
namespace {

Dims loose_strides(RandomProblems& random, const Dims& shape, DType dtype) {
  if (!random.one_in(3)) return dense_strides(shape, dtype);
  Dims strides = shape;
  Index step = dtype.width();
  for (const Index axis : random.axes(shape.size())) {
    strides[axis] = random.one_in(4) ? -step : step;
    step = step * shape[axis] + random.pick({0, 0, 1, 16});
  }
  return strides;
}

StoredTensor random_storage(RandomProblems& random, const Dims& logical, DType dtype) {
  StoredTensor stored;
  Dims weights = Dims::filled(logical.size(), 1);
  for (Index blocks = random.between(0, 3); blocks > 0; --blocks) {
    const auto axis = static_cast<int>(random.between(0, logical.size() - 1));
    const Index block = random.pick({1, 2, 3, 4, 4, 6, 8, 16});
    stored.digits.insert(stored.digits.begin(), {axis, block, weights[axis]});
    stored.tag.insert(0, std::to_string(block) + static_cast<char>('a' + axis));
    weights[axis] *= block;
  }
  for (const Index axis : random.axes(logical.size())) {
    const Index outer = ceil_div(logical[axis], weights[axis]);
    stored.digits.insert(stored.digits.begin(), {static_cast<int>(axis), outer, weights[axis]});
    stored.tag.insert(0, 1, static_cast<char>('a' + axis));
  }
  Dims shape;
  for (const StoredTensor::Digit& digit : stored.digits) shape.push_back(digit.extent);
  stored.tensor = {shape, loose_strides(random, shape, dtype), dtype};
  return stored;
}

}  // namespace

Index StoredTensor::offset_of(const Dims& logical_index) const {
  Index offset = 0;
  for (int i = 0; i < tensor.rank(); ++i) {
    const Digit& digit = digits[i];
    offset += logical_index[digit.axis] / digit.weight % digit.extent * tensor.strides[i];
  }
  return offset;
}

RandomConversion::RandomConversion(RandomProblems& random, DType dtype) {
  const Index rank = random.between(1, 4);
  const Index longest[] = {300, 50, 18, 9};
  while (logical.size() < rank) logical.push_back(random.between(1, longest[rank - 1]));
  src = random_storage(random, logical, dtype);
  dst = random_storage(random, logical, dtype);
}

Problem RandomConversion::lower() const {
  const bool plain = dst.tensor.rank() == logical.size();
  return lower_convert(src.tensor, dst.tensor,
                       {src.tag, dst.tag, plain ? dst.tensor.shape : logical});
}

}  // namespace reaxis::test
