/* The C interface, for C and for languages that call it: Fortran, Julia, Rust. It has only
 * fixed-width integers, doubles and pointers, and nothing is passed as a struct by value.
 *
 * Axes count from 0 and follow NumPy: dst->shape[i] == src->shape[axes[i]]. Null axes reverse.
 * Any thread may call any function. Arguments are checked before the first byte moves. */
#ifndef REAXIS_REAXIS_H
#define REAXIS_REAXIS_H

#include <stdint.h>

#include "reaxis/export.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t reaxis_status;
enum {
  REAXIS_OK = 0,
  REAXIS_INVALID_ARGUMENT = 1,
  REAXIS_INVALID_TYPE = 2, /* the operation is not defined for these element types */
  REAXIS_UNSUPPORTED = 3,  /* valid, but beyond this build or this device */
  REAXIS_OUT_OF_MEMORY = 4,
  REAXIS_DEVICE_ERROR = 5,
  REAXIS_OTHER_ERROR = 6
};

/* Element types. A negative value -n stands for n bytes that are only moved. */
enum {
  REAXIS_INT8 = 1,
  REAXIS_INT16 = 2,
  REAXIS_INT32 = 3,
  REAXIS_INT64 = 4,
  REAXIS_UINT8 = 5,
  REAXIS_UINT16 = 6,
  REAXIS_UINT32 = 7,
  REAXIS_UINT64 = 8,
  REAXIS_FLOAT16 = 9,
  REAXIS_BFLOAT16 = 10,
  REAXIS_FLOAT32 = 11,
  REAXIS_FLOAT64 = 12,
  REAXIS_COMPLEX64 = 13,
  REAXIS_COMPLEX128 = 14,
  REAXIS_NIBBLE = 15, /* 4 bits, low nibble first; strides count nibbles */
  REAXIS_BOOL = 16,
  REAXIS_FLOAT8_E4M3FN = 17,
  REAXIS_FLOAT8_E5M2 = 18,
  REAXIS_SWAPPED = 256 /* added to a type: its numbers are in the other byte order */
};

enum { REAXIS_ROW_MAJOR = 0, REAXIS_COLUMN_MAJOR = 1 };

/* GPU n is REAXIS_CUDA + n. */
enum { REAXIS_CPU = 0, REAXIS_CUDA = 1 };

/* A tensor without its data. Fields that are left 0 mean a dense row-major tensor on the CPU. */
typedef struct reaxis_tensor {
  int32_t dtype;
  int32_t rank;
  const int64_t* shape;
  const int64_t* strides; /* in bytes; null for a dense tensor in `order` */
  int32_t order;
  int32_t device;
} reaxis_tensor;

/* dst = alpha * conj?(src) * scale[c] + offset[c] + beta * dst, with c along `channel_axis` of dst.
 * With a beta of 0, dst is never read. An alpha that is left 0 is refused: set it to 1 for no
 * factor, or to REAXIS_ALPHA_ZERO for a factor of 0. */
#define REAXIS_ALPHA_ZERO (-0.0)
typedef struct reaxis_scaling {
  double alpha;
  double beta;
  double alpha_imag;
  double beta_imag;
  int32_t conj;
  int32_t channel_axis;
  const double* scale;  /* one value per channel in host memory, or null */
  const double* offset; /* likewise */
} reaxis_scaling;

/* Layouts by name or tag, such as "NCHW", "FRACTAL_NZ" or "nChw16c". */
typedef struct reaxis_conversion {
  const char* from;
  const char* to;
  int64_t c0;           /* of `to`; 0 for the default */
  const int64_t* shape; /* the logical shape that a blocked source was made from, or null */
  int32_t rank;         /* of `shape` */
} reaxis_conversion;

typedef struct reaxis_axis_size {
  const char* name;
  int64_t extent;
} reaxis_axis_size;

/* A pattern in einops' grammar, such as "b s (n d) -> b n s d". In a group the first name is the
 * slowest, whatever the tensors' order. */
typedef struct reaxis_pattern {
  const char* text;
  const reaxis_axis_size* sizes; /* those that the source's shape does not settle, or null */
  int32_t size_count;
  int32_t repeat; /* if not 0, the source repeats along axes that only the right side has */
  int32_t pad;    /* if not 0, an axis that its sizes do not divide gets zeros at its end */
} reaxis_pattern;

