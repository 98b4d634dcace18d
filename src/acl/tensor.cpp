#include "acl/tensor.hpp"

#include <algorithm>

#include "acl/boundary.hpp"
#include "core/checks.hpp"

namespace reaxis::acl {
namespace {

// Far beyond what any operator takes, and small enough that a wild count fails before it is read.
constexpr uint64_t kMostValues = 1 << 20;

std::vector<int64_t> copied(const int64_t* values, uint64_t count, const char* name) {
  if (count == 0) return {};
  required(values, name, ACLNN_ERR_PARAM_NULLPTR);
  if (count > kMostValues) refuse(name, " has ", count, " entries; the limit is ", kMostValues);
  return {values, values + count};
}

// The shape is unchecked, so the product may wrap. No operator then gets as far as using it.
std::vector<int64_t> row_major(const std::vector<int64_t>& shape) {
  std::vector<int64_t> strides(shape.size());
  uint64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = static_cast<int64_t>(stride);
    stride *= static_cast<uint64_t>(shape[axis]);
  }
  return strides;
}

Index storage_elements(const aclTensor& tensor, const char* name) {
  if (tensor.storage_shape.empty()) return kMaxOffset;
  return element_count(
      checked_shape(tensor.storage_shape, concat("the storage of ", name).c_str(), 0, kMaxRank));
}

template <class T>
T& pointee(T* pointer, const char* name) {
  return *required(pointer, name, ACLNN_ERR_PARAM_NULLPTR);
}

template <class T>
aclnnStatus get(const char* function, const aclTensor* tensor, T aclTensor::*member, T* result) {
  return operator_call(function,
                       [&] { pointee(result, "the result") = pointee(tensor, "tensor").*member; });
}

aclnnStatus get(const char* function, const aclTensor* tensor,
                std::vector<int64_t> aclTensor::*member, int64_t** values, uint64_t* count) {
  return operator_call(function,
                       [&] { hand_over(pointee(tensor, "tensor").*member, values, count); });
}

}  // namespace

Operand::Operand(const aclTensor* tensor, const char* name, int null_status)
    : tensor_(required(tensor, name, null_status)), name_(name) {}

Dims Operand::shape(int least_rank, int most_rank) const {
  return checked_shape(tensor_->shape, name_, least_rank, most_rank);
}

bool Operand::is_contiguous() const {
  return TensorDesc(shape(), tensor_->strides, kUInt8).is_dense();
}

void Operand::check_bounds() const {
  const Dims extents = shape();
  if (element_count(extents) == 0) return;
  Index lowest = tensor_->offset;
  Index highest = tensor_->offset;
  bool overflows = false;
  for (int axis = 0; axis < rank(); ++axis) {
    Index span = 0;
    overflows |= __builtin_mul_overflow(extents[axis] - 1, tensor_->strides[axis], &span);
    Index& end = span < 0 ? lowest : highest;
    overflows |= __builtin_add_overflow(end, span, &end);
  }
  const Index size = storage_elements(*tensor_, name_);
  if (!overflows && lowest >= 0 && highest < size) return;
  reject(ACLNN_ERR_INNER_NULLPTR, name_, " reaches outside its storage of shape ",
         Dims(tensor_->storage_shape), ": shape ", extents, ", strides ", Dims(tensor_->strides),
         " and offset ", tensor_->offset,
         overflows ? " overflow" : concat(" span elements ", lowest, " to ", highest));
}

TensorDesc Operand::view(DType element) const {
  check_bounds();
  TensorDesc described(shape(), element);
  if (element_count(described.shape) == 0) return described;
  for (int axis = 0; axis < rank(); ++axis) {
    // The stride of an axis of extent 1 may be anything.
    if (described.shape[axis] > 1 &&
        __builtin_mul_overflow(tensor_->strides[axis], element.width(), &described.strides[axis])) {
      refuse("the strides ", Dims(tensor_->strides), " of ", name_, " overflow");
    }
  }
  return described;
}

DType common_element(Use use, const Operand& a, const Operand& b) {
  const DType element = element_for(use, a->type, a.name());
  if (a->type != b->type) {
    refuse(a.name(), " has dtype ", name_of(a->type), " and ", b.name(), " has ", name_of(b->type),
           ", but they must be the same");
  }
  return element;
}

