// Virtual threads contend for a priority-inheriting mutex, whose waiters ask the kernel about its owner.

#include <pthread.h>

#include <chrono>
#include <vector>

#include <bobbin/bobbin.hpp>

int main() {
  constexpr int kThreads = 8;
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
  pthread_mutex_t mutex;
  if (pthread_mutex_init(&mutex, &attributes) != 0) return 2;
  int count = 0;
  {
    std::vector<bobbin::VirtualThread> threads;
    threads.reserve(kThreads);
    for (int i = 0; i < kThreads; ++i) {
      threads.push_back(bobbin::start_virtual_thread([&] {
        if (pthread_mutex_lock(&mutex) != 0) return;
        const int before = count;
        bobbin::this_thread::sleep_for(std::chrono::milliseconds(2));
        count = before + 1;
        pthread_mutex_unlock(&mutex);
      }));
    }
    for (bobbin::VirtualThread& thread : threads) thread.join();
  }
  return count == kThreads ? 0 : 1;
}