/* Null stands for all zeros, the defaults. */
typedef struct reaxis_options {
  int32_t threads; /* the most CPU threads; 0 for reaxis_num_threads() */
  void* stream;    /* a cudaStream_t */
} reaxis_options;

typedef struct reaxis_plan reaxis_plan;

/* Why this thread's last failed call failed; empty if none has. Valid until its next failure. */
REAXIS_API const char* reaxis_last_error(void);
REAXIS_API const char* reaxis_version(void);

REAXIS_API reaxis_status reaxis_num_threads(int32_t* threads);
/* 0 restores the default. */
REAXIS_API reaxis_status reaxis_set_num_threads(int32_t threads);

/* Casts if the element types differ. If the tensors overlap, the result is as if the source had
 * been copied first. */
REAXIS_API reaxis_status reaxis_permute(const reaxis_tensor* src, const void* src_data,
                                        const reaxis_tensor* dst, void* dst_data,
                                        const int64_t* axes, const reaxis_options* options);

REAXIS_API reaxis_status reaxis_permute_scaled(const reaxis_tensor* src, const void* src_data,
                                               const reaxis_tensor* dst, void* dst_data,
                                               const int64_t* axes, const reaxis_scaling* scaling,
                                               const reaxis_options* options);

/* For a dense CPU tensor. Afterwards `data` holds the permuted shape, dense in `tensor->order`. */
REAXIS_API reaxis_status reaxis_permute_inplace(const reaxis_tensor* tensor, void* data,
                                                const int64_t* axes, const reaxis_options* options);

/* The shape of a pattern's result. On entry `*rank` is the room in `shape`. */
REAXIS_API reaxis_status reaxis_rearranged_shape(const reaxis_tensor* src,
                                                 const reaxis_pattern* pattern, int64_t* shape,
                                                 int32_t* rank);

/* Casts and takes overlapping tensors as reaxis_permute does. */
REAXIS_API reaxis_status reaxis_rearrange(const reaxis_tensor* src, const void* src_data,
                                          const reaxis_tensor* dst, void* dst_data,
                                          const reaxis_pattern* pattern,
                                          const reaxis_options* options);

/* The storage shape of a conversion's result. On entry `*rank` is the room in `shape`. */
REAXIS_API reaxis_status reaxis_converted_shape(const reaxis_tensor* src,
                                                const reaxis_conversion* conversion,
                                                int32_t dst_dtype, int64_t* shape, int32_t* rank);

/* Both tensors have their storage shapes. The destination's padding is written as zeros. */
REAXIS_API reaxis_status reaxis_convert(const reaxis_tensor* src, const void* src_data,
                                        const reaxis_tensor* dst, void* dst_data,
                                        const reaxis_conversion* conversion,
                                        const reaxis_options* options);

/* A plan keeps no pointer to its arguments, and may run on many threads at once. On failure `*plan`
 * is null. */
REAXIS_API reaxis_status reaxis_plan_permute(const reaxis_tensor* src, const reaxis_tensor* dst,
                                             const int64_t* axes, int32_t threads,
                                             reaxis_plan** plan);

REAXIS_API reaxis_status reaxis_plan_rearrange(const reaxis_tensor* src, const reaxis_tensor* dst,
                                               const reaxis_pattern* pattern, int32_t threads,
                                               reaxis_plan** plan);

REAXIS_API reaxis_status reaxis_plan_convert(const reaxis_tensor* src, const reaxis_tensor* dst,
                                             const reaxis_conversion* conversion, int32_t threads,
                                             reaxis_plan** plan);

/* `scaling` and `stream` may be null. */
REAXIS_API reaxis_status reaxis_plan_run(const reaxis_plan* plan, const void* src_data,
                                         void* dst_data, const reaxis_scaling* scaling,
                                         void* stream);

/* What the plan decided, in several lines. Valid as long as the plan; empty for a null one. */
REAXIS_API const char* reaxis_plan_description(const reaxis_plan* plan);

/* The scratch memory that a run takes, over all its threads; 0 for a null plan. */
REAXIS_API int64_t reaxis_plan_workspace_bytes(const reaxis_plan* plan);

/* Null is allowed. */
REAXIS_API void reaxis_plan_destroy(reaxis_plan* plan);

#ifdef __cplusplus
}
#endif

#endif
