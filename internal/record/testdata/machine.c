// Gives the back end spills, a jump table, a constant pool, stack slots to share, inline assembly and a computed goto.
// It includes nothing, so that it compiles for any target.
int take(int *, int);
extern int counts[64];
static const char *volatile last;

int crowded(int *v, int n) {
  int a = v[0], b = v[1], c = v[2], d = v[3], e = v[4], f = v[5], g = v[6], h = v[7];
  for (int i = 0; i < n; i++)
    a += take(v + i, b ^ c) * d, b += e * a, c -= f, d ^= g + h;
  return a + b + c + d + e + f + g + h;
}

int choose(int kind, int x) {
  switch (kind) {
  case 0: return take(counts, x);
  case 1: return x * 7;
  case 2: last = "two; (or) \"more\""; return x;
  case 3: return counts[x & 63];
  case 4: return counts[5] / x;
  case 5: return x > 9 ? x - 9 : x << 2;
  }
  return -1;
}

double scaled(double x, int big) { return big ? x * 1234.5678 : x + 0.1; }

int shared(int n) {
  int sum = 0;
  { int first[40]; sum += take(first, n); }
  { int second[50] = {0}; sum += take(second, sum); }
  __asm__ volatile("" : "+r"(sum) : : "memory");
  return sum;
}

int jump(const unsigned char *code) {
  static void *const targets[] = {&&add, &&stop};
  int value = 0;
  goto *targets[*code++];
add:
  value += 3;
  goto *targets[*code++];
stop:
  return value;
}
