#include "acl/tensor.hpp"

#include <algorithm>
#include <cstring>

#include "acl/boundary.hpp"
#include "acl/handles.hpp"
#include "core/checks.hpp"

namespace reaxis::acl {
namespace {

// Far beyond what any operator takes, and small enough that a wild count fails before it is read.
constexpr uint64_t kMostValues = 1 << 20;

Handles<std::shared_ptr<Tensor>>& tensors() { return lasting<Handles<std::shared_ptr<Tensor>>>(); }

template <class T>
std::vector<T> copied(const T* values, uint64_t count, const char* name) {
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

Index storage_elements(const Tensor& tensor, const char* name) {
  if (tensor.storage_shape.empty()) return kMaxOffset;
  return element_count(
      checked_shape(tensor.storage_shape, concat("the storage of ", name).c_str(), 0, kMaxRank));
}

template <class T>
T& pointee(T* pointer, const char* name) {
  return *required(pointer, name, ACLNN_ERR_PARAM_NULLPTR);
}

std::shared_ptr<Tensor> argument(const aclTensor* handle) {
  return tensor_of(handle, "tensor", ACLNN_ERR_PARAM_NULLPTR);
}

template <class T>
aclnnStatus get(const char* function, const aclTensor* tensor, T Tensor::*member, T* result) {
  return operator_call(function,
                       [&] { pointee(result, "the result") = (*argument(tensor)).*member; });
}

aclnnStatus get(const char* function, const aclTensor* tensor, std::vector<int64_t> Tensor::*member,
                int64_t** values, uint64_t* count) {
  return operator_call(function, [&] { hand_over((*argument(tensor)).*member, values, count); });
}

}  // namespace

std::shared_ptr<Tensor> tensor_of(const aclTensor* handle, const char* name, int status) {
  auto found = tensors().find(required(handle, name, status));
  if (!found) reject(status, name, " has been destroyed, by itself or with a list that held it");
  return *std::move(found);
}

Operand::Operand(const aclTensor* tensor, std::string name, int null_status)
    : tensor_(tensor_of(tensor, name.c_str(), null_status)), name_(std::move(name)) {}

Dims Operand::shape(int least_rank, int most_rank) const {
  return checked_shape(tensor_->shape, name(), least_rank, most_rank);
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
  const Index size = storage_elements(*tensor_, name());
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

Region Operand::region() const {
  Region whole{view({DTypeKind::opaque, bits_of(tensor_->type)}), name_, tensor_->address, 0,
               tensor_->type};
  check_tensor(whole, name());
  if (!whole.empty()) whole.offset = offset();
  return whole;
}

Region Operand::writable() const {
  Region whole = region();
  check_destination(whole, name());
  return whole;
}

void Operand::check_shape(const Dims& expected) const {
  if (shape() != expected) {
    refuse(name_, " has shape ", shape(), ", but the result has shape ", expected);
  }
}

Index Operand::offset() const {
  const Index width = DType{DTypeKind::opaque, bits_of(tensor_->type)}.width();
  if (tensor_->offset < 0 || tensor_->offset >= kMaxOffset / width) {
    reject(ACLNN_ERR_INNER_NULLPTR, name_, " reaches outside its storage: its offset is ",
           tensor_->offset);
  }
  return tensor_->offset * width;
}

std::vector<Operand> operands_of(const aclTensorList* list, const char* name, int null_status) {
  std::vector<Operand> all;
  for (const aclTensor* tensor : required(list, name, null_status)->tensors) {
    all.emplace_back(tensor, concat(name, '[', all.size(), ']'), null_status);
  }
  return all;
}

std::span<const int64_t> values_of(const aclIntArray* array, const char* name) {
  return pointee(array, name).values;
}

int axis_of(int64_t axis, int rank, const char* name) {
  if (axis < -rank || axis >= rank) {
    refuse(name, " is ", axis, ", which is out of range for ", rank, rank == 1 ? " axis" : " axes");
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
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
    Tensor described{shape,
                     stride ? copied(stride, viewDimsNum, "stride") : row_major(shape),
                     offset,
                     dataType,
                     format,
                     copied(storageDims, storageDimsNum, "storageDims"),
                     std::make_shared<std::atomic<void*>>(tensorData)};
    tensor = static_cast<aclTensor*>(tensors().add(std::make_shared<Tensor>(std::move(described))));
  });
  return tensor;
}

aclnnStatus aclDestroyTensor(const aclTensor* tensor) {
  tensors().remove(tensor);
  return ACLNN_SUCCESS;
}

aclTensorList* aclCreateTensorList(const aclTensor* const* value, uint64_t size) {
  aclTensorList* list = nullptr;
  operator_call(__func__, [&] { list = new aclTensorList{copied(value, size, "value")}; });
  return list;
}

aclnnStatus aclDestroyTensorList(const aclTensorList* array) {
  if (array == nullptr) return ACLNN_SUCCESS;
  for (const aclTensor* tensor : array->tensors) aclDestroyTensor(tensor);
  delete array;
  return ACLNN_SUCCESS;
}

aclnnStatus aclGetTensorListSize(const aclTensorList* tensorList, uint64_t* size) {
  return operator_call(
      __func__, [&] { pointee(size, "size") = pointee(tensorList, "tensorList").tensors.size(); });
}

aclScalar* aclCreateScalar(void* value, aclDataType dataType) {
  aclScalar* scalar = nullptr;
  operator_call(__func__, [&] {
    required(value, "value", ACLNN_ERR_PARAM_NULLPTR);
    const size_t bytes = aclDataTypeSize(dataType);
    if (bytes == 0)
      reaxis::refuse("a scalar needs whole bytes, which ", name_of(dataType), " lacks");
    scalar = new aclScalar{dataType, {}};
    std::memcpy(scalar->bytes.data(), value, bytes);
  });
  return scalar;
}

aclnnStatus aclDestroyScalar(const aclScalar* scalar) {
  delete scalar;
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
  return get(__func__, tensor, &Tensor::shape, viewDims, viewDimsNum);
}

aclnnStatus aclGetStorageShape(const aclTensor* tensor, int64_t** storageDims,
                               uint64_t* storageDimsNum) {
  return get(__func__, tensor, &Tensor::storage_shape, storageDims, storageDimsNum);
}

aclnnStatus aclGetViewStrides(const aclTensor* tensor, int64_t** stridesValue,
                              uint64_t* stridesNum) {
  return get(__func__, tensor, &Tensor::strides, stridesValue, stridesNum);
}

aclnnStatus aclGetViewOffset(const aclTensor* tensor, int64_t* offset) {
  return get(__func__, tensor, &Tensor::offset, offset);
}

aclnnStatus aclGetFormat(const aclTensor* tensor, aclFormat* format) {
  return get(__func__, tensor, &Tensor::format, format);
}

aclnnStatus aclGetDataType(const aclTensor* tensor, aclDataType* dataType) {
  return get(__func__, tensor, &Tensor::type, dataType);
}

aclnnStatus aclGetRawTensorAddr(const aclTensor* tensor, void** addr) {
  return operator_call(__func__, [&] { pointee(addr, "addr") = *argument(tensor)->address; });
}

aclnnStatus aclSetRawTensorAddr(aclTensor* tensor, void* addr) {
  return operator_call(__func__, [&] {
    const auto rebound = argument(tensor);
    *rebound->address = required(addr, "addr", ACLNN_ERR_PARAM_NULLPTR);
  });
}
