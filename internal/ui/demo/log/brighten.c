int printf(const char *, ...);

static int clamp(int value, int limit) {
  return value > limit ? limit : value;
}

void brighten(int *restrict pixels, int count, int gain, int bias) {
  for (int i = 0; i < count; i++) {
    int offset = bias * 16;
    pixels[i] = clamp(pixels[i] * gain + offset, 255);
  }
}

int main(int argc, char **argv) {
  int pixels[4] = {10, 60, 110, 160};
  brighten(pixels, 4, argc + 1, 2);
  printf("%d %d\n", pixels[0], pixels[3]);
  return 0;
}
