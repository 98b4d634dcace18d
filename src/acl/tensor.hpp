#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "acl/data_types.hpp"
#include "aclnn/acl_meta.h"
#include "reaxis/view.hpp"

struct aclIntArray {
  std::vector<int64_t> values;
};

/// As its creator described it, unchecked. Strides and the offset count elements.
struct aclTensor {
  /// Executors share it, so that they see a new address and can outlive the tensor.
  using Address = std::shared_ptr<std::atomic<void*>>;

  std::vector<int64_t> shape;
  std::vector<int64_t> strides;
  int64_t offset;
  aclDataType type;
  aclFormat format;
  std::vector<int64_t> storage_shape;
  Address address;
};

namespace reaxis::acl {

inline constexpr int kMaxOperatorRank = 8;

/// An operator's argument, with the name that messages give it.
class Operand {
 public:
  /// Rejects a null tensor with `null_status`.
  Operand(const aclTensor* tensor, const char* name, int null_status = ACLNN_ERR_PARAM_NULLPTR);

  const aclTensor* operator->() const { return tensor_; }
  [[nodiscard]] const char* name() const { return name_; }
  [[nodiscard]] int rank() const { return static_cast<int>(tensor_->shape.size()); }

  /// The view's shape. Refuses a negative extent, and a rank outside the bounds.
  [[nodiscard]] Dims shape(int least_rank = 0, int most_rank = kMaxOperatorRank) const;
  [[nodiscard]] bool is_contiguous() const;
  /// Rejects a view that leaves its storage.
  void check_bounds() const;
  /// The view, within bounds, with strides in reaxis' units and without its offset.
  [[nodiscard]] TensorDesc view(DType element) const;

 private:
  const aclTensor* tensor_;
  const char* name_;
};

/// The element of two operands, which must have the same dtype and one that the call takes.
DType common_element(Use use, const Operand& a, const Operand& b);

/// Refuses a negative extent, and a rank outside the bounds.
Dims checked_shape(std::span<const int64_t> extents, const char* name, int least_rank,
                   int most_rank);

/// Gives the caller a copy to free with delete[].
void hand_over(std::span<const int64_t> values, int64_t** array, uint64_t* size);

}  // namespace reaxis::acl
