// Gives many passes something to do: inlining, exceptions, promoted and dead
// arguments, switch tables, hoisting, unrolling, vectors and tail recursion.
struct Pair { int low, high; };
struct Guard {
  int *count;
  ~Guard() { ++*count; }
};
extern void mayThrow(int);
extern int external(int);

static int calls;
static const char *const words[] = {"none", "one", "two"};

__attribute__((noinline)) static int width(const Pair *p, int unused) { return p->high - p->low; }

static int weight(int kind) {
  switch (kind) {
  case 0: return 17;
  case 1: return 4;
  case 2: return 29;
  case 3: return 8;
  default: return 1;
  }
}

static int guarded(int *count, int x) {
  Guard guard{count};
  mayThrow(x);
  return x > 3 ? external(x) : weight(x);
}

int gcd(int a, int b) { return b ? gcd(b, a % b) : a; }

void scale(float *out, const float *in, const float *factor, int n, bool negate) {
  for (int i = 0; i < n; i++)
    out[i] = negate ? -in[i] * *factor : in[i] * *factor;
}

void clear(int *out, int n, int a, int b) {
  for (int i = 0; i < n; i++)
    out[i] = 0;
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < n; j++)
      calls += external(a * b + i);
}

int entry(int a, int b) {
  Pair p{a, b}, q = p;
  int count = 0, total = 0;
  if (a > b && b > 0)
    q.low = a * 8 + b % 4;
  else if (!(a < 2))
    q.high = (a + 1) + (b + 2) + a;
  try {
    total = guarded(&count, a) + guarded(&count, b);
  } catch (int code) {
    total = code;
  }
  if (a > b)
    total += words[b & 1][0];
  return total + count + width(&q, 5) + width(&p, 6) + gcd(a, 12);
}
