// bobbin.cpp with the standard library alone. All stages share one instantiation, which compiles faster than a
// std::async for each.

#include <functional>
#include <future>
#include <thread>

namespace {

std::future<int> then(std::future<int> source, std::function<int(int)> stage) {
  std::promise<int> promise;
  std::future<int> result = promise.get_future();
  std::thread([promise = std::move(promise), source = std::move(source), stage = std::move(stage)]() mutable {
    promise.set_value(stage(source.get()));
  }).detach();
  return result;
}

}  // namespace

int main() {
  std::promise<int> start;
  std::future<int> result = start.get_future();
  std::thread task([&start] { start.set_value(1); });
  result = then(std::move(result), [](int value) { return value + 2; });
  result = then(std::move(result), [](int value) { return value * 3; });
  result = then(std::move(result), [](int value) { return value - 4; });
  result = then(std::move(result), [](int value) { return value * 5; });
  result = then(std::move(result), [](int value) { return value + 6; });
  task.join();
  return result.get() == 31 ? 0 : 1;
}
