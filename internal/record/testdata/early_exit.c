// Needs its stack frame on one path only, so shrink wrapping moves the prologue.
int take(int *, int);

int early(int *v, int n) {
  if (n < 0)
    return n;
  volatile int kept = n;
  return take(v, n) + kept;
}
