// Does not compile. Each line has to give exactly one error, which begins as its comment does.

#include <bobbin/bobbin.hpp>

void misuse(bobbin::Future<int> future, bobbin::ThreadPool& pool) {
  const auto takes_text = [](const char*) { return 0; };
  std::move(future).then_apply(takes_text);                                // then_apply: expected
  std::move(future).then_compose([](int n) { return n; });                 // then_compose: expected
  std::move(future).then_combine(bobbin::completed_future(), takes_text);  // then_combine: expected
  std::move(future).exceptionally([](std::exception_ptr) {});              // exceptionally: expected
  std::move(future).exceptionally_compose(takes_text);                     // exceptionally_compose: expected
  std::move(future).handle(takes_text);                                    // handle: expected
  std::move(future).when_complete(takes_text);                             // when_complete: expected
  bobbin::retry(takes_text);                                               // retry: expected
  pool.execute(takes_text);                                                // execute: expected
  pool.submit(takes_text);                                                 // a task must be
}
