#include "ops/tracing.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/integer.hpp"

namespace reaxis {

const char* to_string(Step::Verb verb) {
  constexpr const char* kNames[] = {
      "reshape",     "transpose", "broadcast",    "sum",  "pad",  "slice",  "dense", "stack",
      "concatenate", "split",     "reshape_each", "flip", "roll", "extend", "fold"};
  return kNames[static_cast<int>(verb)];
}

namespace ops {
namespace {

using Operator = Symbol::Operator;
using Verb = Step::Verb;

Extent combined(const Extent& a, Operator how, const Extent& b) {
  if (a.symbol || b.symbol) return (a.symbol ? a.symbol : b.symbol)->combine(a, how, b);
  if (how == Operator::divide) {
    if (b.value <= 0) refuse("an extent of ", a.value, " cannot be divided by ", b.value);
    return floor_div(a.value, b.value);
  }
  Index result = 0;
  const bool overflows = how == Operator::add ? __builtin_add_overflow(a.value, b.value, &result)
                         : how == Operator::subtract
                             ? __builtin_sub_overflow(a.value, b.value, &result)
                             : __builtin_mul_overflow(a.value, b.value, &result);
  if (overflows) refuse("an extent overflows 64 bits");
  return result;
}

std::vector<int> flattened(const Factoring::Groups& groups) {
  std::vector<int> factors;
  for (const auto& group : groups) factors.insert(factors.end(), group.begin(), group.end());
  return factors;
}

bool regroups(const Factoring::Groups& groups) {
  return std::ranges::any_of(groups, [](const auto& group) { return group.size() != 1; });
}

Extents positions_in(const std::vector<int>& all, const std::vector<int>& wanted) {
  Extents positions;
  for (const int factor : wanted) {
    positions.emplace_back(std::ranges::find(all, factor) - all.begin());
  }
  return positions;
}

void add_transposition(Steps& steps, const std::vector<int>& before,
                       const std::vector<int>& after) {
  if (before != after) steps.push_back({Verb::transpose, {positions_in(before, after)}});
}

}  // namespace

Extent operator+(const Extent& a, const Extent& b) {
  return b.is(0) ? a : a.is(0) ? b : combined(a, Operator::add, b);
}

Extent operator-(const Extent& a, const Extent& b) {
  return b.is(0) ? a : combined(a, Operator::subtract, b);
}

Extent operator*(const Extent& a, const Extent& b) {
  return b.is(1) ? a : a.is(1) ? b : combined(a, Operator::multiply, b);
}

Extent operator/(const Extent& a, const Extent& b) {
  return b.is(1) ? a : combined(a, Operator::divide, b);
}

Extent product(const Extents& extents) {
  Extent all = 1;
  for (const Extent& extent : extents) all = all * extent;
  return all;
}

Dims values_of(const Extents& extents) {
  Dims values;
  for (const Extent& extent : extents) values.push_back(extent.value);
  return values;
}

std::vector<std::optional<Extent>> known_extents(const detail::Regrouping& regrouping) {
  std::vector<std::optional<Extent>> known;
  known.reserve(regrouping.factors.size());
  for (const auto& factor : regrouping.factors) known.emplace_back(factor.extent);
  return known;
}

Regrouped::Regrouped(const detail::Regrouping& regrouping, Extents shape, bool pads)
    : Regrouped(regrouping, known_extents(regrouping), std::move(shape), pads) {}

Regrouped::Regrouped(const detail::Regrouping& regrouping, std::vector<std::optional<Extent>> known,
                     Extents shape, bool pads)
    : factoring_{{}, {}, regrouping.from, regrouping.to}, shape_(std::move(shape)) {
  if (shape_.size() != regrouping.from.size()) {
    refuse("shape ", values_of(shape_), " should have rank ", regrouping.from.size());
  }
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    const std::vector<int>& group = regrouping.from[axis];
    std::vector<int> open;
    Extent whole = 1;
    for (const int factor : group) {
      if (known[factor]) {
        whole = whole * *known[factor];
      } else {
        open.push_back(factor);
      }
    }
    const bool rounds_up = pads && group.size() > 1;
    if (open.size() == 1) {
      const Extent rest = (rounds_up ? shape_[axis] + (whole - 1) : shape_[axis]) / whole;
      known[open[0]] = rest;
      if (rounds_up) whole = whole * rest;
    }
    padding_.push_back(rounds_up && open.size() <= 1 ? whole - shape_[axis] : 0);
  }
  std::string missing;
  for (std::size_t factor = 0; factor < known.size(); ++factor) {
    const std::string& name = factoring_.names.emplace_back(regrouping.factors[factor].name);
    if (!known[factor]) missing += (missing.empty() ? "" : ", ") + name;
    factoring_.extents.push_back(known[factor].value_or(0));
  }
  if (!missing.empty()) refuse("the pattern needs more sizes: it leaves ", missing, " open");
}

void Regrouped::forward(Steps& steps) const {
  std::vector<int> factors = flattened(factoring_.source);
  const std::vector<int> order = flattened(factoring_.result);
  const std::vector<int> repeats = repeated();
  if (is_padded()) steps.push_back({Verb::pad, {Extents(shape_.size()), padding_}});
  if (!repeats.empty() || regroups(factoring_.source)) {
    Extents apart = extents_at(factors);
    apart.resize(order.size(), 1);
    steps.push_back({Verb::reshape, {apart}});
  }
  factors.insert(factors.end(), repeats.begin(), repeats.end());
  add_transposition(steps, factors, order);
  if (!repeats.empty()) steps.push_back({Verb::broadcast, {extents_at(order)}});
  steps.push_back({Verb::dense});
  if (regroups(factoring_.result)) steps.push_back({Verb::reshape, {result_shape()}});
}

void Regrouped::backward(Steps& steps) const {
  std::vector<int> order = flattened(factoring_.result);
  const std::vector<int> repeats = repeated();
  if (regroups(factoring_.result)) steps.push_back({Verb::reshape, {extents_at(order)}});
  if (!repeats.empty()) steps.push_back({Verb::sum, {positions_in(order, repeats)}});
  for (const int factor : repeats) std::erase(order, factor);
  add_transposition(steps, order, flattened(factoring_.source));
  if (regroups(factoring_.source)) steps.push_back({Verb::reshape, {joined(factoring_.source)}});
  if (is_padded()) steps.push_back({Verb::slice, {Extents(shape_.size()), shape_}});
}

Extents Regrouped::extents_at(const std::vector<int>& factors) const {
  Extents extents;
  for (const int factor : factors) extents.push_back(factoring_.extents[factor]);
  return extents;
}

Extents Regrouped::joined(const Factoring::Groups& groups) const {
  Extents shape;
  for (const auto& group : groups) shape.push_back(product(extents_at(group)));
  return shape;
}

std::vector<int> Regrouped::repeated() const {
  std::vector<int> factors = flattened(factoring_.result);
  for (const int kept : flattened(factoring_.source)) std::erase(factors, kept);
  return factors;
}

bool Regrouped::is_padded() const {
  return !std::ranges::all_of(padding_, [](const Extent& zeros) { return zeros.is(0); });
}

Extents largest_source(const detail::Regrouping& regrouping, const Extents& result_shape) {
  const std::vector<int> order = flattened(regrouping.to);
  if (order.size() != result_shape.size()) {
    refuse("shape ", values_of(result_shape), " should have rank ", order.size());
  }
  Extents shape;
  for (const auto& group : regrouping.from) {
    Extent extent = 1;
    for (const Extent& at : positions_in(order, group)) extent = extent * result_shape[at.value];
    shape.push_back(extent);
  }
  return shape;
}

}  // namespace ops
}  // namespace reaxis
