// The input is the JSON that `bobbin profile` and `doctor` get from a process. What is accepted goes on into every
// format and the findings.

#include <algorithm>
#include <stdexcept>

#include "base/text.hpp"
#include "fuzz/fuzzer.hpp"
#include "monitor/findings.hpp"
#include "monitor/parse_reading.hpp"
#include "profile/formats.hpp"

namespace bobbin::fuzz {

void check_input(std::string_view input) {
  constexpr pid_t kProcess = 7;
  tool::Measurements measurements{.readings = {{}, {}}};
  try {
    measurements.lock_waits = tool::parse_profile(kProcess, input);
  } catch (const std::runtime_error& error) {
    expect(std::string_view(error.what()).starts_with("cannot read the reply of process 7"),
           "a complaint names the process");
    return;
  }
  const detail::ProfileData& data = measurements.lock_waits;
  const std::string text = tool::as_top_ten(kProcess, data);
  expect(std::ranges::all_of(detail::split(text, "\n"), is_plain_text), "the top ten is plain text");
  expect(tool::as_pprof(kProcess, data).starts_with("\x1f\x8b"), "pprof's file is compressed by gzip");
  static const auto tags_in_page = std::ranges::count(tool::as_flame_graph(kProcess, {}), '<');
  expect(std::ranges::count(tool::as_flame_graph(kProcess, data), '<') == tags_in_page,
         "a profile adds no markup to the page");
  for (const tool::Finding& finding : tool::check_contention(measurements)) {
    expect(is_plain_text(finding.subject + finding.evidence + finding.holder) &&
               std::ranges::all_of(finding.stack, is_plain_text) &&
               std::ranges::all_of(finding.holder_stack, is_plain_text),
           "a finding is plain text");
  }
}

}  // namespace bobbin::fuzz
