// A key hashes to a bucket. In the bucket, the first waiters of all keys form a digital search tree on further bits of
// the hash, so a million keys cost a logarithm, with no rebalancing and no table to grow. A key's other waiters are
// listed in its first, so a long queue does not slow the bucket's other keys.

#include "park/wait_queue.hpp"

#include <array>
#include <utility>

#include <bobbin/base/detail/lock.hpp>

#include "base/failure.hpp"
#include "base/fork_guard.hpp"
#include "base/platform.hpp"

namespace bobbin::detail {

struct alignas(kCacheLine) WaitBucket {
  Lock lock;
  WaitNode* root = nullptr;  // guarded by `lock`, which a WaitQueue holds from its constructor to its destructor
};

namespace {

constexpr unsigned kBucketBits = 11;
constinit std::array<WaitBucket, std::size_t{1} << kBucketBits> buckets;

WaitNode** find_link(WaitBucket& bucket, const void* key) noexcept {
  WaitNode** link = &bucket.root;
  for (std::uint64_t path = hash_address(key) << kBucketBits; *link != nullptr && (*link)->key != key; path <<= 1U) {
    link = &(*link)->children[path >> 63U];
  }
  return link;
}

// Any node below shares the path to `node`, so a leaf may take its place. Null if `node` is a leaf itself.
WaitNode* detach_leaf_below(WaitNode& node) noexcept {
  WaitNode** link = nullptr;
  for (WaitNode* at = &node; at->children[0] != nullptr || at->children[1] != nullptr; at = *link) {
    link = &at->children[at->children[0] != nullptr ? 0 : 1];
  }
  return link != nullptr ? std::exchange(*link, nullptr) : nullptr;
}

// Hands the list and the place in the tree from `former` to whoever is now first.
void promote_first(WaitNode*& link, WaitNode& former) noexcept {
  WaitNode& first = *former.waiters.front();
  if (&first == &former) return;
  first.waiters = std::move(former.waiters);
  first.children = former.children;
  link = &first;
}

}  // namespace

WaitQueue::WaitQueue(const void* key) noexcept BOBBIN_LOCK_ANNOTATION(no_thread_safety_analysis)
    : key_(key), bucket_(buckets[hash_address(key) >> (64 - kBucketBits)]) {
  bucket_.lock.lock();
  link_ = find_link(bucket_, key);
}

WaitQueue::~WaitQueue() BOBBIN_LOCK_ANNOTATION(no_thread_safety_analysis) {
  bucket_.lock.unlock();
  while (WaitNode* node = claimed_.pop_front()) node->parker.signal();
}

void WaitQueue::wake_front(std::uintptr_t token) noexcept {
  WaitNode& node = **link_;
  remove(node);
  node.token = token;
  claimed_.push_back(node);
}

void WaitQueue::insert(WaitNode& node, QueueEnd end) noexcept {
  node.key = key_;
  if (link_ == &no_waiters_) link_ = find_link(bucket_, key_);
  if (empty()) {
    node.waiters = {};
    node.children = {};
    *link_ = &node;
  }
  WaitNode& first = **link_;
  end == QueueEnd::kBack ? first.waiters.push_back(node) : first.waiters.push_front(node);
  promote_first(*link_, first);
}

void WaitQueue::remove(WaitNode& node) noexcept {
  if (empty()) panic("a waiter is missing from its queue");
  node.key = nullptr;
  WaitNode& first = **link_;
  first.waiters.remove(node);
  if (!first.waiters.empty()) {
    promote_first(*link_, first);
    return;
  }
  WaitNode* leaf = detach_leaf_below(first);
  if (leaf != nullptr) leaf->children = first.children;
  *std::exchange(link_, &no_waiters_) = leaf;
}

WaitResult wait_in_queue(const Wait& wait, QueueTicket& ticket, FunctionRef<bool(WaitQueue&)> must_wait,
                         FunctionRef<void(WaitQueue&)> on_withdraw) {
  throw_if_forked_child();
  Parker& parker = current_parker();
  WaitNode& node = parker.node();
  const void* const key = ticket.key != nullptr ? ticket.key : wait.object;
  {
    WaitQueue queue(key);
    if (!must_wait(queue)) return WaitResult::kSignalled;
    node.token = ticket.token;
    queue.insert(node, ticket.end);
  }
  const WaitResult result = parker.park(wait, [&] {
    WaitQueue queue(key);
    if (node.key == nullptr) return false;
    queue.remove(node);
    on_withdraw(queue);
    return true;
  });
  ticket.token = node.token;
  return result;
}

WaitResult wait_in_queue(const Wait& wait, FunctionRef<bool()> must_wait) {
  QueueTicket ticket;
  return wait_in_queue(wait, ticket, [&](WaitQueue&) { return must_wait(); }, [](WaitQueue&) {});
}

}  // namespace bobbin::detail
