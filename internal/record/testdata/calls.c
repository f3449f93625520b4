// Work for the passes that change callers and callees.
struct big { long a, b, c; };
extern void sink(long);
extern int table[64];

__attribute__((noinline)) static struct big make(long x, long k) { return (struct big){x, k, x * k}; }
__attribute__((noinline)) static long sum(struct big b) { return b.a + b.b + b.c; }
__attribute__((noinline)) static long first(const struct big *b, int unused) { return b->a; }

long leaf(long x) { sink(x); return x + 1; }
long middle(long x) { return x & 1 ? leaf(x) : leaf(x + 2) * 3; }
static long even(long n);
static long odd(long n) { return n ? even(n - 1) + middle(n) : 0; }
static long even(long n) { return n ? odd(n - 1) : 1; }
static long apply(long (*f)(long), long x) { return f(x); }

long use(long x, long k) {
  struct big r = make(x, k);
  for (int i = 0; i < 64; i++)
    table[i] = 0;
  return sum(r) + first(&r, 3) + apply(middle, k) + even(x);
}
