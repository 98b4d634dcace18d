#include <array>
#include <cstdio>
#include <numeric>
#include <reaxis/files.hpp>
#include <reaxis/reaxis.hpp>
#include <span>
#include <vector>

namespace {

std::vector<float> y(4096);

// Prints the FNV-1a hash of `y`, which it then fills anew.
void show(const char* what) {
  unsigned long long hash = 0xcbf29ce484222325;
  for (const std::byte byte : std::as_bytes(std::span(y))) {
    hash = (hash ^ std::to_integer<unsigned>(byte)) * 0x100000001b3;
  }
  std::printf("%s %016llx\n", what, hash);
  std::iota(y.begin(), y.end(), 0.0F);
}

struct Pixel {
  std::uint8_t red, green, blue;
};

}  // namespace

int main() {
  using namespace reaxis;
  std::vector<float> x(1330);
  std::iota(x.begin(), x.end(), -600.0F);
  const Dims shape{2, 19, 35};
  const ConstView src(x.data(), shape);
  const View dst(y.data(), permuted_shape(shape, {2, 0, 1}), kFloat32);

  permute(x.data(), y.data(), {2, 19, 35}, {2, 0, 1});
  show("dense");
  permute(x.data(), y.data(), std::vector<std::size_t>{38, 35}, std::array{-1, 0}, {.threads = 2});
  show("containers");
  permute(ConstView(&x[34], {19, 35}, {140, -4}), View(y.data(), {35, 19}), {1, 0});
  show("strides");
  permute(reinterpret_cast<const Pixel*>(x.data()), reinterpret_cast<Pixel*>(y.data()), {9, 7},
          {1, 0});
  show("records");
  permute(src, View(static_cast<void*>(y.data()), dst.shape, kBFloat16), {2, 0, 1});
  show("cast");
  const PerChannel channels(dst, 1, {0.5, 4}, {1, -1});
  permute(src, dst, {2, 0, 1}, {.arithmetic = {.alpha = 2, .beta = 1, .channels = &channels}});
  show("arithmetic");

  const Plan planned = plan(shape, {2, 0, 1}, DType::of<float>(), {.threads = 1});
  std::vector<std::byte> workspace(planned.workspace_bytes());
  planned.run(x.data(), y.data(), {.workspace = workspace});
  show("plan");
  plan({30, 22}, {1, 0}, kNibble)(x.data(), y.data());
  show("nibbles");
  execute(lower_permute(src, dst, {2, 0, 1}), x.data(), y.data());
  show("problem");

  const Conversion to_nz{"ND", Layout("FRACTAL_NZ", 8)};
  convert(src, View(y.data(), converted_shape(shape, to_nz, kFloat32)), to_nz);
  show("convert");
  rearrange(src, View(y.data(), {5, 38, 7}), "b s (n d) -> n (b s) d", {{"n", 5}});
  show("rearrange");
  show(to_string(permute_inplace(y.data(), shape, reversed_axes(3)).shape).c_str());

  std::FILE* in = std::tmpfile();
  std::FILE* out = std::tmpfile();
  if (std::fwrite(x.data(), 4, x.size(), in) != x.size() || std::fflush(in) != 0) return 1;
  const FileStats stats = execute(planned.problem(), OpenFile{fileno(in)},
                                  OpenFile{fileno(out), "the output"}, {.memory = kMinFileMemory});
  if (std::fread(y.data(), 1, stats.bytes_written, out) != 4 * x.size()) return 1;
  show("files");

  try {
    permute(src, dst, {0, 0, 1});
  } catch (const Error& error) {
    std::printf("refused %d\n", error.code() == ErrorCode::invalid_argument);
  }
}
