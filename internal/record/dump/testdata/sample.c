int puts(const char *);

static int square(int x) { return x * x; }

static __attribute__((noinline)) int next(const int *p, int unused) { return *p + 1; }

const char *name(int k) {
  switch (k) {
  case 0: return "zero";
  case 1: return "one";
  case 2: return "two";
  }
  puts("many");
} /* warns */

int sum(int *a, int n, int k) {
  int total = next(a, n);
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < k; j++) {
    }
    total += a[i] * square(k);
  }
  return total;
}
