// Each test plants a fault in a child, and expects the right tool to name it first.

#include <list>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "children.hpp"
#include "support/residence.hpp"

namespace bobbin::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class SlownessTest : public WithChildren {
 protected:
  // A busy machine can stall a carrier, which is not what these tests are about.
  Child& plant(std::vector<std::string> scene) {
    return start(std::move(scene), {"BOBBIN_PINNED_THRESHOLD_MS=3600000"});
  }

  /// Retries until the output, on one line, matches `pattern`, since the child may get no CPU during one run.
  std::string expect_output(const std::vector<std::string>& words,
                            const std::string& pattern) const {  // NOLINT(modernize-use-nodiscard)
    Outcome outcome{};
    std::string line;
    EXPECT_TRUE(eventually([&] {
      outcome = command(words);
      line.clear();
      for (const std::string_view word : detail::split(outcome.output, " \n")) line.append(word).append(" ");
      return testing::Value(line, ContainsRegex(pattern));
    })) << pattern
        << '\n'
        << outcome.output << outcome.errors;
    return line;
  }

  std::string expect_first_place(const Child& program, const char* kind,
                                 const std::string& pattern) const {  // NOLINT(modernize-use-nodiscard)
    return expect_output({"profile", program.id(), "--kind", kind, "--duration", "300ms"},
                         "PLACE [0-9.]+% [0-9.,]+ [a-z]+ [0-9.,]+ " + pattern);
  }

  void expect_first_finding(const Child& program, const std::string& pattern) const {
    expect_output({"doctor", program.id(), "--duration", "300ms"}, "findings?\\. (Up to [^.]*\\. )?" + pattern);
  }

  /// The states of the thread that has the longest span called `name` in a recording, each as a line of JSON.
  [[nodiscard]] std::vector<std::string> states_within(const Child& program, const std::string& name) const {
    const std::string file = folder() + "/life.json";
    const Outcome outcome = command({"record", program.id(), "--events", "spans", "--threshold", "0s", "--duration",
                                     "300ms", "--output", file, "--overwrite"});
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
    const nlohmann::json events = nlohmann::json::parse(detail::read_system_file(file)).at("traceEvents");
    nlohmann::json thread;
    double longest = 0;
    for (const nlohmann::json& event : events) {
      if (event.at("name") != name || event.at("dur") <= longest) continue;
      longest = event.at("dur");
      thread = event.at("args").at("threadId");
    }
    std::vector<std::string> states;
    for (const nlohmann::json& event : events) {
      if (event.value("cat", "") == "state" && event.at("args").at("threadId") == thread)
        states.push_back(event.dump());
    }
    return states;
  }
};

TEST_F(SlownessTest, ACpuProfileNamesAHotFunction) {
  expect_first_place(
      plant({"hot-function"}), "cpu",
      R"(running in [^ ]*( namespace\))?[^ ]*(apply_discounts|compute); executor "requests" .*handle_order)");
}

TEST_F(SlownessTest, TheDoctorAndAWaitProfileNameALockConvoyAndWhereItsHolderIs) {
  const Child& program = plant({"slow-log"});
  expect_first_finding(
      program,
      R"(lock-convoy: a mutex at 0x[0-9a-f]+ Evidence: .*Log::write.* Holder: [^:]*"order-[0-9]+", was waiting for a sleep to end at .*Log::flush.* Cure:)");
  expect_first_place(
      program, "wait",
      "waiting for a mutex in [^;]*Log::write; .* holder was waiting for a sleep to end at [^%]*Log::flush");
}

