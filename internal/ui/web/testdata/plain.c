extern void report(int);

static int scaled(int unused, int value, int factor) {
  return value * factor;
}

int weigh(const int *values, int count, int factor) {
  int sum = 0;
#pragma clang loop vectorize(disable) unroll(disable)
  for (int i = 0; i < count; i++)
    sum += scaled(i, values[i], factor) >> 1;
  return sum;
}

__attribute__((noinline)) static void tell(int dead, int code) { report(code); }

void classify(int kind, int depth) {
  int wide = 0;
  switch (kind) {
  case 1: report(10); break;
  case 3: case 4: wide = 1; break;
  default: if (depth == 16) wide = 1;
  }
  if (wide)
    tell(kind, depth);
  else
    tell(depth, kind + 1);
}
