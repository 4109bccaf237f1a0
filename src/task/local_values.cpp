#include "task/local_values.hpp"

#include <algorithm>
#include <vector>

#include <bobbin/base/detail/lock.hpp>
#include <bobbin/task/stop.hpp>
#include <bobbin/task/thread_local.hpp>

#include "base/clock.hpp"
#include "base/thread_key.hpp"
#include "task/thread_context.hpp"

namespace bobbin::detail {
namespace {

constinit Lock keys_lock;
constinit IntrusiveList<LocalKeyRecord> live_keys BOBBIN_GUARDED_BY(keys_lock);  // in order of id
constinit std::uint64_t last_key_id BOBBIN_GUARDED_BY(keys_lock) = 0;

std::vector<std::uint64_t> live_key_ids() {
  std::vector<std::uint64_t> ids;
  const LockGuard guard(keys_lock);
  for (const LocalKeyRecord& key : live_keys) ids.push_back(key.id);
  return ids;
}

// One thread's values. Its size follows the values that the thread has used, not the ThreadLocals that exist. A
// destructor may use any ThreadLocal, so no iterator is kept across one. A value stays in `by_key_` during its own
// destructor. Otherwise a get() there would build another value, whose destructor would do the same, for ever.
class LocalValues {
 public:
  [[nodiscard]] LocalValue* find(std::uint64_t key) const noexcept {
    const auto found = position_of(key);
    return found != by_key_.end() && found->key == key ? found->value : nullptr;
  }

  LocalValue& insert(std::unique_ptr<LocalValue> value) {
    by_key_.insert(position_of(value->key), {.key = value->key, .value = value.get()});
    by_age_.push_back(*value);
    return *value.release();
  }

  void destroy(std::uint64_t key) noexcept {
    LocalValue* value = find(key);
    if (value == nullptr || !by_age_.contains(*value)) return;  // or else it is being destroyed, further up the stack
    by_age_.remove(*value);
    const StopShield shield;
    delete value;
    by_key_.erase(position_of(key));
  }

  void destroy_all() noexcept {
    while (!by_age_.empty()) destroy(by_age_.back()->key);
  }

  // Whenever the table has doubled, drops the values whose ThreadLocal is gone.
  void sweep_if_due() {
    if (by_key_.size() < next_sweep_) return;
    const std::vector<std::uint64_t> live = live_key_ids();
    std::vector<std::uint64_t> dead;
    for (const Entry& entry : by_key_) {
      if (!std::ranges::binary_search(live, entry.key)) dead.push_back(entry.key);
    }
    next_sweep_ = std::max(kFirstSweep, 2 * (by_key_.size() - dead.size()));
    for (const std::uint64_t key : dead) destroy(key);
  }

 private:
  static constexpr std::size_t kFirstSweep = 16;

  struct Entry {
    std::uint64_t key;
    LocalValue* value;
  };

  [[nodiscard]] std::vector<Entry>::const_iterator position_of(std::uint64_t key) const noexcept {
    return std::ranges::lower_bound(by_key_, key, {}, &Entry::key);
  }

  std::vector<Entry> by_key_;
  IntrusiveList<LocalValue> by_age_;
  std::size_t next_sweep_ = kFirstSweep;
};

constinit thread_local LocalValues* own_values = nullptr;  // owned
constinit ThreadKey destroy_values_at_exit(destroy_local_values_at_exit);

// Reading the clock costs more than building a small value, so only 16 builds in each 1,024 are timed.
std::unique_ptr<LocalValue> build_and_count(LocalKeyRecord& record, FunctionRef<std::unique_ptr<LocalValue>()> make) {
  const std::uint64_t earlier = record.builds.fetch_add(1, std::memory_order_relaxed);
  if (earlier % 1024 >= 16 && !record.cost.wants_heap_sample()) return make();
  if (earlier == 0) record.first_build = real_now();
  std::unique_ptr<LocalValue> value;
  record.cost.measure(ValueCost::Change::kBuild, [&] { value = make(); });
  record.value_size = value->size();
  return value;
}

}  // namespace

LocalKey::LocalKey(std::source_location place) : record_(std::make_unique<LocalKeyRecord>()) {
  record_->place = place;
  const LockGuard guard(keys_lock);
  record_->id = id_ = ++last_key_id;
  live_keys.push_back(*record_);
}

LocalKey::~LocalKey() {
  if (own_values != nullptr) own_values->destroy(id_);
  const LockGuard guard(keys_lock);
  live_keys.remove(*record_);
}

LocalValue* LocalKey::find() const noexcept { return own_values != nullptr ? own_values->find(id_) : nullptr; }

LocalValue& LocalKey::build(FunctionRef<std::unique_ptr<LocalValue>()> make) const {
  std::unique_ptr<LocalValue> value = current_context().is_virtual ? build_and_count(*record_, make) : make();
  if (own_values == nullptr) {
    own_values = new LocalValues;
    destroy_values_at_exit.set(own_values);
  }
  own_values->sweep_if_due();
  if (LocalValue* existing = find()) return *existing;  // made meanwhile, by the initial function or a destructor
  value->key = id_;
  return own_values->insert(std::move(value));
}

void for_each_local_key(FunctionRef<void(const LocalKeyRecord&)> visit) {
  const LockGuard guard(keys_lock);
  for (const LocalKeyRecord& key : live_keys) visit(key);
}

void destroy_local_values_at_exit(void* /*values*/) noexcept { destroy_local_values(); }

void destroy_local_values() noexcept {
  if (own_values == nullptr) return;
  own_values->destroy_all();
  delete std::exchange(own_values, nullptr);
}

}  // namespace bobbin::detail
