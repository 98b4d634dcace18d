// Turns a batch of images from NCHW to NHWC, once in one line and once through a plan.
#include <iostream>
#include <numeric>
#include <reaxis/reaxis.hpp>
#include <vector>

int main() {
  const reaxis::Dims shape{8, 3, 224, 224};
  std::vector<float> nchw(reaxis::element_count(shape));
  std::iota(nchw.begin(), nchw.end(), 0.0F);

  std::vector<float> nhwc(nchw.size());
  reaxis::permute(nchw.data(), nhwc.data(), shape, {0, 2, 3, 1});

  std::vector<float> again(nchw.size());
  const reaxis::Plan plan = reaxis::plan(shape, {0, 2, 3, 1}, reaxis::kFloat32);
  plan(nchw.data(), again.data());

  std::cout << plan << "\nfirst pixel: " << nhwc[0] << ' ' << nhwc[1] << ' ' << nhwc[2] << '\n';
  return nhwc == again && nhwc[1] == 224 * 224 ? 0 : 1;
}
