#include "ops/kind.hpp"
#include "reaxis/ascend/scenes.hpp"

namespace reaxis::ascend {
namespace {

class SceneKind final : public ops::Kind {
 public:
  SceneKind(const Scene& scene, bool is_flat) : scene_(scene), is_flat_(is_flat) {}

  [[nodiscard]] Dims result_shape(Tensors sources, DType /*dtype*/) const override {
    scene_.check_source(sources[0].shape);
    return is_flat_ ? Dims{element_count(scene_.result_shape())} : scene_.result_shape();
  }

  void lower(Tensors sources, Tensors results, ops::AddPart add) const override {
    add({0, 0, lower_transpose(sources[0], results[0], scene_).moves});
  }

  [[nodiscard]] Operation inverse(Tensors sources, DType /*dtype*/) const override {
    return operation_of(scene_.inverse(), sources[0].shape != scene_.source_shape());
  }

 private:
  Scene scene_;
  bool is_flat_;
};

}  // namespace

Operation operation_of(const Scene& scene, bool flat) {
  return ops::make_operation<SceneKind>(scene, flat);
}

}  // namespace reaxis::ascend
