// What the host tells the kernels. Members in camelCase have CANN's names and meanings.
#pragma once

#include <stdint.h>

namespace reaxis_kernels {

/// No axis is shorter than 2 once reduced, and no tensor has more than 2^48 bytes.
constexpr int kMostAxes = 48;

/// Axis `j` of the output is axis `perm[j]` of the input.
struct Permutation {
  int32_t rank;
  int32_t perm[kMostAxes];
  int64_t shape[kMostAxes];
};

/// An axis of the output: what divides by its extent, and its stride in the input.
struct DividedAxis {
  uint32_t extent;
  uint32_t magic;
  uint32_t shift;
  uint32_t stride;
};

/// How VCONV and VCONV_021 cut [N, H, W].
struct MatrixPasses {
  int64_t shared_axis;
  int64_t share;
  int64_t extent[3];
};

struct TransposeTilingData {
  /// Reduced; for the two VCONVs, of rank 3.
  Permutation permutation;
  int64_t element_bytes;

  int64_t inCutIndex;
  int64_t outCutIndex;
  int64_t inUbFactor;
  int64_t outUbFactor;
  int64_t blkFactor;
  int64_t blkTailFactor;
  int64_t ubSize;

  // SMALL_SHAPE.
  int64_t moves_runs;
  DividedAxis divided[kMostAxes];

  // GATHER.
  int64_t dataTensorSize;
  int64_t indexTensorSize;
  int64_t inUbCutAxisFactor;
  int64_t outUbCutAxisFactor;
  int64_t ubAxesCnt;
  int64_t inUbInCutPos;
  int64_t outUbOutCutPos;

  // VCONV and VCONV_021.
  int64_t AvailableUbSize;
  MatrixPasses passes;
};

/// CANN's 19 fields, and two that they leave open.
struct TransposeV2TilingData {
  int64_t dim1Len;
  int64_t dim2Len;
  int64_t dim3Len;
  int64_t dim3LenAlign;
  int64_t tasksPerCore;
  int64_t tailCore;
  int64_t subMode;
  int64_t dim1OnceMax;
  int64_t dim2OnceMax;
  int64_t doubleBuffer;
  int64_t tasksTail;
  int64_t inputH;
  int64_t inputW;
  int64_t inputH16Align;
  int64_t inputWAlign;
  int64_t hOnce;
  int64_t tasksOnceMax;
  int64_t transLoop;
  int64_t repeatH;

  /// The extent of the first axis, which stays; 1 for order 102.
  int64_t batches;
  int64_t ub_bytes;
};

/// The tiling keys of put and get. All but the first are for put alone.
enum TransferKey : uint64_t {
  kCopy,
  kAddInt8,
  kAddInt16,
  kAddInt32,
  kAddHalf,
  kAddBFloat16,
  kAddFloat,
};

/// Two views of shape [d0, d1, d2, rows, columns]. Strides count elements; that of a column is 1.
struct TransferTilingData {
  int64_t shape[5];
  int64_t src_strides[4];
  int64_t dst_strides[4];
  int64_t element_bytes;
  int64_t tile_rows;
  int64_t tile_columns;
  /// 1, or 2 for ping-pong.
  int64_t tiles;
};

/// A scene of AscendC::Transpose. Its shape is filled up with 1s in front.
struct SceneTiling {
  int32_t scene;
  /// For scene 16: pairs of rows are interleaved, rather than pairs of columns kept.
  bool interleaves_rows;
  int64_t shape[4];
};

}  // namespace reaxis_kernels
