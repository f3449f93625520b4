// Gives work to the inliner, argument promotion, loop deletion, switch tables and the vectorizer.
#include <stdio.h>
#include <string.h>

struct pair { int low, high; };
static const char greeting[] = "hello, world";
_Thread_local int calls;

static int square(int x) { return x * x; }

__attribute__((noinline)) static int span(const struct pair *p, int unused) { return p->high - p->low; }

int weight(int kind) {
  switch (kind) {
  case 0: return 7;
  case 1: return 19;
  case 2: return 4;
  case 3: return 88;
  default: return -1;
  }
}

int total(const int *values, int count, int scale) {
  int sum = 0;
  for (int i = 0; i < count; i++)
    sum += square(values[i]) + scale * scale;
  for (int i = 0; i < count; i++)
    ;
  return sum;
}

void clear(char *bytes, int count, int loud) {
  for (int i = 0; i < count; i++) {
    if (loud)
      calls++;
    bytes[i] = 0;
  }
}

int run(const unsigned char *code) {
  static void *const targets[] = {&&add, &&stop};
  int value = 0;
  goto *targets[*code++];
add:
  value += 3;
  goto *targets[*code++];
stop:
  return value;
}

int main(int argc, char **argv) {
  struct pair p = {argc, argc * 5};
  char copy[sizeof greeting];
  strcpy(copy, greeting);
  printf("%s\n", copy);
  return span(&p, argc) + weight(argc) == 23 ? 0 : 1;
}
