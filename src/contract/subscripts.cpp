// Formulas and axes as labels, and the labels of two operands as indices.
#include <bitset>

#include "contract/indices.hpp"
#include "core/fail.hpp"
#include "core/integer.hpp"
#include "core/text.hpp"
#include "ops/kind.hpp"

namespace reaxis {
namespace {

// A letter is its own label. The axes of "..." follow, counted from the last.
constexpr Index kFirstUnnamed = 128;
constexpr Index kLabelCount = kFirstUnnamed + kMaxRank;
constexpr int kNoEllipsis = -1;

// A plain loop is done with this many terms before BLAS has begun. Where the batch is adjacent in
// memory, and long, the loop runs along it in vectors, and wins for more terms and for any dot.
constexpr double kMaxLoopedTerms = 16;
constexpr double kMaxVectorTerms = 256;
constexpr Index kMinVectorLength = 16;

class Formula {
 public:
  explicit Formula(std::string_view text) : text_(text) {}

  // `labels` has a place for each operand, and one for the result.
  void read(std::span<const int> ranks, std::span<Dims* const> labels) {
    const std::size_t arrow = text_.find("->");
    std::string_view rest = text_.substr(0, arrow);
    if (std::ranges::count(rest, ',') + 1 != std::ssize(ranks)) {
      refuse("formula ", quote(text_), " is not for ", ranks.size(), " operands");
    }
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      const std::string_view term = rest.substr(0, rest.find(','));
      read_operand(term, ranks[i], *labels[i]);
      rest.remove_prefix(std::min(term.size() + 1, rest.size()));
    }
    if (arrow == std::string_view::npos) return imply_result(*labels.back());
    read_result(text_.substr(arrow + 2), *labels.back());
  }

 private:
  // Returns how many letters come before the "...".
  int read_letters(std::string_view term, Dims& labels) const {
    int ellipsis = kNoEllipsis;
    for (std::size_t i = 0; i < term.size(); ++i) {
      const char letter = term[i];
      if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z')) {
        labels.push_back(letter);
      } else if (ellipsis == kNoEllipsis && term.substr(i, 3) == "...") {
        ellipsis = labels.size();
        i += 2;
      } else if (letter != ' ') {
        refuse(quote(term), " in formula ", quote(text_), " may hold only letters and one '...'");
      }
    }
    return ellipsis;
  }

  static void insert_unnamed(Dims& labels, int position, int count) {
    for (int i = count - 1; i >= 0; --i) labels.push_back(kFirstUnnamed + i);
    std::rotate(labels.begin() + position, labels.end() - count, labels.end());
  }

  void read_operand(std::string_view term, int rank, Dims& labels) {
    const int ellipsis = read_letters(term, labels);
    const int unnamed = rank - labels.size();
    if (unnamed < 0 || (unnamed > 0 && ellipsis == kNoEllipsis)) {
      refuse(quote(term), " in formula ", quote(text_), " does not fit an operand of rank ", rank);
    }
    for (const Index label : labels) (seen_[label] ? repeated_ : seen_).set(label);
    if (unnamed > 0) insert_unnamed(labels, ellipsis, unnamed);
    unnamed_ = std::max(unnamed_, unnamed);
  }

  void imply_result(Dims& labels) const {
    insert_unnamed(labels, 0, unnamed_);
    for (Index label = 'A'; label <= 'z'; ++label) {
      if (seen_[label] && !repeated_[label]) labels.push_back(label);
    }
  }

  void read_result(std::string_view term, Dims& labels) {
    const int ellipsis = read_letters(term, labels);
    for (const Index label : labels) {
      if (!seen_[label]) {
        refuse("the result of formula ", quote(text_), " has '", static_cast<char>(label),
               "' twice, or no operand has it");
      }
      seen_.reset(label);
    }
    if (unnamed_ == 0) return;
    if (ellipsis == kNoEllipsis) refuse("the result of formula ", quote(text_), " needs a '...'");
    insert_unnamed(labels, ellipsis, unnamed_);
  }

