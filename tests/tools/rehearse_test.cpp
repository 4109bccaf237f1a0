// The command as a user runs it, in real time. No result here depends on how fast the machine is.

#include <array>
#include <numeric>

#include "tools/scratch.hpp"

namespace bobbin::tool {
namespace {

/// The value of each `key` in a JSON report, in order. The total comes before the timeline.
std::vector<double> numbers_in(const std::string& json, const std::string& key) {
  const std::string label = '"' + key + "\": ";
  std::vector<double> numbers;
  for (std::size_t at = json.find(label); at != std::string::npos; at = json.find(label, at + 1)) {
    numbers.push_back(std::stod(json.substr(at + label.size(), 30)));
  }
  return numbers;
}

class Rehearse : public InScratchFolder {
 protected:
  void SetUp() override {
    InScratchFolder::SetUp();
    save("p.csv", kProfile);
  }

  static constexpr const char* kProfile = "time_ms,duration_ms\n0,10\n5,10\n20,10\n";
  const std::string generous_limits_ = " --max-wait 100h --drain 100h";
};

TEST_F(Rehearse, TheSamplePassesAndEveryRequestIsInTheTimeline) {
  std::filesystem::copy_file(SAMPLE_PROFILE, path_of("sample.csv"));
  EXPECT_THAT(load("sample.csv"), StartsWith("# Generated"));
  const Ran ran = run_bobbin("rehearse sample.csv --threads 16 --speed 1000 --json" + generous_limits_);
  ASSERT_EQ(ran.status, 0) << ran.errors;
  EXPECT_EQ(ran.errors, "");

  const auto rows = static_cast<double>(std::ranges::count(load("sample.csv"), '\n') - 2);
  const std::vector<double> completed = numbers_in(ran.output, "completed");
  EXPECT_THAT(ran.output, AllOf(StartsWith("{"), HasSubstr(R"("verdict": "pass")")));
  EXPECT_EQ(numbers_in(ran.output, "peak_threads").at(0), 16);
  ASSERT_GT(completed.size(), 50U);
  EXPECT_EQ(completed[0], rows);
  EXPECT_EQ(std::accumulate(completed.begin() + 1, completed.end(), 0.0), rows);
}

TEST_F(Rehearse, AGoalShorterThanTheServiceTimeFails) {
  const Ran ran = run_bobbin("rehearse p.csv --executor cached --max-p99 9ms" + generous_limits_);
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.output, AllOf(HasSubstr("3 completed"), HasSubstr("FAIL\n"), HasSubstr("FAILED    p99 latency")));
}

TEST_F(Rehearse, AnOutageThroughoutFailsEveryCall) {
  const Ran ran =
      run_bobbin("rehearse p.csv --executor virtual --outage-at 0 --outage-for 100h --outage-mode fail --html r.html" +
                 generous_limits_);
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.output, HasSubstr("0 completed, 0 rejected, 3 failed"));
  const std::string page = load("r.html");
  EXPECT_THAT(page,
              AllOf(HasSubstr("<rect class=\"outage\""), HasSubstr("Queue depth"), testing::EndsWith("</html>\n")));
  EXPECT_THAT(page, testing::ContainsRegex("[0-9]&nbsp;ms each"));
  for (const char* unwanted : {"<script", "src=", "href=", "url(", "nan", "inf"})
    EXPECT_THAT(page, Not(HasSubstr(unwanted)));
}

