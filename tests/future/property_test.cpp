// Builds random graphs, races their leaves' completion with timeouts and a cancellation, and compares what happened
// with a sequential model. For each node the model says which outcomes some order of those events allows.

#include <algorithm>
#include <random>
#include <set>
#include <thread>

#include "support/seed.hpp"
#include "support/tasks.hpp"

namespace bobbin::test {
namespace {

// An outcome is a value, or one of these.
constexpr int kFailure = -1;
constexpr int kTimedOut = -2;
constexpr int kStopped = -3;
using Outcomes = std::set<int>;

int code_of(const Result<int>& result) {
  if (result.has_value()) return result.value();
  const std::string text = text_of(result.error());
  if (text == "cancelled") return kStopped;
  return text == "boom" ? kFailure : kTimedOut;
}

class Graph {
 public:
  struct Built {
    Future<int> future;
    Outcomes allowed;
  };

  Graph(std::mt19937& random, Executor executor) : random_(random), executor_(std::move(executor)) {}

  /// Every node is watched. One that lost a race may have been cancelled instead of what the model allows.
  Built build(int depth) {
    Built built = depth == 0 ? leaf() : combine(depth);
    ++watchers_;
    built.future = std::move(built.future).when_complete([this, allowed = built.allowed](const Result<int>& result) {
      const int code = code_of(result);
      EXPECT_TRUE(code == kStopped || allowed.contains(code)) << code;
      --watchers_;
    });
    return built;
  }

  std::vector<std::function<void()>> events;
  [[nodiscard]] bool is_settled() const { return watchers_ == 0 && capture_.use_count() == 1; }

 private:
  Built leaf() {
    const int outcome = random_() % 6 == 0 ? kFailure : static_cast<int>(random_() % 5);
    const auto promise = std::make_shared<Promise<int>>();
    events.emplace_back(
        [=] { outcome == kFailure ? promise->complete_exceptionally(boom()) : promise->complete(outcome); });
    return {promise->get_future(), {outcome}};
  }

  static Outcomes map(const Outcomes& inputs, const std::function<int(int)>& rule) {
    Outcomes outputs;
    for (const int input : inputs) outputs.insert(rule(input));
    return outputs;
  }

  Built combine(int depth) {
    Built left = build(depth - 1);
    if (random_() % 2 == 0) return join(std::move(left), build(static_cast<int>(random_() % depth)));
    const auto add_one = [capture = capture_](int n) { return n < 0 ? n : n + 1; };
    Future<int>& future = left.future;
    const auto or_nine = [](int n) { return n < 0 ? 9 : n; };
    switch (random_() % 11) {
      case 0:
        return {std::move(future).then_apply([](int n) { return n; }).then_apply(add_one), map(left.allowed, add_one)};
      case 1:
        return {std::move(future).then_apply_async(add_one, executor_), map(left.allowed, add_one)};
      case 2: {
        const auto submit = [=, this](int n) { return supply_async([=] { return add_one(n); }, executor_); };
        return {std::move(future).then_compose(submit), map(left.allowed, add_one)};
      }
      case 3:
        return {std::move(future).exceptionally_async([](const auto&) { return 9; }, executor_),
                map(left.allowed, or_nine)};
      case 7: {
        const auto recover = [executor = executor_, capture = capture_](const auto&) {
          return hop(completed_future(9), executor);
        };
        return {std::move(future).exceptionally_compose(recover), map(left.allowed, or_nine)};
      }
      case 8:
        return {std::move(future).handle([=](const Result<int>& result) { return or_nine(code_of(result)); }),
                map(left.allowed, or_nine)};
      case 9: {
        const auto first_value = [](const auto& results) { return std::get<0>(results).value(); };
        return {all_settled(std::move(future), all_of(supply_async([] {}, executor_))).then_apply(first_value),
                left.allowed};
      }
      case 4: {
        const auto shared = std::move(future).share();
        return {any_of(shared.then_apply(add_one), shared.then_apply_async(add_one, executor_)),
                map(left.allowed, add_one)};
      }
      case 5:
        return {hop(std::move(future), executor_), left.allowed};
      case 6:
        left.allowed.insert(8);
        return {std::move(future).complete_on_timeout(8, (random_() % 300) * 1us), left.allowed};
      default:
        left.allowed.insert(kTimedOut);
        return {std::move(future).or_timeout((random_() % 300) * 1us), left.allowed};
    }
  }

  static Future<int> hop(Future<int> input, Executor executor) {
    const int value = co_await input;
    co_await resume_on(executor);
    co_return value;
  }

  Built join(Built left, Built right) {
    const auto rule = random_() % 3;
    Outcomes allowed;
    for (const int first : left.allowed) {
      for (const int second : right.allowed) {
        const bool both_succeed = first >= 0 && second >= 0;
        if (rule == 0 && both_succeed) allowed.insert(first + second);
        for (const int own : {first, second}) {
          const bool can_succeed = own >= 0 || std::max(first, second) < 0;
          if (rule == 0 ? own < 0 : rule == 1 || can_succeed) allowed.insert(own);
        }
      }
    }
    if (rule == 0) return {std::move(left.future).then_combine(std::move(right.future), std::plus()), allowed};
    if (rule == 1) return {any_of(std::move(left.future), std::move(right.future)), allowed};
    return {first_success(std::move(left.future), std::move(right.future)), allowed};
  }

  std::mt19937& random_;
  Executor executor_;
  std::atomic<int> watchers_ = 0;
  std::shared_ptr<int> capture_ = std::make_shared<int>();
};

TEST(FuturePropertyTest, RandomGraphsEndAsTheModelAllows) {
  std::mt19937 random(announced_seed());
  set_uncaught_handler([](const std::exception_ptr&) {});  // losers' failures
  auto pool = work_stealing_pool(2);
  auto racers = fixed_thread_pool(3);
  for (std::size_t round = 0; round < 500 + scaled(2000) && !HasFailure(); ++round) {
    Graph graph(random, pool);
    Graph::Built root = graph.build(1 + static_cast<int>(random() % 5));
    bool was_cancelled = false;
    if (random() % 3 == 0) graph.events.emplace_back([&] { was_cancelled = root.future.cancel(); });
    std::ranges::shuffle(graph.events, random);
    racers.invoke_all(graph.events);
    const int outcome = std::move(root.future).handle(code_of).get();
    EXPECT_TRUE(was_cancelled ? outcome == kStopped : root.allowed.contains(outcome)) << outcome;
    EXPECT_TRUE(eventually([&] { return graph.is_settled(); }));
  }
  pool.close();
}

}  // namespace
}  // namespace bobbin::test
