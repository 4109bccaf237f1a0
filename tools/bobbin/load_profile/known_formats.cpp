#include "load_profile/known_formats.hpp"

namespace bobbin::tool {
namespace {

using namespace std::chrono_literals;

/// Gatling's versions differ in the cells before the times. Thousands of USER rows may come before the first request,
/// so an earlier row has to show the version too.
constexpr KnownFormat gatling(std::string_view columns, std::string_view request_row, std::string_view earlier_row) {
  return {.name = "Gatling",
          .columns = columns,
          .rows = {request_row, earlier_row},
          .quotes = Quotes::kNone,
          .start = "start",
          .end = "end",
          .filter = {RowFilter::Rule::kKeepIfEqual, "record", "REQUEST", "records other than REQUEST",
                     "RUN USER GROUP ERROR ASSERTION"}};
}

constexpr KnownFormat kKnownFormats[] = {
    {.name = "JMeter",
     .header = "timeStamp elapsed label|responseCode|threadName",
     .columns = "timeStamp elapsed label responseCode responseMessage threadName dataType success",
     .rows = {"<time> <number> <any> <any> <any> <any> text|bin|<empty> true|false"},
     .start = "timeStamp",
     .durations = "elapsed Latency Connect",
     .duration_unit = 1ms,
     .whole_unit = "milliseconds",
     .filter = {RowFilter::Rule::kLeaveOutIfStartsWith, "responseMessage", "Number of samples in transaction",
                "transaction totals"},
     .label = "label",
     .thread = "threadName"},

    {.name = "k6",
     .header = "metric_name timestamp metric_value",
     .columns = "metric_name timestamp metric_value",
     .rows = {"http_reqs|http_req_duration|vus|vus_max|data_sent|data_received <time> <number>"},
     .end = "timestamp",
     .durations = "metric_value",
     .duration_unit = 1ms,
     .filter = {RowFilter::Rule::kKeepIfEqual, "metric_name", "http_req_duration",
                "metrics other than http_req_duration"}},

    // From 3.4, from 3.0, and from 2.2, whose USER rows are like those of 3.0.
    gatling("record groups name start end status", "REQUEST <any> <any> <time> <time> OK|KO",
            "USER <any> START <time>"),
    gatling("record user groups name start end status", "REQUEST <number> <any> <any> <time> <time> OK|KO",
            "USER <any> <number> START <time>"),
    gatling("record scenario user groups name start end status",
            "REQUEST <any> <number> <any> <any> <time> <time> OK|KO", "RUN <any> <any> <any> <time> <any> 2.0"),

    {.name = "vegeta",
     .columns = "timestamp code latency bytes_out bytes_in error body",
     .rows = {"<epoch_ns> <number> <number> <number> <number> <any> <any>"},
     .start = "timestamp",
     .durations = "latency",
     .duration_unit = 1ns,
     .whole_unit = "nanoseconds"},

    {.name = "hey",
     .header = "response-time DNS+dialup",
     .start = "offset",
     .durations = "response-time DNS+dialup DNS Request-write Response-delay Response-read",
     .time_unit = 1s,
     .duration_unit = 1s},
};

}  // namespace

std::span<const KnownFormat> known_formats() { return kKnownFormats; }

}  // namespace bobbin::tool
