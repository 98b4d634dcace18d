#include <cstdio>
#include <new>

#include "capi/arguments.hpp"
#include "reaxis/inplace.hpp"
#include "reaxis/permute.hpp"
#include "reaxis/runtime.hpp"

struct reaxis_plan {
  reaxis::Plan plan;
  reaxis::TensorDesc dst;
  std::string description;
};

using namespace reaxis;
using namespace reaxis::capi;

namespace {

// Fixed, so that a failure to allocate can be reported too. It holds three shapes of the top rank.
constexpr std::size_t kMessageBytes = 4096;
thread_local char last_error[kMessageBytes];

reaxis_status status_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument:
      return REAXIS_INVALID_ARGUMENT;
    case ErrorCode::invalid_type:
      return REAXIS_INVALID_TYPE;
    case ErrorCode::unsupported:
      return REAXIS_UNSUPPORTED;
    case ErrorCode::out_of_memory:
      return REAXIS_OUT_OF_MEMORY;
    case ErrorCode::device:
      return REAXIS_DEVICE_ERROR;
    default:
      return REAXIS_OTHER_ERROR;
  }
}

reaxis_status failed(reaxis_status status, const char* message) {
  std::snprintf(last_error, sizeof last_error, "%s", message);
  return status;
}

template <class Call>
reaxis_status guarded(Call call) {
  try {
    call();
    return REAXIS_OK;
  } catch (const Error& error) {
    return failed(status_of(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return failed(REAXIS_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return failed(REAXIS_OTHER_ERROR, error.what());
  }
}

void give_shape(const Dims& result, int64_t* shape, int32_t* rank) {
  if (required(rank, "rank") < result.size()) {
    refuse("shape has room for ", *rank, " extents, but the result's shape is ", result);
  }
  std::copy(result.begin(), result.end(), &required(shape, "shape"));
  *rank = result.size();
}

// `operation(rank)` reads the caller's arguments, which may throw too.
template <class MakeOperation>
reaxis_status run_once(const reaxis_tensor* src, const void* src_data, const reaxis_tensor* dst,
                       void* dst_data, const reaxis_scaling* scaling, const reaxis_options* options,
                       MakeOperation operation) {
  return guarded([&] {
    const ConstView from(src_data, tensor_of(src, "src"));
    const View to(dst_data, tensor_of(dst, "dst"));
    const Scaling terms(scaling, to);
    Options all = options_of(options);
    all.arithmetic = terms.arithmetic();
    operation(from.rank()).run(from, to, all);
  });
}

template <class MakeOperation>
reaxis_status make_plan(const reaxis_tensor* src, const reaxis_tensor* dst, int threads,
                        reaxis_plan** result, MakeOperation operation) {
  return guarded([&] {
    required(result, "plan") = nullptr;
    const TensorDesc from = tensor_of(src, "src");
    const TensorDesc to = tensor_of(dst, "dst");
    const Plan plan(operation(from.rank()).lower(from, to), {.threads = threads});
    *result = new reaxis_plan{plan, to, to_string(plan)};
  });
}

auto permuting(const int64_t* axes) {
  return [axes](int rank) { return Operation::permutation(axes_of(axes, rank)); };
}

template <class Description>
auto doing(const Description* description) {
  return [description](int /*rank*/) { return operation_of(description); };
}

}  // namespace

const char* reaxis_last_error() { return last_error; }

const char* reaxis_version() { return version(); }

reaxis_status reaxis_num_threads(int32_t* threads) {
  return guarded([&] { required(threads, "threads") = num_threads(); });
}

reaxis_status reaxis_set_num_threads(int32_t threads) {
  return guarded([&] { set_num_threads(threads); });
}

reaxis_status reaxis_permute(const reaxis_tensor* src, const void* src_data,
                             const reaxis_tensor* dst, void* dst_data, const int64_t* axes,
                             const reaxis_options* options) {
  return reaxis_permute_scaled(src, src_data, dst, dst_data, axes, nullptr, options);
}

reaxis_status reaxis_permute_scaled(const reaxis_tensor* src, const void* src_data,
                                    const reaxis_tensor* dst, void* dst_data, const int64_t* axes,
                                    const reaxis_scaling* scaling, const reaxis_options* options) {
  return run_once(src, src_data, dst, dst_data, scaling, options, permuting(axes));
}

reaxis_status reaxis_permute_inplace(const reaxis_tensor* tensor, void* data, const int64_t* axes,
                                     const reaxis_options* options) {
  return guarded([&] {
    const View view(data, tensor_of(tensor, "tensor"));
    Dims order = normalize_axes(axes_of(axes, view.rank()), view.rank());
    // A column-major result is the row-major one with its axes reversed.
    if (tensor->order == REAXIS_COLUMN_MAJOR) std::reverse(order.begin(), order.end());
    permute_inplace(view, order, options_of(options).threads);
  });
}

reaxis_status reaxis_rearranged_shape(const reaxis_tensor* src, const reaxis_pattern* pattern,
                                      int64_t* shape, int32_t* rank) {
  return guarded([&] {
    const TensorDesc from = tensor_of(src, "src");
    give_shape(operation_of(pattern).result_shape(from, from.dtype), shape, rank);
  });
}

reaxis_status reaxis_rearrange(const reaxis_tensor* src, const void* src_data,
                               const reaxis_tensor* dst, void* dst_data,
                               const reaxis_pattern* pattern, const reaxis_options* options) {
  return run_once(src, src_data, dst, dst_data, nullptr, options, doing(pattern));
}

reaxis_status reaxis_converted_shape(const reaxis_tensor* src, const reaxis_conversion* conversion,
                                     int32_t dst_dtype, int64_t* shape, int32_t* rank) {
  return guarded([&] {
    const TensorDesc from = tensor_of(src, "src");
    const DType dtype = dtype_of(dst_dtype, "the result");
    give_shape(operation_of(conversion).result_shape(from, dtype), shape, rank);
  });
}

reaxis_status reaxis_convert(const reaxis_tensor* src, const void* src_data,
                             const reaxis_tensor* dst, void* dst_data,
                             const reaxis_conversion* conversion, const reaxis_options* options) {
  return run_once(src, src_data, dst, dst_data, nullptr, options, doing(conversion));
}

reaxis_status reaxis_plan_permute(const reaxis_tensor* src, const reaxis_tensor* dst,
                                  const int64_t* axes, int32_t threads, reaxis_plan** plan) {
  return make_plan(src, dst, threads, plan, permuting(axes));
}

reaxis_status reaxis_plan_rearrange(const reaxis_tensor* src, const reaxis_tensor* dst,
                                    const reaxis_pattern* pattern, int32_t threads,
                                    reaxis_plan** plan) {
  return make_plan(src, dst, threads, plan, doing(pattern));
}

reaxis_status reaxis_plan_convert(const reaxis_tensor* src, const reaxis_tensor* dst,
                                  const reaxis_conversion* conversion, int32_t threads,
                                  reaxis_plan** plan) {
  return make_plan(src, dst, threads, plan, doing(conversion));
}

reaxis_status reaxis_plan_run(const reaxis_plan* plan, const void* src_data, void* dst_data,
                              const reaxis_scaling* scaling, void* stream) {
  return guarded([&] {
    const Scaling terms(scaling, required(plan, "plan").dst);
    plan->plan.run(src_data, dst_data, {.arithmetic = terms.arithmetic(), .stream = stream});
  });
}

const char* reaxis_plan_description(const reaxis_plan* plan) {
  return plan == nullptr ? "" : plan->description.c_str();
}

int64_t reaxis_plan_workspace_bytes(const reaxis_plan* plan) {
  return plan == nullptr ? 0 : plan->plan.workspace_bytes();
}

void reaxis_plan_destroy(reaxis_plan* plan) { delete plan; }
