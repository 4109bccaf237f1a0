#include <algorithm>
#include <string>
#include <vector>

#include "tools/profile_files.hpp"

namespace bobbin::tool {
namespace {

using namespace std::chrono_literals;

class KnownFormats : public ProfileFiles {
 protected:
  /// Expects the usual two requests, from `tool`.
  void expect_read(const std::string& contents, const std::string& tool, const std::vector<LeftOut>& left_out,
                   const ProfileFormat& format = {}) const {
    SCOPED_TRACE(contents.substr(0, 200));
    expect_usual(contents, format);
    const Profile profile = profile_in(contents, format);
    EXPECT_EQ(profile.format, tool);
    EXPECT_EQ(describe(profile.left_out), describe(left_out));
  }

  static std::string k6_rows(const std::string& first_end, const std::string& second_end) {
    return "http_reqs," + first_end + ",1.000000,\nhttp_req_duration," + first_end + ",250.000000,\n" +
           "data_received," + first_end + ",99000000000.000000,\nhttp_req_duration," + second_end + ",1125.000000,\n";
  }

  static std::string jmeter_row(int start, int elapsed, const std::string& label, int thread = 1,
                                const std::string& message = "OK") {
    return std::to_string(1'741'944'413'000 + start) + ',' + std::to_string(elapsed) + ',' + label + ",200," + message +
           ",Users 1-" + std::to_string(thread) + ",text,true,7\n";
  }

