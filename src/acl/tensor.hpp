#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "acl/data_types.hpp"
#include "acl/region.hpp"
#include "aclnn/acl_meta.h"

struct aclIntArray {
  std::vector<int64_t> values;
};

struct aclTensorList {
  std::vector<const aclTensor*> tensors;
};

struct aclScalar {
  aclDataType type;
  /// Zeros follow the value.
  std::array<std::byte, reaxis::kComplex128.width()> bytes;
};

namespace reaxis::acl {

/// As its creator described it, unchecked. Strides and the offset count elements.
struct Tensor {
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  int64_t offset;
  aclDataType type;
  aclFormat format;
  std::vector<int64_t> storage_shape;
  Address address;
};

/// An `aclTensor*` is a handle, because CANN's own examples destroy a list and then its tensors
/// again. One that is null or was destroyed is rejected with `status`.
std::shared_ptr<Tensor> tensor_of(const aclTensor* handle, const char* name, int status);

inline constexpr int kMaxOperatorRank = 8;

/// An operator's argument, with the name that messages give it.
class Operand {
 public:
  /// Rejects a null tensor with `null_status`.
  Operand(const aclTensor* tensor, std::string name, int null_status = ACLNN_ERR_PARAM_NULLPTR);

  Tensor* operator->() const { return tensor_.get(); }
  [[nodiscard]] const char* name() const { return name_.c_str(); }
  [[nodiscard]] int rank() const { return static_cast<int>(tensor_->shape.size()); }

  /// The view's shape. Refuses a negative extent, and a rank outside the bounds.
  [[nodiscard]] Dims shape(int least_rank = 0, int most_rank = kMaxOperatorRank) const;
  [[nodiscard]] bool is_contiguous() const;
  /// Rejects a view that leaves its storage.
  void check_bounds() const;
  /// The view, within bounds, with strides in reaxis' units and without its offset.
  [[nodiscard]] TensorDesc view(DType element) const;
  /// The view in its memory. Only for a type that the call takes.
  [[nodiscard]] Region region() const;
  /// The same for a result, whose elements may not share a place.
  [[nodiscard]] Region writable() const;
  /// Refuses unless this result has that shape.
  void check_shape(const Dims& expected) const;
  /// The offset, in the unit of the strides of `view`.
  [[nodiscard]] Index offset() const;

 private:
  std::shared_ptr<Tensor> tensor_;
  std::string name_;
};

/// The tensors of a list, named "tensors[0]" and so on.
std::vector<Operand> operands_of(const aclTensorList* list, const char* name,
                                 int null_status = ACLNN_ERR_PARAM_NULLPTR);

/// The values of an array that may not be null.
std::span<const int64_t> values_of(const aclIntArray* array, const char* name);

/// An axis that may count from the end. Refuses one out of range.
int axis_of(int64_t axis, int rank, const char* name);

/// The element of two operands, which must have the same dtype and one that the call takes.
DType common_element(Use use, const Operand& a, const Operand& b);

/// Refuses a negative extent, and a rank outside the bounds.
Dims checked_shape(std::span<const int64_t> extents, const char* name, int least_rank,
                   int most_rank);

/// Gives the caller a copy to free with delete[].
void hand_over(std::span<const int64_t> values, int64_t** array, uint64_t* size);

}  // namespace reaxis::acl
