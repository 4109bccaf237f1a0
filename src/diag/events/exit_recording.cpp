#include "diag/events/exit_recording.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <system_error>

#include <fmt/format.h>

#include <bobbin/base/detail/lock.hpp>

#include "base/fork_guard.hpp"
#include "base/owned_descriptor.hpp"
#include "base/settings.hpp"
#include "base/system_files.hpp"
#include "base/terminal.hpp"
#include "diag/dump/dump_thread.hpp"
#include "diag/events/recording.hpp"
#include "trace/event_demand.hpp"

namespace bobbin::detail {
namespace {

constexpr std::uint64_t kHolderAtExit = UINT64_MAX;

constinit Lock exit_recording_lock;
constinit std::atomic<bool> has_read_record_setting{false};
constinit const std::filesystem::path* recording_pattern = nullptr;  // set once, before the exit handler exists

// Expands %p only in the file's name. The folder may come from the working directory, and contain %p by chance.
std::filesystem::path recording_path(std::filesystem::path pattern) {
  std::string name = pattern.filename();
  if (const std::size_t at = name.find("%p"); at != std::string::npos) name.replace(at, 2, std::to_string(getpid()));
  return pattern.replace_filename(name);
}

// Checked at start-up, so that a bad path is not discovered after the run that was to be recorded.
void check_writable(const std::filesystem::path& path) {
  const auto may_write = [](const std::filesystem::path& place) {
    return system_call(SYS_faccessat, AT_FDCWD, place.c_str(), W_OK);
  };
  std::error_code unreachable;
  long result = std::filesystem::is_directory(path, unreachable) ? -EISDIR : may_write(path);
  if (result == -ENOENT) result = may_write(path.parent_path());
  if (result == 0) return;
  throw std::invalid_argument(fmt::format("BOBBIN_RECORD is {}, which cannot be written: {}", in_quotes(path.native()),
                                          std::generic_category().message(error_of(result))));
}

void write_recording_at_exit() {
  if (is_forked_child()) return;
  try {
    LiveRecording recording = take_recording(~EventSet{0}, MissingStacks::kLeave);
    if (std::ranges::count(recording.events, EventKind::kThreadWait, &Event::kind) != 0) {
      run_on_dump_thread([&] { name_call_chains(recording); });
    }
    const std::string json = as_trace_json(recording);
    const std::string path = recording_path(*recording_pattern);
    const std::string action = "cannot write " + in_quotes(path);
    const OwnedDescriptor file(
        system_call(SYS_openat, AT_FDCWD, path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE), action);
    write_all(file.get(), json, action);
  } catch (const std::exception& error) {
    write_to_stderr({"bobbin: the recording is lost: ", error.what(), "\n"});
  }
}

}  // namespace

void record_until_exit() {
  if (has_read_record_setting.load(std::memory_order_acquire) || is_forked_child()) return;
  const LockGuard guard(exit_recording_lock);
  if (has_read_record_setting.load()) return;
  const EventSet kinds = parse_events("BOBBIN_RECORD_EVENTS", record_events_setting());
  if (const std::string setting = record_setting(); !setting.empty()) {
    const std::filesystem::path pattern = std::filesystem::absolute(setting);  // the program may change its folder
    check_writable(recording_path(pattern));
    lease_events(kHolderAtExit, kinds, kNever);
    recording_pattern = new std::filesystem::path(pattern);
    static_cast<void>(std::atexit(write_recording_at_exit));
  }
  has_read_record_setting.store(true, std::memory_order_release);
}

}  // namespace bobbin::detail
