#include <reaxis/reaxis.h>
#include <stdio.h>
#include <string.h>

static float x[2 * 19 * 35];
static float y[4096];

/* Prints the status, and the FNV-1a hash of `y`, which it then fills anew. */
static void show(const char* what, reaxis_status status) {
  uint64_t hash = 0xcbf29ce484222325;
  for (size_t i = 0; i < sizeof y; ++i) hash = (hash ^ ((unsigned char*)y)[i]) * 0x100000001b3;
  printf("%s %d %016llx\n", what, (int)status, (unsigned long long)hash);
  for (int i = 0; i < 4096; ++i) y[i] = (float)i;
}

int main(void) {
  const int64_t shape[] = {2, 19, 35}, permuted[] = {35, 2, 19}, axes[] = {2, 0, 1};
  const reaxis_tensor src = {REAXIS_FLOAT32, 3, shape, NULL, REAXIS_ROW_MAJOR, REAXIS_CPU};
  const reaxis_tensor dst = {.dtype = REAXIS_FLOAT32, .rank = 3, .shape = permuted};
  const reaxis_tensor half = {REAXIS_FLOAT16, 3, permuted, NULL, REAXIS_COLUMN_MAJOR, REAXIS_CPU};
  const reaxis_options options = {2, NULL};
  const double scale[] = {0.5, 4}, offset[] = {1, -1};
  const reaxis_scaling scaling = {2, 1, 0, 0, 0, 1, scale, offset};
  const reaxis_conversion to_nz = {"ND", "FRACTAL_NZ", 0, NULL, 0};
  int64_t nz_shape[8];
  reaxis_tensor nz = {.dtype = REAXIS_FLOAT32, .rank = 8, .shape = nz_shape};
  reaxis_plan* plan = NULL;
  int32_t threads = 0;
  for (int i = 0; i < 2 * 19 * 35; ++i) x[i] = (float)(i * 7 - 999);

  show("threads", reaxis_set_num_threads(1) + reaxis_num_threads(&threads));
  show("permute", reaxis_permute(&src, x, &dst, y, axes, &options));
  show("cast", reaxis_permute(&src, x, &half, y, axes, NULL));
  show("scaled", reaxis_permute_scaled(&src, x, &dst, y, axes, &scaling, NULL));
  show("in place", reaxis_permute_inplace(&src, y, NULL, NULL));
  show("shape", reaxis_converted_shape(&src, &to_nz, REAXIS_FLOAT32, nz_shape, &nz.rank));
  show("convert", reaxis_convert(&src, x, &nz, y, &to_nz, NULL));
  show("plan", reaxis_plan_permute(&src, &dst, axes, 1, &plan));
  show("run", reaxis_plan_run(plan, x, y, NULL, NULL));
  reaxis_plan_destroy(plan);
  show("plan", reaxis_plan_convert(&src, &nz, &to_nz, 0, &plan));
  show("run", reaxis_plan_run(plan, x, y, NULL, NULL));
  printf("%d %d %d\n", (int)threads, strlen(reaxis_plan_description(plan)) > 0,
         reaxis_plan_workspace_bytes(plan) >= 0);
  reaxis_plan_destroy(plan);
  show("wrong axes", reaxis_permute(&src, x, &dst, y, NULL, NULL));
  printf("%d %d\n", strlen(reaxis_last_error()) > 0, strlen(reaxis_version()) > 0);
  return 0;
}