  std::string_view text_;
  std::bitset<kFirstUnnamed> seen_;
  std::bitset<kFirstUnnamed> repeated_;
  int unnamed_ = 0;
};

// The extent of each label.
class Labelled {
 public:
  Labelled(const Subscripts& subscripts, const Dims& a_shape, const Dims& b_shape) {
    add(contraction::kA, subscripts.a, a_shape);
    add(contraction::kB, subscripts.b, b_shape);
    for (const Index label : subscripts.a) {
      if (!has_[contraction::kB][label]) continue;
      const Index in_a = extents_[contraction::kA][label];
      const Index in_b = extents_[contraction::kB][label];
      if (in_a == in_b || (subscripts.broadcasts && (in_a == 1 || in_b == 1))) continue;
      refuse("shapes ", a_shape, " and ", b_shape, " do not agree: an index has extents ", in_a,
             " and ", in_b);
    }
    for (const Index label : subscripts.result) {
      if (label < 0 || label >= kLabelCount || is_kept(label) ||
          !(has_[contraction::kA][label] || has_[contraction::kB][label])) {
        refuse("the result has label ", label, " twice, or no operand has it");
      }
      has_[contraction::kC].set(label);
    }
  }

  [[nodiscard]] bool is_kept(Index label) const { return has_[contraction::kC][label]; }
  [[nodiscard]] Index extent_in(int operand, Index label) const {
    return has_[operand][label] ? extents_[operand][label] : 1;
  }
  [[nodiscard]] Index extent(Index label) const {
    const Index in_a = extent_in(contraction::kA, label);
    return in_a != 1 ? in_a : extent_in(contraction::kB, label);
  }

  [[nodiscard]] contraction::Role role(Index label) const {
    using namespace contraction;
    if (!is_kept(label)) return kDepth;
    return extent_in(kB, label) == 1 ? kRows : extent_in(kA, label) == 1 ? kColumns : kBatch;
  }

 private:
  void add(int operand, const Dims& labels, const Dims& shape) {
    if (labels.size() != shape.size()) {
      refuse("there are ", labels.size(), " labels for shape ", shape);
    }
    for (int axis = 0; axis < shape.size(); ++axis) {
      const Index label = labels[axis];
      if (label < 0 || label >= kLabelCount) {
        refuse("a label must be from 0 to ", kLabelCount - 1, ", not ", label);
      }
      if (has_[operand][label] && extents_[operand][label] != shape[axis]) {
        refuse("the axes of a diagonal of shape ", shape, " are not equally long");
      }
      has_[operand].set(label);
      extents_[operand][label] = shape[axis];
    }
  }

  std::bitset<kLabelCount> has_[3];
  Index extents_[2][kLabelCount];
};

}  // namespace

std::vector<Dims> einsum_labels(std::string_view formula, std::span<const int> ranks) {
  std::vector<Dims> labels(ranks.size() + 1);
  std::vector<Dims*> places;
  places.reserve(labels.size());
  for (Dims& own : labels) places.push_back(&own);
  Formula(formula).read(ranks, places);
  return labels;
}

Subscripts Subscripts::einsum(std::string_view formula, int a_rank, int b_rank) {
  Subscripts all;
  Formula(formula).read(std::array{a_rank, b_rank}, std::array{&all.a, &all.b, &all.result});
  return all;
}

Subscripts Subscripts::tensordot(const Dims& a_axes, const Dims& b_axes, int a_rank, int b_rank) {
  if (a_axes.size() != b_axes.size()) refuse("axes ", a_axes, " and ", b_axes, " make no pairs");
  Subscripts all;
  all.broadcasts = false;
  for (int axis = 0; axis < a_rank; ++axis) all.a.push_back(axis);
  for (int axis = 0; axis < b_rank; ++axis) all.b.push_back(a_rank + axis);
  std::bitset<kLabelCount> summed;
  for (int i = 0; i < a_axes.size(); ++i) {
    const int label = ops::checked_axis(a_axes[i], a_rank);
    Index& partner = all.b[ops::checked_axis(b_axes[i], b_rank)];
    if (summed[label] || summed[partner]) refuse("axes ", a_axes, " or ", b_axes, " repeat one");
    summed.set(partner = label);
  }
  for (const Dims* labels : {&all.a, &all.b}) {
    for (const Index label : *labels) {
      if (!summed[label]) all.result.push_back(label);
    }
  }
  return all;
}

