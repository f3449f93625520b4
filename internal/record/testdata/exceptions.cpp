// Gives work with invokes, landing pads, comdats and virtual calls.
void note(const char *);

struct Guard {
  const char *name;
  ~Guard() { note(name); }
};

struct Shape {
  virtual ~Shape() = default;
  virtual int area() const = 0;
};

struct Square : Shape {
  int side;
  explicit Square(int side);
  int area() const override { return side * side; }
};

Square::Square(int side) : side(side) {
  if (side < 0)
    throw side;
}

template <class T> T twice(T x) { return x + x; }

static Guard forever{"bye"};

int measure(int side) {
  Guard guard{"measured"};
  try {
    Square square(side);
    const Shape &shape = square;
    return twice(shape.area());
  } catch (int bad) {
    return twice<long>(bad);
  }
}
