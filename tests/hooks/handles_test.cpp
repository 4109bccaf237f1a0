// The pthread functions that take a thread, given a virtual one.

#include <pthread.h>
#include <sched.h>

#include <csignal>
#include <string>
#include <thread>

#include "hooks/fixture.hpp"
#include "support/residence.hpp"

namespace bobbin::test {
namespace {

class HookedHandles : public OnOneCarrier {
 protected:
  /// Calls `use` with the handle of a virtual thread: on that thread, and then on another of each kind.
  void with_handle(const std::function<void(pthread_t)>& use) {
    run([&] {
      const pthread_t self = pthread_self();
      use(self);
      run([&] { use(self); });
      std::thread([&] { use(self); }).join();
    });
  }
};

TEST_F(HookedHandles, ItCannotBeJoinedDetachedOrCancelled) {
  with_handle([](pthread_t thread) {
    EXPECT_EQ(pthread_join(thread, nullptr), thread == pthread_self() ? EDEADLK : EINVAL);
    EXPECT_EQ(pthread_tryjoin_np(thread, nullptr), EINVAL);
    EXPECT_EQ(pthread_detach(thread), EINVAL);
    EXPECT_EQ(pthread_cancel(thread), ENOTSUP);
  });
}

TEST_F(HookedHandles, ItsAttributesGiveItsOwnStack) {
  std::uintptr_t frame = 0;
  with_handle([&](pthread_t thread) {
    if (thread == pthread_self()) frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
    pthread_attr_t attributes;
    ASSERT_EQ(pthread_getattr_np(thread, &attributes), 0);
    void* low = nullptr;
    std::size_t size = 0;
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    EXPECT_LT(frame - reinterpret_cast<std::uintptr_t>(low), size);
  });
}

TEST_F(HookedHandles, ItsSchedulingCanBeRead) {
  cpu_set_t usual;
  ASSERT_EQ(sched_getaffinity(0, sizeof usual, &usual), 0);
  with_handle([&](pthread_t thread) {
    int policy = -1;
    sched_param parameters{};
    EXPECT_EQ(pthread_getschedparam(thread, &policy, &parameters), 0);
    EXPECT_EQ(policy, sched_getscheduler(0));
    cpu_set_t cpus;
    EXPECT_EQ(pthread_getaffinity_np(thread, sizeof cpus, &cpus), 0);
    EXPECT_TRUE(CPU_EQUAL(&cpus, &usual));
    EXPECT_EQ(pthread_setaffinity_np(thread, sizeof cpus, &cpus),
              thread == pthread_self() || is_fallback() ? 0 : ENOTSUP);
    EXPECT_EQ(pthread_kill(thread, 0), 0);
  });
}

TEST_F(HookedHandles, ItsNameIsItsOwn) {
  const auto name_of = [](pthread_t thread) {
    std::array<char, 16> name{};
    EXPECT_EQ(pthread_getname_np(thread, name.data(), name.size()), 0);
    return std::string(name.data());
  };
  int renamings = 0;
  with_handle([&](pthread_t thread) {
    const std::string name = "named-" + std::to_string(++renamings);
    EXPECT_EQ(pthread_setname_np(thread, name.c_str()), 0);
    EXPECT_EQ(pthread_setname_np(thread, "sixteen-letters!"), ERANGE);
    EXPECT_EQ(name_of(thread), name);
    EXPECT_EQ(name_of(pthread_self()) == name, thread == pthread_self());
  });
}

TEST_F(HookedHandles, ItCanSignalItself) {
  static constinit thread_local volatile std::sig_atomic_t handled = 0;
  const auto usual = std::signal(SIGUSR1, [](int) { handled = handled + 1; });
  run([] {
    EXPECT_EQ(pthread_kill(pthread_self(), SIGUSR1), 0);
    EXPECT_TRUE(eventually([] { return handled == 1; }));
    EXPECT_EQ(pthread_sigqueue(pthread_self(), SIGUSR1, {}), 0);
    EXPECT_TRUE(eventually([] { return handled == 2; }));
  });
  static_cast<void>(std::signal(SIGUSR1, usual));
}

}  // namespace
}  // namespace bobbin::test
