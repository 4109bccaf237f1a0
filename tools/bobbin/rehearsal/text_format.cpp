#include <fmt/format.h>

#include "printable.hpp"
#include "rehearsal/formats.hpp"
#include "rehearsal/wording.hpp"

namespace bobbin::tool {
namespace {

std::string facts_as_text(const std::vector<Fact>& facts) {
  std::string text;
  for (const Fact& fact : facts) text += fmt::format("{:<12}{}\n", fact.label, printable(fact.value));
  return text;
}

std::string table_as_text(const std::vector<TableRow>& rows) {
  std::array<std::size_t, std::tuple_size_v<TableRow>> widths{};
  for (const TableRow& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  std::string text;
  for (const TableRow& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column)
      text += fmt::format("{:>{}}", row[column], widths[column] + 2);
    text += '\n';
  }
  return text;
}

}  // namespace

std::string profile_as_text(const Profile& profile, const Demand& demand) {
  return facts_as_text(profile_facts(profile, demand));
}

std::string report_as_text(const Report& report) {
  std::string text =
      fmt::format("{}\n{}\n{}\n{:<12}{}\n", facts_as_text(setup_facts(report)), table_as_text(outline_table(report)),
                  facts_as_text(result_facts(report)), "Verdict", report.passes() ? "PASS" : "FAIL");
  for (const Check& check : report.checks)
    text += fmt::format("  {:<10}{}\n", check.passes ? "ok" : "FAILED", check.finding);
  if (!report.notes.empty()) text += '\n';
  for (const std::string& note : report.notes) text += note + '\n';
  return text;
}

}  // namespace bobbin::tool