Dims Subscripts::result_shape(const Dims& a_shape, const Dims& b_shape) const {
  const Labelled labelled(*this, a_shape, b_shape);
  Dims shape = result;
  for (Index& entry : shape) entry = labelled.extent(entry);
  return shape;
}

bool Subscripts::is_product(const TensorDesc& a_tensor, const TensorDesc& b_tensor) const {
  using namespace contraction;
  const Labelled labelled(*this, a_tensor.shape, b_tensor.shape);
  std::array<double, 4> lengths{1, 1, 1, 1};
  std::bitset<kLabelCount> counted;
  int with_adjacent_batch = 0;
  for (const auto& [labels, tensor] : {std::pair(&a, &a_tensor), std::pair(&b, &b_tensor)}) {
    for (int axis = 0; axis < labels->size(); ++axis) {
      const Index label = (*labels)[axis];
      const Index extent = labelled.extent(label);
      const Role role = labelled.role(label);
      if (role == kDepth && labelled.extent_in(kA, label) != labelled.extent_in(kB, label))
        return false;
      if (!counted[label]) lengths[role] *= static_cast<double>(extent);
      counted.set(label);
      if (role == kBatch && extent >= kMinVectorLength &&
          tensor->strides[axis] == tensor->dtype.width()) {
        ++with_adjacent_batch;
      }
    }
  }
  if (lengths[kDepth] == 1) return false;
  if (lengths[kBatch] < kMinVectorLength) return true;
  const double terms = lengths[kRows] * lengths[kColumns] * lengths[kDepth];
  if (with_adjacent_batch < 2) return terms > kMaxLoopedTerms;
  return terms > kMaxVectorTerms && terms > lengths[kDepth];
}

namespace contraction {
namespace {

void merge(Indices& indices) {
  for (int faster = 0; faster < indices.size(); ++faster) {
    for (int slower = 0; slower < indices.size(); ++slower) {
      if (slower == faster || !continues(indices[faster], indices[slower])) continue;
      indices[faster].extent *= indices[slower].extent;
      std::rotate(&indices[slower], &indices[slower] + 1, indices.end());
      indices.pop_back();
      if (slower < faster) --faster;
      slower = -1;
    }
  }
}

}  // namespace

Indices indices_of(const Subscripts& subscripts, const TensorDesc& a, const TensorDesc& b,
                   const TensorDesc& c) {
  const Labelled labelled(subscripts, a.shape, b.shape);
  const Dims* const labels[] = {&subscripts.a, &subscripts.b, &subscripts.result};
  const TensorDesc* const tensors[] = {&a, &b, &c};
  Indices indices;
  std::bitset<kLabelCount> known;
  std::uint8_t places[kLabelCount];
  Index work = 1;
  for (const int tensor : kTensors) {
    for (int axis = 0; axis < tensors[tensor]->rank(); ++axis) {
      if (tensors[tensor]->shape[axis] == 1) continue;
      const Index label = (*labels[tensor])[axis];
      if (!known[label]) {
        const Index extent = labelled.extent(label);
        if (__builtin_mul_overflow(work, extent, &work)) refuse("the sum has over 2^63 terms");
        known.set(label);
        places[label] = static_cast<std::uint8_t>(indices.size());
        indices.push_back({extent, {0, 0, 0}, labelled.role(label)});
      }
      // A diagonal steps along all of its axes.
      indices[places[label]].strides[tensor] += tensors[tensor]->strides[axis];
    }
  }
  merge(indices);
  return indices;
}

}  // namespace contraction
}  // namespace reaxis
