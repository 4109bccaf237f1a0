// A library that knows nothing of bobbin, and is loaded at run time.

#include <atomic>

namespace {

std::atomic<int> destroyed = 0;

struct Counter {
  ~Counter() { ++destroyed; }

  int next = 42;
};

thread_local Counter counter;

}  // namespace

extern "C" int next_number() { return counter.next++; }
extern "C" int destroyed_count() { return destroyed; }