TEST_F(Rehearse, EveryReportSaysHowTheFileWasRead) {
  save("k6.csv",
       "metric_name,timestamp,metric_value\nvus,1741944413,1\nhttp_req_duration,1741944413,5\n"
       "http_req_duration,1741944413,7\n");
  const std::string command = "rehearse k6.csv --threads 1 --speed 100 --html r.html" + generous_limits_;
  EXPECT_THAT(run_bobbin(command).output,
              StartsWith("Profile     k6.csv, columns 'timestamp' (the end) and 'metric_value'\n"
                         "Format      k6\n"
                         "Left out    1 row of metrics other than http_req_duration\n"
                         "Times       whole seconds, so"));
  EXPECT_THAT(load("r.html"), AllOf(HasSubstr(">k6<"), HasSubstr("metrics other than http_req_duration")));
  EXPECT_THAT(
      run_bobbin(command + " --json").output,
      AllOf(HasSubstr(R"("format": "k6")"), HasSubstr(R"("end_column": "timestamp")"), HasSubstr(R"("rows": 1,)"),
            HasSubstr(R"("reason": "metrics other)"), HasSubstr(R"("spread_times": true)")));

  save("ends.csv", "start,stop\n0s,2s\n");
  EXPECT_THAT(run_bobbin("rehearse ends.csv --end-column stop --dry-run").output,
              StartsWith("Profile     ends.csv, from 'start' to 'stop'\nTraffic     1 request"));
  EXPECT_THAT(run_bobbin("rehearse p.csv --dry-run --json").output,
              AllOf(HasSubstr(R"("format": null)"), HasSubstr(R"("left_out": [])")));
}

TEST_F(Rehearse, NamesStayText) {
  const std::string name = "<i>&\"\x1b[2J\n\xff\u00e9";
  save(name, kProfile);
  const std::string command = "rehearse " + name + " --threads 1 --html r.html --name " + name + generous_limits_;
  EXPECT_THAT(run_bobbin(command).output,
              AllOf(HasSubstr("<i>&\"\\x1b[2J\\n\\xff\u00e9: 1 thread"), Not(HasSubstr("\x1b"))));
  EXPECT_THAT(load("r.html"), AllOf(HasSubstr("&#60;i&#62;&#38;&#34;"), Not(HasSubstr("<i>"))));
  EXPECT_THAT(run_bobbin(command + " --json").output, HasSubstr(R"("name": "<i>&\"\u001b[2J\n\ufffd\u00e9")"));
  save("bad.csv", "time_ms,duration_ms\n0,\x1b[2J\n");
  expect_refusal("rehearse bad.csv --dry-run", "line 2: '\\x1b[2J'");
}

TEST_F(Rehearse, ATerminalGetsAProgressBar) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  std::array<char, 64> name{};
  ASSERT_TRUE(terminal >= 0 && unlockpt(terminal) == 0 && ptsname_r(terminal, name.data(), name.size()) == 0);
  EXPECT_EQ(run_bobbin("rehearse p.csv --threads 1" + generous_limits_, name.data()).status, 0);
  std::string drawn;
  for (char byte = 0; read(terminal, &byte, 1) == 1;) drawn += byte;
  close(terminal);
  EXPECT_THAT(drawn, AllOf(HasSubstr("%  "), HasSubstr(" queued, 0 rejected"), testing::EndsWith("\r\x1b[K")));
}

TEST_F(Rehearse, NoFileIsLost) {
  std::filesystem::create_symlink("p.csv", path_of("link.html"));
  expect_refusal("rehearse p.csv --threads 1 --html link.html", "will not write over the input");
  EXPECT_EQ(load("p.csv"), kProfile);
  expect_refusal("rehearse p.csv --threads 1 --html missing/r.html", "cannot write missing/r.html");
  save("r.html", "earlier");
  expect_refusal("rehearse missing.csv --threads 1 --html r.html", "cannot read missing.csv");
  EXPECT_EQ(load("r.html"), "earlier");
}

TEST_F(Rehearse, MistakesAndLimitsAreRefusedBeforeTheReplay) {
  expect_refusal("rehearse p.csv", "--threads N");
  expect_refusal("rehearse p.csv --threads 10001", "from 1 to 10000");
  expect_refusal("rehearse p.csv --threads 8 --max-threads 4", "--max-threads is '4'");
  expect_refusal("rehearse p.csv --executor virtual --threads 8", "--max-concurrency");
  expect_refusal("rehearse p.csv --threads 1 --policy retry", "expected one of abort, caller-runs");
  expect_refusal("rehearse p.csv --threads 1 --speed 0", "--speed is '0'");
  expect_refusal("rehearse p.csv --threads 1 --outage-at 1s", "both --outage-at and --outage-for");
  expect_refusal("rehearse p.csv --threads 1 --outage-at 1s --outage-for 1s", "after the profile");
  save("long.csv", "time,duration\n0h,1s\n60h,1s\n");
  expect_refusal("rehearse long.csv --threads 1", "give a --speed of 3 or more");
  std::string flood = "time_s,duration_s\n";
  for (int row = 0; row <= 10'000; ++row) flood += "0,1\n";
  save("flood.csv", flood);
  expect_refusal("rehearse flood.csv --executor cached", "past the limit of 10,000 threads");
}

}  // namespace
}  // namespace bobbin::tool
