#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>

#include "binding/binding.hpp"
#include "core/fail.hpp"
#include "reaxis/view.hpp"

namespace reaxis::python {
namespace {

using namespace nb::literals;

// NumPy's and ml_dtypes' names, by DLDataTypeCode. Those of a fixed size are complete.
std::string name_of(nb::dlpack::dtype dtype) {
  constexpr const char* kSized[] = {"int", "uint", "float", "opaque", "bfloat", "complex"};
  constexpr const char* kFixed[] = {
      "bool",          "float8_e3m4",     "float8_e4m3", "float8_e4m3b11fnuz",
      "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz",
      "float8_e8m0fnu"};
  const std::size_t code = dtype.code;
  if (dtype.lanes != 1 || dtype.bits % 8 != 0 || code >= std::size(kSized) + std::size(kFixed)) {
    fail(ErrorCode::invalid_type, "cannot use a DLPack tensor of type code ", code, " with ",
         int{dtype.bits}, " bits and ", dtype.lanes, " lanes");
  }
  return code < std::size(kSized) ? concat(kSized[code], int{dtype.bits})
                                  : kFixed[code - std::size(kSized)];
}

Device device_of(int type, int index) {
  if (type == nb::device::cpu::value || type == nb::device::cuda_host::value) return {};
  if (type == nb::device::cuda::value || type == nb::device::cuda_managed::value) {
    return Device::cuda(index);
  }
  fail(ErrorCode::unsupported, "DLPack device type ", type, " is neither the CPU nor CUDA");
}

// How DLManagedTensorVersioned begins. Only the version has the same place in every major version.
struct VersionedHeader {
  std::uint32_t major;
  std::uint32_t minor;
  void* manager;
  void (*deleter)(void*);
  std::uint64_t flags;
};
constexpr std::uint32_t kKnownMajorVersion = 1;
constexpr std::uint64_t kIsCopiedFlag = 2;

// nanobind looks at neither the version nor this flag.
std::uint64_t checked_flags(nb::handle capsule) {
  constexpr const char* kName = "dltensor_versioned";
  if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) return 0;
  const auto* header = static_cast<VersionedHeader*>(PyCapsule_GetPointer(capsule.ptr(), kName));
  if (header->major != kKnownMajorVersion) {
    fail(ErrorCode::unsupported, "__dlpack__ returned a tensor of DLPack version ", header->major,
         ".", header->minor, ", but only major version ", kKnownMajorVersion, " can be read");
  }
  return header->flags;
}

/// Keeps the producer's memory alive.
struct ImportedTensor {
  nb::ndarray<nb::ro> owner;
  View view;
  std::string dtype_name;
  bool writable;
  bool is_copy;
};

ImportedTensor import_capsule(nb::handle capsule) {
  // nanobind would take any array, and so skip the checks of its capsule.
  const char* const kUnusable = "__dlpack__ did not return a usable DLPack capsule";
  if (!PyCapsule_CheckExact(capsule.ptr())) fail(ErrorCode::invalid_type, kUnusable);
  const bool is_copy = (checked_flags(capsule) & kIsCopiedFlag) != 0;
  // A failed cast leaves the capsule unconsumed.
  nb::ndarray<> mutable_array;
  const bool writable = nb::try_cast(capsule, mutable_array, false);
  nb::ndarray<nb::ro> array(mutable_array);
  if (!writable && !nb::try_cast(capsule, array, false)) {
    fail(ErrorCode::invalid_type, kUnusable);
  }
  std::string name = name_of(array.dtype());
  View view;
  view.data = const_cast<void*>(array.data());
  view.dtype = find_dtype(name).value_or(DType{DTypeKind::opaque, array.dtype().bits});
  view.device = device_of(array.device_type(), array.device_id());
  for (std::size_t axis = 0; axis < array.ndim(); ++axis) {
    view.shape.push_back(static_cast<Index>(array.shape(axis)));
    view.strides.push_back(array.stride(axis) * view.dtype.width());
  }
  // The address has the tensor's offset added, so it need not be null.
  if (array.data_handle() == nullptr && view.dense_bytes() > 0) {
    refuse("__dlpack__ returned a tensor of shape ", view.shape, " that has no memory");
  }
  return {array, view, std::move(name), writable, is_copy};
}

}  // namespace

void bind_dlpack(nb::module_& module) {
  nb::class_<ImportedTensor>(module, "ImportedTensor")
      .def_ro("view", &ImportedTensor::view)
      .def_ro("dtype_name", &ImportedTensor::dtype_name)
      .def_ro("writable", &ImportedTensor::writable)
      .def_ro("is_copy", &ImportedTensor::is_copy);
  module.def("import_dlpack", import_capsule, "capsule"_a.none());
  module.def("dlpack_device", device_of, "type"_a, "index"_a);
}

}  // namespace reaxis::python
