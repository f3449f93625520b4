// A function here needs each kind of thing that a module can hold for it.
struct Point { int x, y; };
struct Line { Point from, to; ~Line(); };
struct Base { virtual int size() { return 1; } };

int unrelated = 3;
static const char *const names[] = {"zero", "one"};
extern "C" int target() { return 4; }
int alias() __attribute__((alias("target")));
void draw(const Line &, const char *, Base *);

inline int counter() { static int count; return ++count; }

int walk(Line *lines, int n) {
  Base base;
  for (int i = 0; i < n; i++) {
    Line copy = lines[i];
    copy.to.y += counter() + alias();
    draw(copy, names[i & 1], &base);
  }
  return n;
}

int main() { return walk(nullptr, 0); }
