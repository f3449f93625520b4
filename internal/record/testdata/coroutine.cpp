// A generator, with just enough of <coroutine> to need no library.
namespace std {
template <class R, class...> struct coroutine_traits { using promise_type = typename R::promise_type; };
template <class P = void> struct coroutine_handle {
  void *frame;
  static coroutine_handle from_address(void *frame) noexcept { return {frame}; }
  operator coroutine_handle<>() const noexcept { return {frame}; }
};
} // namespace std

struct pause {
  bool await_ready() noexcept { return false; }
  void await_suspend(std::coroutine_handle<>) noexcept {}
  void await_resume() noexcept {}
};

struct generator {
  struct promise_type {
    int value;
    generator get_return_object() { return {__builtin_coro_promise(this, alignof(promise_type), true), this}; }
    pause initial_suspend() { return {}; }
    pause final_suspend() noexcept { return {}; }
    pause yield_value(int v) { return value = v, pause{}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  void *frame;
  promise_type *promise;
  ~generator() { __builtin_coro_destroy(frame); }
};

generator squares(int n) {
  for (int i = 0; i < n; i++)
    co_yield i * i;
}

int total(int n) {
  generator g = squares(n);
  int sum = 0;
  while (__builtin_coro_resume(g.frame), !__builtin_coro_done(g.frame))
    sum += g.promise->value;
  return sum;
}
