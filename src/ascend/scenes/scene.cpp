#include <limits>
#include <utility>

#include "ascend/scenes/heads.hpp"
#include "core/fail.hpp"
#include "core/integer.hpp"
#include "reaxis/ascend/scenes.hpp"
#include "reaxis/convert.hpp"
#include "reaxis/permute.hpp"

namespace reaxis::ascend {
namespace {

using enum TransposeType;

constexpr const char* kNames[] = {
    "TYPE_NONE",        "NZ2ND_0213",          "NZ2NZ_0213",          "NZ2NZ_012_WITH_N",
    "NZ2ND_012_WITH_N", "NZ2ND_012_WITHOUT_N", "NZ2NZ_012_WITHOUT_N", "ND2ND_ONLY",
    "ND_UB_GM",         "GRAD_ND_UB_GM",       "ND2ND_B16",           "NCHW2NHWC",
    "NHWC2NCHW",        "ND2ND_021",           "ND2ND_102",           "ND2ND_210",
    "ND2NZ_WITH_INTLV",
};

// The source and the result of scenes 1 to 6.
constexpr std::pair<HeadForm, HeadForm> kHeadScenes[] = {
    {HeadForm::nz_per_head, HeadForm::bsnd},      {HeadForm::nz_per_head, HeadForm::nz_per_token},
    {HeadForm::nz_merged, HeadForm::nz_per_head}, {HeadForm::nz_merged, HeadForm::bnsd},
    {HeadForm::nz_per_head, HeadForm::bsh},       {HeadForm::nz_per_head, HeadForm::nz_merged},
};

// "scene 7 (TRANSPOSE_ND2ND_ONLY)"
std::string describe(TransposeType type) {
  return concat("scene ", static_cast<int>(type), " (", type, ")");
}

bool moves_heads(TransposeType type) { return type < TRANSPOSE_ND2ND_ONLY; }

std::pair<HeadStorage, HeadStorage> head_storages(TransposeType type, bool dense) {
  const auto [from, to] = kHeadScenes[static_cast<int>(type) - 1];
  return {{from, false}, {to, dense}};
}

// Of scenes 7 and 13 to 15.
Dims axes_of(TransposeType type, int rank) {
  if (rank == 2) return {1, 0};
  if (type == TRANSPOSE_ND2ND_021) return {0, 2, 1};
  return type == TRANSPOSE_ND2ND_102 ? Dims{1, 0, 2} : Dims{2, 1, 0};
}

// Of scene 16.
Layout interleaved(SceneVariant variant) {
  return variant == SceneVariant::kernel ? "KM16k2m" : "FRACTAL_NZ_C0_2";
}

void check_rank(TransposeType type, const Dims& shape) {
  const int rank = shape.size();
  const auto require = [&](bool fits, const char* form) {
    if (fits) return;
    refuse(describe(type), " needs the shape ", form, ", not ", shape, " of rank ", rank);
  };
  if (moves_heads(type)) return require(rank == 4, "[B, N, S, H/N]");
  if (type == TRANSPOSE_ND2ND_021) return require(rank == 2 || rank == 3, "[H, W] or [N, H, W]");
  if (type == TRANSPOSE_ND2ND_102 || type == TRANSPOSE_ND2ND_210) {
    return require(rank == 3, "[N, H, W]");
  }
  require(rank == 2, "[H, W]");
}

void check_options(TransposeType type, const SceneOptions& options) {
  const bool blocked_result = moves_heads(type) ? !is_nd(head_storages(type, false).second.form)
                                                : type == TRANSPOSE_ND2NZ_WITH_INTLV;
  if (options.dense && blocked_result) {
    refuse("dense applies to ND results, but the result of ", describe(type), " is in blocks");
  }
  if (options.variant != SceneVariant::manual && type != TRANSPOSE_ND2NZ_WITH_INTLV) {
    refuse("only scene 16 has a variant, not ", describe(type));
  }
}

// A tensor that may be flat, under its storage shape.
TensorDesc as_stored(const TensorDesc& tensor, const Dims& stored) {
  if (tensor.shape == stored) return tensor;
  TensorDesc folded(stored, tensor.dtype, tensor.device);
  if (folded.dense_bytes() == 0) return folded;
  Index inner = 1;
  for (int axis = stored.size() - 1; axis >= 0; inner *= stored[axis--]) {
    if (stored[axis] > 1) folded.strides[axis] = tensor.strides[0] * inner;
  }
  return folded;
}

}  // namespace

std::string to_string(TransposeType type) {
  const auto number = static_cast<std::size_t>(type);
  return number < std::size(kNames) ? concat("TRANSPOSE_", kNames[number]) : concat(number);
}

TransposeType scene_type(Index number) {
  if (number < 0 || number >= std::ssize(kNames)) {
    refuse("there is no scene ", number, ": the scenes are 1 to 7 and 13 to 16");
  }
  const auto type = static_cast<TransposeType>(number);
  if (type == TRANSPOSE_TYPE_NONE || (type > TRANSPOSE_ND2ND_ONLY && type < TRANSPOSE_ND2ND_021)) {
    fail(ErrorCode::unsupported, describe(type),
         " is not supported by AscendC's Transpose, whose scenes are 1 to 7 and 13 to 16; use "
         "convert for a change of layout such as NCHW to NHWC");
  }
  return type;
}

Scene::Scene(TransposeType type, const Dims& shape, const SceneOptions& options)
    : type_(scene_type(static_cast<Index>(type))),
      shape_(shape),
      options_(options),
      source_shape_(shape) {
  check_rank(type, shape);
  check_options(type, options);
  static_cast<void>(element_count(shape));
  if (moves_heads(type)) {
    const auto [from, to] = head_storages(type, options.dense);
    source_shape_ = from.shape_for(shape);
    result_shape_ = to.shape_for(shape);
  } else if (type == TRANSPOSE_ND2NZ_WITH_INTLV) {
    result_shape_ = interleaved(options.variant).storage_shape(shape, kInt8);
  } else {
    result_shape_ = permuted_shape(shape, axes_of(type, shape.size()));
  }
}

void Scene::check_shape(const Dims& shape, const Dims& stored, const char* name) const {
  const Dims flat{element_count(stored)};
  if (shape == stored || shape == flat) return;
  const std::string conflict = concat(name, " has shape ", shape, ", but ", describe(type_), " of ",
                                      shape_, " stores it as ", stored, ", or flat as ", flat);
  if (shape.size() != stored.size()) refuse(conflict);
  int axis = 0;
  while (shape[axis] == stored[axis]) ++axis;
  refuse(conflict, ": axis ", axis, " has extent ", shape[axis], ", not ", stored[axis]);
}

void Scene::check_source(const Dims& shape) const {
  check_shape(shape, source_shape_, "the source");
}

Scene Scene::inverse() const {
  Scene back = *this;
  std::swap(back.source_shape_, back.result_shape_);
  back.inverted_ = !inverted_;
  return back;
}

Problem Scene::lower(const TensorDesc& src, const TensorDesc& dst) const {
  check_tensor(src, "the source");
  check_destination(dst, "the destination");
  check_source(src.shape);
  check_shape(dst.shape, result_shape_, "the destination");
  const TensorDesc source = as_stored(src, source_shape_);
  const TensorDesc result = as_stored(dst, result_shape_);

  if (type_ == TRANSPOSE_ND2NZ_WITH_INTLV) {
    Conversion conversion{"ND", interleaved(options_.variant), shape_};
    if (inverted_) std::swap(conversion.from, conversion.to);
    return lower_convert(source, result, conversion);
  }
  // Each of these orders is its own inverse.
  if (!moves_heads(type_)) return lower_permute(source, result, axes_of(type_, shape_.size()));

  Problem problem{{}, src.dtype, dst.dtype, src.device, dst.device};
  if (source.dense_bytes() == 0 || result.dense_bytes() == 0) return problem;
  auto [from, to] = head_storages(type_, options_.dense);
  if (inverted_) std::swap(from, to);
  problem.moves = lower_heads(shape_, from, source.strides, to, result.strides);
  return problem;
}

Problem lower_transpose(const TensorDesc& src, const TensorDesc& dst, const Scene& scene) {
  return scene.lower(src, dst);
}

void transpose(const ConstView& src, const View& dst, const Scene& scene, const Options& options) {
  execute(lower_transpose(src, dst, scene), src.data, dst.data, options);
}

TmpSize tmp_size(TransposeType type, const Dims& shape, DType dtype) {
  static_cast<void>(Scene(type, shape));
  if (dtype.bits < 8)
    refuse("a scene's elements must have at least 1 byte, not ", dtype.bits, " bits");
  if (!moves_heads(type)) return {};
  // Scenes 1 and 2 stage from one fractal to a whole column; 3 to 6 transpose one into a second.
  const bool stages_column = type <= TRANSPOSE_NZ2NZ_0213;
  const Index least = stages_column ? 1 : 2;
  const Index most = stages_column ? std::max(ceil_div(shape[2], kFractal), least) : least;
  const Index fractal_bytes = TensorDesc({kFractal, kFractal}, dtype).dense_bytes();
  if (most > std::numeric_limits<std::uint32_t>::max() / fractal_bytes) {
    refuse("the temporary size for shape ", shape, " of ", dtype,
           " elements overflows the 32 bits that AscendC gives it");
  }
  return {least * fractal_bytes, most * fractal_bytes};
}

}  // namespace reaxis::ascend