TEST_F(SlownessTest, TheDoctorNamesAConvoyOnAStdMutexWhoseHolderComputesWithTheHooksOrWithout) {
  for (const bool has_hooks : {true, false}) {
    link_hooks(has_hooks);
    expect_first_finding(
        plant({"std-mutex-convoy", "24"}),
        R"(lock-convoy: a pthread mutex at 0x.*log_with_std_mutex.* Holder: [^:]*"</script><b>\\x1b\[2J", was running at .*format_line)");
  }
}

TEST_F(SlownessTest, AHolderThatBlocksBrieflyIsNotTakenForOneThatRuns) {
  expect_first_finding(plant({"brief-holds", "12"}),
                       "lock-convoy: .* Holder: [^:]*was blocked in a system call at .*write_line");
}

TEST_F(SlownessTest, AWaitProfileAndAWallProfileNameASlowDownstream) {
  const Child& program = plant({"slow-inventory"});
  for (const char* kind : {"wait", "wall"}) {
    const std::string text = expect_first_place(
        program, kind, R"(waiting for a descriptor to become readable in [^;]*ask_inventory; executor "requests")");
    // A wall profile includes bobbin's own threads while they run. A sanitizer's frames make those threads look like
    // the program's.
    if (kind == std::string_view("wait") && !detail::kSanitized) {
      EXPECT_THAT(text, Not(HasSubstr("bobbin-watchdog")));
    }
  }
}

TEST_F(SlownessTest, TheDoctorAndTopNameStarvedCarriers) {
  const Child& program = plant({"few-carriers"});
  expect_first_finding(
      program,
      R"(starved-carriers: the scheduler "shop" Evidence: Up to [0-9]+ threads were ready.* Its 1 carrier used)");
  expect_output({"top", program.id(), "--interval", "300ms", "--count", "1"},
                "DELAY p99 .*SCHEDULER [0-9.]+ [mu]?s [0-9.]+ m?s 1 [0-9 ]+ shop");
}

TEST_F(SlownessTest, TheDoctorNamesAnExhaustedResourcePool) {
  expect_first_finding(
      plant({"few-connections"}),
      R"(resource-pool-exhausted: the ResourcePool "inventory" Evidence: Of its max_size of 2,.* A borrower waited about)");
}

TEST_F(SlownessTest, TheShopWithNoFaultGetsNoFindings) {
  const Outcome outcome = command({"doctor", plant({"shop"}).id(), "--duration", "300ms"});
  EXPECT_THAT(outcome.output, HasSubstr(": no findings.\n"));
}

TEST_F(SlownessTest, ARecordingShowsOneRequestRunningReadyAndWaitingAndWhoWokeIt) {
  const Child& program = plant({"slow-log"});
  const auto is_whole_life = testing::AllOf(
      testing::Contains(HasSubstr(R"("name":"Running)")), testing::Contains(HasSubstr(R"("name":"Ready")")),
      testing::Contains(ContainsRegex(
          R"(ask_inventory.*"wokenBy":"the kernel".*"name":"Waiting for descriptor [0-9]+ to become readable")")),
      testing::Contains(ContainsRegex(
          R"(Log::write.*"threadName":"order-[0-9]+","wokenBy":"order-[0-9]+","wokenByThreadId":[0-9]+.*"name":"Waiting for a mutex at 0x)")),
      testing::Contains(ContainsRegex(R"(Log::flush.*"wokenBy":"its timer")")));
  std::vector<std::string> states;
  EXPECT_TRUE(eventually([&] {
    return testing::Value(states = states_within(program, "handle order"), is_whole_life);
  })) << testing::PrintToString(states);
}

TEST_F(SlownessTest, TheVariableHasWaitsWrittenAtExitWithTheirStacks) {
  const std::string file = folder() + "/exit.json";
  Child& program = start({"slow-inventory"}, {"BOBBIN_RECORD=" + file, "BOBBIN_RECORD_EVENTS=waits"});
  ASSERT_TRUE(eventually([&] {
    static_cast<void>(command({"record", program.id(), "--duration", "0s", "--output", file, "--overwrite"}));
    return detail::read_system_file(file).find("Waiting for descriptor") != std::string::npos;
  }));
  std::filesystem::remove(file);
  ASSERT_EQ(program.finish(), 0) << program.errors();
  EXPECT_THAT(detail::read_system_file(file), ContainsRegex("Waiting for descriptor[^\n]*ask_inventory"));
}

TEST_F(SlownessTest, AmongVeryManyThreadsAProfileStillFindsAFewAtALock) {
  const Child& program = plant({"crowd", std::to_string(scaled(20'000))});
  const std::string text = expect_first_place(
      program, "wait", R"(waiting for a latch in [^;]*wait_in_crowd.* waiting for a mutex in [^;]*Log::write)");
  EXPECT_THAT(text, HasSubstr(R"(executor "idlers")"));
}

TEST_F(SlownessTest, AThreadThatBlocksTheSignalIsCountedWithoutAStackAndNoCallIsInterrupted) {
  Child& program = plant({"foreign-threads"});
  expect_first_place(program, "cpu", R"(running, with no stack; thread "masked".* thread "sleeper")");
  expect_output({"profile", program.id(), "--kind", "wait", "--duration", "300ms"},
                R"(blocked in a system call in [^;]*; thread "sleeper")");
  EXPECT_EQ(program.finish(), 0);
}

TEST_F(SlownessTest, AProfileHasTimersAndASignalHandlerOnlyWhileItIsTaken) {
  const Child& program = plant({"hot-function"});
  const auto catches_signal = [&] {
    const std::string status = detail::read_system_file("/proc/" + program.id() + "/status");
    return (std::stoull(std::string(detail::status_field(status, "\nSigCgt:")), nullptr, 16) >> (SIGURG - 1U) & 1U) !=
           0;
  };
  const std::string file = folder() + "/cpu.HTML";
  std::list<Child> profilers;
  for (int i = 0; i < 4; ++i) {
    profilers.emplace_back(
        Launch{.words = {BOBBIN_COMMAND, "profile", program.id(), "--duration", "1h", "--output", file, "--overwrite"},
               .variables = {"BOBBIN_CONTROL_DIR=" + folder()}});
    ASSERT_TRUE(eventually([&] { return profilers.back().errors().starts_with("Profiling"); }));
  }
  EXPECT_TRUE(catches_signal());
  EXPECT_THAT(command({"profile", program.id()}).errors, HasSubstr("4 profiles of it are being taken already"));
  expect_output({"dump", program.id()}, "running; on [^#]*apply_discounts");
  for (Child& profiler : profilers) {
    profiler.signal(SIGINT);
    EXPECT_EQ(profiler.finish(), 0) << profiler.errors();
  }
  EXPECT_FALSE(catches_signal());
  EXPECT_EQ(detail::read_system_file("/proc/" + program.id() + "/timers"), "");
  EXPECT_THAT(detail::read_system_file(file), HasSubstr("A cpu profile of process " + program.id()));
  EXPECT_THAT(command({"profile", program.id(), "--output", file}).errors, HasSubstr("--overwrite"));
}

TEST_F(SlownessTest, BadInputIsNamedBeforeAnythingIsSampled) {
  const auto complaint = [&](const char* flag, const std::string& value) {
    const Outcome outcome = command({"profile", "1", flag, value});
    EXPECT_EQ(outcome.status, 2);
    return outcome.errors;
  };
  EXPECT_THAT(complaint("--kind", "heap"), HasSubstr(R"(--kind is "heap", but takes cpu, wall or wait)"));
  EXPECT_THAT(complaint("--duration", "0s"), HasSubstr("--duration"));
  EXPECT_THAT(complaint("--duration", "2h"), HasSubstr("at most an hour"));
  EXPECT_THAT(complaint("--output", "cpu.svg"), HasSubstr("has to end in .pb.gz"));
  EXPECT_THAT(complaint("--output", folder() + "/no/cpu.html"), HasSubstr("cannot write"));
  EXPECT_THAT(command({"record", "1", "--threshold", "5"}).errors, HasSubstr("--threshold"));
}

}  // namespace
}  // namespace bobbin::test
