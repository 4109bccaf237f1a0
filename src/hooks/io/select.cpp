#include <algorithm>
#include <array>
#include <new>
#include <string>
#include <string_view>
#include <vector>

#include "base/system_files.hpp"
#include "hooks/io/any_descriptor.hpp"

namespace bobbin::detail {
namespace {

// The kernel looks no further than its table of descriptors, so a caller may give a limit far past the end of its sets.
int within_descriptor_table(int end) {
  if (end <= FD_SETSIZE) return end;
  const std::string size(status_field(read_system_file("/proc/self/status"), "\nFDSize:"));
  return size.empty() ? end : std::min(end, std::stoi(size));
}

/// select()'s three sets, any of which may be null, or larger than an fd_set.
class DescriptorSets {
 public:
  DescriptorSets(int end, fd_set* reads, fd_set* writes, fd_set* exceptions) noexcept
      : end_(end), sets_{reads, writes, exceptions} {}

  [[nodiscard]] std::vector<pollfd> members() const {
    std::vector<pollfd> all;
    for (int number = 0, end = within_descriptor_table(end_); number < end; ++number) {
      int events = 0;
      for (std::size_t set = 0; set < sets_.size(); ++set) {
        if (sets_[set] != nullptr && (word_of(set, number) & bit_of(number)) != 0) events |= kEvents[set];
      }
      if (events != 0) all.push_back({.fd = number, .events = static_cast<short>(events), .revents = 0});
    }
    return all;
  }

  /// Restores the sets after a poll that found nothing, and so emptied them.
  void refill(std::span<const pollfd> members) const noexcept {
    for (const pollfd& member : members) {
      for (std::size_t set = 0; set < sets_.size(); ++set) {
        if ((member.events & kEvents[set]) != 0) word_of(set, member.fd) |= bit_of(member.fd);
      }
    }
  }

  [[nodiscard]] long poll_once(const sigset_t* mask) const {
    return outcome_of([&] { return libc::pselect(end_, sets_[0], sets_[1], sets_[2], &kNoTime, mask); });
  }

 private:
  static constexpr std::array<int, 3> kEvents{POLLIN, POLLOUT, POLLPRI};

  static unsigned long bit_of(int number) noexcept { return 1UL << (number % NFDBITS); }
  [[nodiscard]] unsigned long& word_of(std::size_t set, int number) const noexcept {
    return reinterpret_cast<unsigned long*>(sets_[set])[number / NFDBITS];
  }

  int end_;
  std::array<fd_set*, 3> sets_;
};

// The microseconds may add up to seconds. What is negative stays so.
timespec length_of(const timeval& limit) noexcept {
  if (limit.tv_sec < 0 || limit.tv_usec < 0) return {-1, 0};
  return to_timespec(sum_of(std::chrono::seconds(limit.tv_sec), std::chrono::microseconds(limit.tv_usec)));
}

int await_sets(const DescriptorSets& sets, const Expiry& expiry, const sigset_t* mask) noexcept try {
  const std::vector<pollfd> members = sets.members();
  const long result = await_any(members, expiry, mask, [&](std::span<const std::size_t> closed) {
    if (!closed.empty()) return long{-EBADF};
    long ready = -EINTR;
    do {
      sets.refill(members);
      ready = sets.poll_once(mask);
    } while (ready == -EINTR && mask == nullptr);  // the signal was for the carrier
    return ready;
  });
  if (result < 0) sets.refill(members);  // a failure leaves them as they were
  return as_libc_result<int>(result);
} catch (const std::bad_alloc&) {
  return as_libc_result<int>(-ENOMEM);
}

}  // namespace
}  // namespace bobbin::detail

using namespace bobbin::detail;

extern "C" {

int select(int end, fd_set* reads, fd_set* writes, fd_set* exceptions, timeval* limit) {
  const timespec length = limit != nullptr ? length_of(*limit) : timespec{};
  const timespec* precise_limit = limit != nullptr ? &length : nullptr;
  if (!is_waiting_call(Caller(), precise_limit)) return libc::select(end, reads, writes, exceptions, limit);
  const Expiry expiry = expiry_of(precise_limit);
  const int ready = await_sets({end, reads, writes, exceptions}, expiry, nullptr);
  const timespec left = to_timespec(expiry.time_left());
  if (limit != nullptr) *limit = {left.tv_sec, left.tv_nsec / 1000};
  return ready;
}

int pselect(int end, fd_set* reads, fd_set* writes, fd_set* exceptions, const timespec* limit, const sigset_t* mask) {
  if (!is_waiting_call(Caller(), limit)) return libc::pselect(end, reads, writes, exceptions, limit, mask);
  return await_sets({end, reads, writes, exceptions}, expiry_of(limit), mask);
}

}  // extern "C"