Dims checked_shape(std::span<const int64_t> extents, const char* name, int least_rank,
                   int most_rank) {
  if (std::ssize(extents) < least_rank || std::ssize(extents) > most_rank) {
    refuse(name, " has rank ", extents.size(), ", but it must be from ", least_rank, " to ",
           most_rank);
  }
  const Dims shape(extents);
  if (std::any_of(shape.begin(), shape.end(), [](Index extent) { return extent < 0; })) {
    refuse(name, " has a negative extent: ", shape);
  }
  return shape;
}

void hand_over(std::span<const int64_t> values, int64_t** array, uint64_t* size) {
  pointee(array, "the pointer to the array");
  pointee(size, "the pointer to the array's size") = values.size();
  *array = new int64_t[values.size()];
  std::copy(values.begin(), values.end(), *array);
}

}  // namespace reaxis::acl

using namespace reaxis::acl;

aclTensor* aclCreateTensor(const int64_t* viewDims, uint64_t viewDimsNum, aclDataType dataType,
                           const int64_t* stride, int64_t offset, aclFormat format,
                           const int64_t* storageDims, uint64_t storageDimsNum, void* tensorData) {
  aclTensor* tensor = nullptr;
  operator_call(__func__, [&] {
    const std::vector<int64_t> shape = copied(viewDims, viewDimsNum, "viewDims");
    tensor = new aclTensor{shape,
                           stride ? copied(stride, viewDimsNum, "stride") : row_major(shape),
                           offset,
                           dataType,
                           format,
                           copied(storageDims, storageDimsNum, "storageDims"),
                           std::make_shared<std::atomic<void*>>(tensorData)};
  });
  return tensor;
}

aclnnStatus aclDestroyTensor(const aclTensor* tensor) {
  delete tensor;
  return ACLNN_SUCCESS;
}

aclIntArray* aclCreateIntArray(const int64_t* value, uint64_t size) {
  aclIntArray* array = nullptr;
  operator_call(__func__, [&] { array = new aclIntArray{copied(value, size, "value")}; });
  return array;
}

aclnnStatus aclDestroyIntArray(const aclIntArray* array) {
  delete array;
  return ACLNN_SUCCESS;
}

aclnnStatus aclGetIntArraySize(const aclIntArray* array, uint64_t* size) {
  return operator_call(__func__,
                       [&] { pointee(size, "size") = pointee(array, "array").values.size(); });
}

aclnnStatus aclGetViewShape(const aclTensor* tensor, int64_t** viewDims, uint64_t* viewDimsNum) {
  return get(__func__, tensor, &aclTensor::shape, viewDims, viewDimsNum);
}

aclnnStatus aclGetStorageShape(const aclTensor* tensor, int64_t** storageDims,
                               uint64_t* storageDimsNum) {
  return get(__func__, tensor, &aclTensor::storage_shape, storageDims, storageDimsNum);
}

aclnnStatus aclGetViewStrides(const aclTensor* tensor, int64_t** stridesValue,
                              uint64_t* stridesNum) {
  return get(__func__, tensor, &aclTensor::strides, stridesValue, stridesNum);
}

aclnnStatus aclGetViewOffset(const aclTensor* tensor, int64_t* offset) {
  return get(__func__, tensor, &aclTensor::offset, offset);
}

aclnnStatus aclGetFormat(const aclTensor* tensor, aclFormat* format) {
  return get(__func__, tensor, &aclTensor::format, format);
}

aclnnStatus aclGetDataType(const aclTensor* tensor, aclDataType* dataType) {
  return get(__func__, tensor, &aclTensor::type, dataType);
}

aclnnStatus aclGetRawTensorAddr(const aclTensor* tensor, void** addr) {
  return operator_call(__func__,
                       [&] { pointee(addr, "addr") = *pointee(tensor, "tensor").address; });
}

aclnnStatus aclSetRawTensorAddr(aclTensor* tensor, void* addr) {
  return operator_call(__func__, [&] {
    const aclTensor& rebound = pointee(tensor, "tensor");
    *rebound.address = required(addr, "addr", ACLNN_ERR_PARAM_NULLPTR);
  });
}