  const std::string k6_header_ = "metric_name,timestamp,metric_value,service\n";
  const std::string k6_rows_ = k6_rows("1741944413250", "1741944415625");
  const std::vector<LeftOut> two_metrics_{{2, "metrics other than http_req_duration"}};
  const std::string jmeter_header_ =
      "timeStamp,elapsed,label,responseCode,responseMessage,threadName,dataType,success,Latency\n";
};

TEST_F(KnownFormats, K6TimesAreEndsInEveryTimeFormat) {
  for (const auto& [first, second] : std::initializer_list<std::pair<std::string, std::string>>{
           {"1741944413250", "1741944415625"},
           {"1741944413250000", "1741944415625000"},
           {"1741944413250000000", "1741944415625000000"},
           {"2025-03-14T10:26:53.25+01:00", "2025-03-14T10:26:55.625+01:00"}}) {
    expect_read(k6_header_ + k6_rows(first, second), "k6", two_metrics_);
  }
}

TEST_F(KnownFormats, K6WholeSecondsAreSpreadInTheOrderOfTheFile) {
  for (const std::string time : {"174194441", "2025-03-14T09:26:5"}) {
    const auto row = [&](const char* second, const char* value) {
      return "http_req_duration," + time + second + (time.size() > 10 ? "Z," : ",") + value + ",\n";
    };
    const Profile profile = profile_in(k6_header_ + row("3", "100") + row("4", "30") + row("3", "20"));
    EXPECT_THAT(profile.requests, ElementsAre(Request{0ms, 100ms}, Request{580ms, 20ms}, Request{1070ms, 30ms}));
    EXPECT_TRUE(profile.has_spread_times);
  }
  EXPECT_FALSE(profile_in(k6_header_ + k6_rows("1741944413250", "1741944413250")).has_spread_times);
}

TEST_F(KnownFormats, FlagsThatNameK6ColumnsChangeNothing) {
  for (const std::string& contents : {k6_header_ + k6_rows_, k6_rows_, "Nightly,,,\n" + k6_header_ + k6_rows_}) {
    expect_read(contents, "k6", two_metrics_, {.duration_column = "metric_value", .duration_unit = 1ms});
    expect_read(contents, "k6", two_metrics_, {.time_column = "timestamp", .duration_column = "metric_value"});
    expect_read(contents, "k6", two_metrics_, {.time_column = "2", .duration_column = "3", .duration_unit = 1ms});
    expect_read(contents, "k6", two_metrics_, {.end_column = "timestamp"});
  }
}

TEST_F(KnownFormats, FlagsOverrideAFormat) {
  EXPECT_EQ(requests_in(k6_header_ + k6_rows_, {.duration_unit = 1us}).front().service, 250us);
  expect_usual("metric_name,timestamp,metric_value,sent\nhttp_req_duration,9s,250,0s\nhttp_req_duration,9s,1125,1.5s\n",
               {.time_column = "sent"});
  expect_usual(jmeter_header_ + jmeter_row(250, 250, "a") + jmeter_row(2625, 1125, "a"), {.end_column = "timeStamp"});
  expect_usual("REQUEST\t\t250\t1741944413000\t1741944413001\tOK\nREQUEST\t\t1125\t1741944414500\t1741944414501\tOK\n",
               {.duration_column = "3", .duration_unit = 1ms});
  expect_error(jmeter_header_ + jmeter_row(0, 1, "a"), "has no unit", {.duration_column = "responseCode"});
}

TEST_F(KnownFormats, HowAKnownFileWasSavedMakesNoDifference) {
  expect_read(
      "\ufeffNightly run\r\n\r\nMetric Value;TIMESTAMP;Metric Name\r\n1;1741944413250;VUS\r\n;;\r\n"
      "250,0;1741944413250;HTTP_REQ_DURATION\r\n# again\r\nMetric Value;TIMESTAMP;Metric Name\r\n"
      "1;1741944413250;VUS\r\n1125;1741944415625;HTTP_REQ_DURATION\r\n",
      "k6", two_metrics_);
  expect_read(
      "Nightly run\n,request,\"a,b\",x,1741944413000,1741944413250,ok\n\n"
      ",request,,x,1741944414500,1741944415625,ko\n",
      "Gatling", {});
}

TEST_F(KnownFormats, JMeterSubResultsAreLeftOutInAnyOrder) {
  std::vector<std::string> rows{jmeter_row(0, 250, "Home"),          jmeter_row(1500, 1125, "Step-1", 2),
                                jmeter_row(0, 100, "Home-0"),        jmeter_row(1500, 9, "Step-1-0", 2),
                                jmeter_row(0, 40, "Home-0-0"),       jmeter_row(50, 50, "Home-0-1"),
                                jmeter_row(2625, 0, "Step-1-12", 2), jmeter_row(110, 140, "Home-1")};
  for (int pass = 0; pass < 2; ++pass, std::ranges::reverse(rows)) {
    std::string contents;
    for (const std::string& row : rows) contents += row;
    expect_read(jmeter_header_ + contents, "JMeter", {{6, "sub-results"}});
    expect_read(contents, "JMeter", {{6, "sub-results"}});
    EXPECT_THAT(requests_in(jmeter_header_ + contents, {.duration_column = "Latency"}),
                ElementsAre(Request{0ms, 7ms}, Request{1500ms, 7ms}));
  }
  expect_read("timeStamp,elapsed,label\n1741944413000,250,a \n1741944413000,9,a -0\n1741944414500,1125,b\n", "JMeter",
              {{1, "sub-results"}});
  EXPECT_THAT(requests_in("timeStamp,elapsed,label\n09:00:00,300,a\n09:00:00,200,a-0\n09:00:01,100,a-1\n"),
              ElementsAre(Request{0ms, 300ms}));
}

TEST_F(KnownFormats, AJMeterSamplerThatIsNamedLikeASubResultIsARequest) {
  const auto count = [&](const std::string& rows) { return requests_in(jmeter_header_ + rows).size(); };
  const std::string step = jmeter_row(0, 100, "Step");
  EXPECT_EQ(count(step + jmeter_row(100, 50, "Step-0") + jmeter_row(150, 50, "Step-1")), 3U);
  EXPECT_EQ(count(step + jmeter_row(10, 50, "Step-0", 2)), 2U);
  EXPECT_EQ(count(step + jmeter_row(10, 50, "Step-1")), 2U);
  EXPECT_EQ(count(step + jmeter_row(0, 50, "Step-0") + jmeter_row(100, 50, "Step-1")), 2U);
}

TEST_F(KnownFormats, JMeterTransactionsAreLeftOutAndTheirSamplersKept) {
  const std::string total =
      jmeter_row(0, 2625, "Buy", 1, "\"Number of samples in transaction : 2, number of failing samples : 0\"");
  const std::vector<LeftOut> one_total{{1, "transaction totals"}};
  expect_read(jmeter_header_ + jmeter_row(0, 250, "a") + jmeter_row(1500, 1125, "b") + total, "JMeter", one_total);
  expect_read(jmeter_header_ + total + jmeter_row(0, 250, "Buy-0") + jmeter_row(1500, 1125, "Buy-1"), "JMeter",
              one_total);
  expect_error(jmeter_header_ + total, "it has no request, only 1 row of transaction totals");
}

TEST_F(KnownFormats, GatlingLogsAreReadInEveryTextLayout) {
  struct Version {
    std::string run, user, request;
  };
  for (const auto& [run, user, request] : std::initializer_list<Version>{
           {"RUN\ts.Buy\tbuy\t1741944412000\t\"first\" try\t3.9.5\n", "USER\tBuy\tSTART\t1741944412500\n", "REQUEST\t"},
           {"RUN\ts.Buy\tbuy\t1741944412000\t \t3.3.1\n", "USER\tBuy\t7\tSTART\t1741944412500\t1741944412500\n",
            "REQUEST\t7\t"},
           {"RUN\ts.Buy\t\tbuy\t1741944412000\t \t2.0\n", "USER\tBuy\t7\tSTART\t1741944412500\t1741944412500\n",
            "REQUEST\tBuy\t7\t"}}) {
    std::string requests = request + "\t404\t1741944413000\t1741944413250\tKO\t\"a quote, left open\n";
    requests += "GROUP\tshop,cart\t1741944413000\t1741944415625\t1375\tOK\nERROR\tno attribute\t1741944414000\n";
    requests += request + "shop,cart\tpay\t1741944414500\t1741944415625\tOK\t \n";
    expect_read(requests, "Gatling", {{2, "records other than REQUEST"}});

    std::string log = "ASSERTION\tAAECAAEF\n" + run;
    for (int users = 0; users < 5'000; ++users) log += user;
    expect_usual(log + requests);
    expect_error(log, "it has no request, only 5,00");
    expect_error(requests + request + "\tpay\t1741944414500\t17419", "line 5: the row has");
  }
}

TEST_F(KnownFormats, ADamagedGatlingRequestIsNotLeftOut) {
  const std::string log = "USER\tBuy\tSTART\t1741944412500\nERROR\ttwo\nlines\t1741944412600\n";
  const std::string cells = "\t\tpay\t1741944413000\t1741944413250\tOK\t \n";
  EXPECT_THAT(requests_in(log + "REQUEST" + cells), ElementsAre(Request{0ms, 250ms}));
  expect_error(log + "EQUEST" + cells, "line 4: 'EQUEST' is no kind of row that Gatling writes");
}

TEST_F(KnownFormats, VegetaNeedsNoHeaderHoweverLongItsBodies) {
  const auto results = [](const std::string& body) {
    return "1741944413000000000,200,250000000,0,2,," + body + ",,0,GET,http://shop.test/,QTogYg0KDQo=\n" +
           "1741944414500000000,0,1125000000,0,0,\"Get \"\"/\"\": EOF\",,,1,GET,http://shop.test/,\n";
  };
  expect_read(results("b2s="), "vegeta", {});
  expect_read(results(std::string(100'000, 'A')), "vegeta", {});
  expect_error(results(std::string(1 << 20, 'A')), "limit of 1 MiB; leave out long cells, such as bodies");
}

TEST_F(KnownFormats, RowsUnderAnotherHeaderAreNotTakenForVegetas) {
  const std::string rows = "1741944413000000000,200,250,0,0,,\n1741944414500000000,200,1125,0,0,,\n";
  expect_read("time,code,took_ms,out,in,error,body\n" + rows, "", {});
  expect_error("when,code,length,out,in,error,body\n" + rows, "found no time column");
}

TEST_F(KnownFormats, HeyCountsInSeconds) {
  const std::string results =
      "response-time,DNS+dialup,DNS,Request-write,Response-delay,Response-read,status-code,offset\n"
      "1.1250,0.0000,0.0000,0.0001,1.1000,0.0249,200,1.5020\n0.2500,0.0100,0.0010,0.0001,0.2000,0.0399,200,0.0020\n";
  expect_read(results, "hey", {});
  EXPECT_EQ(requests_in(results, {.duration_column = "Response-delay"}).front().service, 200ms);
}

TEST_F(KnownFormats, AFileThatIsNoTableIsNamed) {
  using namespace std::string_literals;
  expect_error("\0\0\0\0\0063.13.5\0\0\0\0\005s.Buy"s, "the binary log of Gatling 3.12 or later");
  expect_error("\xff\x9a\xff\x81\003\001\001\006Result\001\xff\x82\0"s, "vegeta encode --to csv");
  expect_error("\x1f\x8b\010\0"s, "it is compressed");
  expect_error(R"({"type":"Metric","data":{"name":"http_reqs"}})", "it is JSON");
  expect_error("<?xml version=\"1.0\"?>\n<testResults>", "it is XML");
}

}  // namespace
}  // namespace bobbin::tool
