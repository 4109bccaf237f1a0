#pragma once

#include <map>
#include <string>
#include <string_view>

#include <bobbin/pool/histogram.hpp>

namespace bobbin::detail {

/// Writes Prometheus's text format. A family has one label, whose values are the keys of `series` and may be any bytes.
class MetricsPage {
 public:
  /// A name that ends in _total is a counter's, and any other a gauge's.
  void add(std::string_view name, std::string_view help, std::string_view label,
           const std::map<std::string, double>& series);

  /// In seconds, with a bucket for each power of four from a microsecond to a minute.
  void add(std::string_view name, std::string_view help, std::string_view label,
           const std::map<std::string, Histogram>& series);

  [[nodiscard]] const std::string& text() const noexcept { return text_; }

 private:
  void begin_family(std::string_view name, std::string_view help, std::string_view type);

  std::string text_;
};

}  // namespace bobbin::detail
