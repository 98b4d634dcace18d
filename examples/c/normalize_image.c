/* 8-bit HWC images to normalised float CHW, with one plan for every frame.
 *
 *   cc normalize_image.c $(pkg-config --cflags --libs reaxis) */
#include <reaxis/reaxis.h>
#include <stdio.h>
#include <stdlib.h>

enum { HEIGHT = 48, WIDTH = 64, CHANNELS = 3 };

static void check(reaxis_status status) {
  if (status == REAXIS_OK) return;
  fprintf(stderr, "reaxis: %s\n", reaxis_last_error());
  exit(EXIT_FAILURE);
}

int main(void) {
  static uint8_t image[HEIGHT][WIDTH][CHANNELS];
  static float planes[CHANNELS][HEIGHT][WIDTH];
  const int64_t hwc[] = {HEIGHT, WIDTH, CHANNELS};
  const int64_t chw[] = {CHANNELS, HEIGHT, WIDTH};
  const int64_t axes[] = {2, 0, 1};
  const reaxis_tensor src = {.dtype = REAXIS_UINT8, .rank = 3, .shape = hwc};
  const reaxis_tensor dst = {.dtype = REAXIS_FLOAT32, .rank = 3, .shape = chw};

  /* (pixel / 255 - mean) / deviation */
  const double mean[] = {0.485, 0.456, 0.406};
  const double deviation[] = {0.229, 0.224, 0.225};
  double scale[CHANNELS];
  double offset[CHANNELS];
  for (int c = 0; c < CHANNELS; ++c) {
    scale[c] = 1 / deviation[c];
    offset[c] = -mean[c] / deviation[c];
  }
  const reaxis_scaling scaling = {
      .alpha = 1.0 / 255, .channel_axis = 0, .scale = scale, .offset = offset};

  reaxis_plan* plan = NULL;
  check(reaxis_plan_permute(&src, &dst, axes, 0, &plan));
  puts(reaxis_plan_description(plan));
  image[5][7][1] = 200;
  check(reaxis_plan_run(plan, image, planes, &scaling, NULL));
  reaxis_plan_destroy(plan);

  const double error = planes[1][5][7] - (200.0 / 255 - mean[1]) / deviation[1];
  printf("a green of 200 becomes %f\n", planes[1][5][7]);
  return error * error < 1e-10 ? EXIT_SUCCESS : EXIT_FAILURE;
}
