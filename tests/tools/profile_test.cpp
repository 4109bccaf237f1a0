#include "load_profile/profile.hpp"

#include "tools/profile_files.hpp"

namespace bobbin::tool {
namespace {

using namespace std::chrono_literals;

TEST_F(ProfileFiles, JMeterResultsAreReadAsTheyAre) {
  expect_usual(
      "timeStamp,elapsed,label,responseCode,responseMessage,threadName,success,Latency,IdleTime,Connect\n"
      "1741944413000,250,\"GET /a,b\",200,OK,Users 1-1,true,7,0,1\n"
      "1741944414500,1125,GET /c,500,\"two\nlines, \"\"quoted\"\"\",Users 1-2,false,9,0,1\n");
  expect_usual("timeStamp\telapsed\tlabel\n2025/03/14 09:26:53.000\t250\ta\n2025/03/14 09:26:54.500\t1,125\tb\n");
  EXPECT_EQ(requests_in("timeStamp,elapsed,label\n1741944413000,8.80E+02,a\n").front().service, 880ms);
  expect_error("timestamp,elapsed,label\n1741944413,0.25,a\n",
               "line 2: '0.25' in 'elapsed' is not the whole milliseconds");
}

TEST_F(ProfileFiles, HowAFileWasSavedMakesNoDifference) {
  expect_usual("time_ms,duration_ms\n0,250\n1500,1125");
  expect_usual("\ufeffTIME (S);Duration [s]\r\n0;0,25\r\n1,5;1,125\r\n");
  expect_usual("time_ms|DurationMs\r1500|1125\r0|250\r");
  expect_usual(
      "Load test, \"May\" run\nsep=;\n\n;;\n;Start ms;Service time (ms);\n; 0 ;\"250\";\n\n;1500;1125;\n# end\n");
  expect_usual("time_ms,took_ms,note\n0,250,5\" disk\n\ufefftime_ms,took_ms,note\n1500,1125\n");
  expect_usual("time,\"duration\n(ms)\"\n0s,250\n1.5 s,1\u00a0125\n");
  expect_usual("time_s,duration\n0,00:00:00.25\n1.5e0,1125000us\n");
}

TEST_F(ProfileFiles, EverySpellingOfATimeGivesTheSameArrivals) {
  for (const auto& [first, second] : std::initializer_list<std::pair<std::string, std::string>>{
           {"1741944413.25", "1741944414.75"},
           {"1741944413000", "1741944414500"},
           {"1741944413000000", "1741944414500000"},
           {"1741944413000000001", "1741944414500000001"},
           {"2024-02-29T23:59:59Z", "2024-03-01T00:00:00.5z"},
           {"2025-03-14T10:00:00+01:00", "2025-03-14 03:30:01,500 -0530"},
           {"2025-03-14T09:26:53 UTC", "1741944414500"},
           {"14.03.2025 09:26", "14.03.2025 09:26:01.5"},
           {"14/Mar/2025:09:26:53 +0000", "14/Mar/2025:09:26:54.5 +0000"},
           {"3/4/2025 11:59:59 AM", "3/4/2025 12:00:00.5 PM"},
           {"09:26:53", "09:26:54.500"}}) {
    expect_usual(std::string("time;duration_ms\n").append(first).append(";250\n").append(second).append(";1125\n"));
  }
  expect_usual("date,time,time-taken (ms)\n2025-03-14,23:59:59,250\n2025-03-15,00:00:00.5,1125\n");
}

TEST_F(ProfileFiles, FlagsNameColumnsAndUnits) {
  expect_usual("When,Time\n0,250\n1.5,1125\n",
               {.time_column = "when", .duration_column = "TIME", .time_unit = 1s, .duration_unit = 1ms});
  expect_usual("a,250,0\nb,1125,1500\n",
               {.time_column = "3", .duration_column = "2", .time_unit = 1ms, .duration_unit = 1ms});
  expect_usual("a_ms,b_ms\n0,250\n1500,1125\n", {.time_column = "1", .duration_column = "2"});
}

TEST_F(ProfileFiles, AnEndColumnReplacesTheDurationOrTheStart) {
  const ProfileFormat by_end{.end_column = "end"};
  expect_usual("start,end\n1741944413000,1741944413250\n2025-03-14T09:26:54.5Z,1741944415.625\n", by_end);
  expect_usual("start,end,took_ms\n0s,250ms,1\n1.5s,2625ms,1\n", by_end);
  expect_usual("date,time,end\n2025-03-14,09:00:00,09:00:00.25\n2025-03-14,09:00:01.5,09:00:02.625\n", by_end);
  expect_usual("end,took_ms\n250ms,250\n2625ms,1125\n", by_end);
  expect_usual("date,time,took_ms\n2025-03-14,23:59:59.25,250\n2025-03-15,00:00:01.625,1125\n", {.end_column = "time"});
  expect_usual("start,end,d_ms\n0s,250ms,250\n0s,2625ms,1125\n", {.duration_column = "d_ms", .end_column = "end"});
  expect_usual("0,250\n1500,2625\n", {.time_column = "1", .end_column = "2", .time_unit = 1ms});
  expect_usual("start_ms;end_ms\n0;250\n1.500;2.625\n", {.end_column = "end_ms", .decimal_mark = ','});
  EXPECT_THAT(requests_in("start_ms;end_ms\n900;1.100\n", {.end_column = "end_ms", .decimal_mark = ','}),
              ElementsAre(Request{0ms, 200ms}));
}

TEST_F(ProfileFiles, AnEndThatCannotBeRightIsRefused) {
  const ProfileFormat by_end{.end_column = "end"};
  expect_error("start,end\n1s,2s\n", "or that of the end times with --end-column");
  expect_error("start,stop\n1s,2s\n", "found no end column 'end' among", by_end);
  expect_error("start,end\n2s,1s\n", "line 2: '1s' in 'end' is before the start, '2s'", by_end);
  expect_error("start,end\n2.500s,1.500s\n", "a request ends before it starts", by_end);
  expect_error("start,end\n0h,25h\n", "line 2: '25h' in 'end' is more than the limit of 24 hours after", by_end);
  expect_error("start,end\n2025-03-14 09:00Z,09:01\n", "only one of them has a date", by_end);
  expect_error("start,end\n1s,\n", "line 2: 'end' is empty", by_end);
  expect_error("start,end\n1s,2s\n", "the time and the end are one column", {.time_column = "2", .end_column = "end"});
  expect_error("a,b,c\n1s,1s,2s\n", "at most two of", {.time_column = "a", .duration_column = "b", .end_column = "c"});
}

TEST_F(ProfileFiles, OtherNumbersShowWhatAMarkMeans) {
  expect_usual("time_s;duration_ms\n0;250\n1,5;1.125\n");
  expect_usual("time_s,duration_ms\n0,250\n1.5,\"1,125\"\n");
  expect_usual("time_ms;duration_ms\n0;250\n1500;1.125,0\n");
  const std::string ambiguous = "time_ms;duration_ms\n0;250\n1500;1,125\n";
  expect_error(ambiguous, "line 3: the mark in '1,125' may set off decimals or thousands");
  expect_usual(ambiguous, {.decimal_mark = '.'});
  EXPECT_EQ(requests_in(ambiguous, {.decimal_mark = ','}).back().service, 1125us);
}

TEST_F(ProfileFiles, WhatIsAmbiguousIsNotGuessed) {
  expect_error("time_ms,duration\n0,250\n", "line 2: '250' in 'duration' has no unit; give --duration-unit");
  expect_error("time,duration_ms\n12,250\n", "line 2: '12' in 'time' is not an epoch time and has no unit");
  expect_error("time,duration_ms\n45730.3936689815,250\n", "in 'time' may be a spreadsheet's count of days");
  expect_usual("time,duration_ms\n45730,250\n45731.5,1125\n", {.time_unit = 1s});
  expect_error("time,latency_ms,duration_ms\n0s,1,2\n", "line 1: the duration column may be any of 2 'latency_ms', 3");
  expect_error("time,took_s\n2025-03-14 09:00Z,1\n2025-03-14 09:01,1\n", "only one of them has a zone");
  expect_error("time,took_s\n23:59:59,1\n00:00:01,1\n", "before or after the time on line 2");
  const std::string dates = "time,duration_ms\n01/02/2024 23:59:59,250\n02/02/2024 00:00:00.5,1125\n";
  expect_error(dates, "--date-order");
  expect_usual(dates, {.date_order = DateOrder::kDayFirst});
}

TEST_F(ProfileFiles, WhatIsBrokenGetsItsLineAndCause) {
  const std::string start = "title\r\n\r\ntime,duration_ms,note\r\n1741944413,1,\"a\r\nb\"\r\n";
  expect_error(start + "1741944414,fast,x\r\n", "p.csv, line 6: 'fast' in 'duration_ms' is not a duration");
  expect_error(start + "1741944414,-5,x\n", "line 6: '-5' in 'duration_ms' is negative");
  expect_error(start + "#N/A,1,x\n", "line 6: '#N/A' in 'time' is not a time");
  expect_error(start + "1741944414,,x\n", "line 6: 'duration_ms' is empty");
  expect_error(start + "1741944414,99999999999999999999,x\n", "is too large");
  expect_error(start + "2025-02-30T00:00:00Z,1,x\n", "line 6: '2025-02-30T00:00:00Z' in 'time' is not a time");
  expect_error(start + "1.74194E+12,1,x\n", "has lost its last digits");
  expect_error(start + "1741944414,1,5,x\n", "line 6: the row has 4 cells for 3 columns");
  expect_error(start + "1741944414,12", "line 6: the row has 2 cells for 3 columns; was the file cut short?");
  expect_error(start + "1741944414,1,\"x\n", "line 6: a quote is left open");
  expect_error(start + "1741944414,1,\"x\n1741944415,1,\"y\"\n", "line 6: a quote is left open");
  expect_error("when,duration_ms\n1,2\n", "line 1: found no time column among 1 'when', 2 'duration_ms'");
  expect_error("time,duration_ms\n", "line 1: no request follows the header");
  expect_error("", "no header");
  expect_error(std::string("\xff\xfet\0i\0m\0e\0", 10), "not UTF-8");
}

TEST_F(ProfileFiles, LimitsAreRefusedWhereTheyArePassed) {
  const std::string start = "time_s,duration_s\n0,1\n";
  EXPECT_EQ(requests_in(start + "1,1\n", {.most_lines = 3}).size(), 2U);
  expect_error(start + "rubbish\n2,1\n", "it passes the limit of 3 lines", {.most_lines = 3});
  expect_error(start + "1,1\r2,1\r", "it passes the limit of 3 lines", {.most_lines = 3});
  expect_error(start + "1,86401\n", "limit of 24 hours");
  expect_error(start + "40000000,1\n", "limit of a year from the time on line 2");
  expect_error(start + "1," + std::string(1 << 20, '1'), "line 3: the row passes the limit of 1 MiB");
  std::filesystem::resize_file(path_of("p.csv"), kMostProfileBytes + 1);
  expect_refusal("rehearse p.csv --dry-run", "limit of 8 GiB");
}

TEST_F(ProfileFiles, RowsAndLinesSurviveBlockBoundaries) {
  std::string contents = "time_ms,duration_us\r\n";
  std::vector<Request> expected;
  for (int row = 0; row < 20'000; ++row) {
    contents += std::to_string(row) + ",\"" + std::to_string(row % 977) + "\"\r\n";
    expected.push_back({row * 1ms, row % 977 * 1us});
  }
  EXPECT_TRUE(requests_in(contents) == expected);
  expect_error(contents + "x,1\r\n", "line 20002: 'x'");
}

}  // namespace
}  // namespace bobbin::tool
