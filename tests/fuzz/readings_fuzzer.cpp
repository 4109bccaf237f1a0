// The input is the JSON that `bobbin top` and `doctor` get from a process: its observations on the first line, and a
// reading on each of the others. What is accepted goes on into the table and the findings.

#include <algorithm>
#include <stdexcept>

#include "fuzz/fuzzer.hpp"
#include "monitor/findings.hpp"
#include "monitor/parse_reading.hpp"
#include "monitor/top_table.hpp"

namespace bobbin::fuzz {
namespace {

void check_findings(const std::vector<tool::Finding>& findings) {
  for (const tool::Finding& finding : findings) {
    expect(is_plain_text(finding.subject + finding.evidence + finding.fix) &&
               std::ranges::all_of(finding.stack, is_plain_text),
           "a finding is plain text");
  }
}

}  // namespace

void check_input(std::string_view input) {
  constexpr pid_t kProcess = 7;
  constexpr std::size_t kMostLines = 14;  // the least that has room for every section
  tool::Measurements measurements;
  try {
    measurements.observations = tool::parse_observations(kProcess, take_until(input, '\n'));
    while (!input.empty()) measurements.readings.push_back(tool::parse_reading(kProcess, take_until(input, '\n')));
  } catch (const std::runtime_error& error) {
    expect(std::string_view(error.what()).starts_with("cannot read the reply of process 7"),
           "a complaint names the process");
  }
  if (measurements.readings.size() < 2) return;

  const auto table = tool::top_table(kProcess, measurements.readings.front(), measurements.readings.back(), kMostLines);
  expect(table.size() <= kMostLines, "the table fits the screen");
  expect(std::ranges::all_of(table, is_plain_text), "the table is plain text");
  check_findings(tool::check_contention(measurements));
  check_findings(tool::check_executors(measurements));
  check_findings(tool::check_threads(measurements));
}

}  // namespace bobbin::fuzz
