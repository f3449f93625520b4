#include <stdio.h>

static int find(const int *items, int count, int wanted) {
  for (int i = 0; i < count; i++) {
    if (items[i] == wanted) return i;
    if (items[i] < 0) break;
  }
  return -1;
}

static unsigned collatz(unsigned n) {
  unsigned steps = 0;
  while (n != 1) {
    steps++;
    switch (n % 4) {
    case 0: n /= 4; steps++; continue;
    case 2: n /= 2; continue;
    }
    n = 3 * n + 1;
  }
  return steps;
}

int main(void) {
  int items[] = {4, 8, 15, 16, -23, 42}, a = 0, b = 1;
  for (int count = 0; count <= 6; count++)
    for (int wanted = 4; wanted < 64; wanted *= 2) printf("%d ", find(items, count, wanted));
  for (unsigned n = 1; n < 30; n++) printf("%u ", collatz(n));
  do {
    int sum = a + b;
    a = b, b = sum;
  } while (a < 1000);
  printf("%d %d\n", a, b);
}
