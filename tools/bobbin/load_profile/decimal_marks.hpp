#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "load_profile/number.hpp"
#include "load_profile/profile.hpp"

namespace bobbin::tool {

/// Decides what the mark means in numbers such as 1,234, by what the rest of the file shows.
class DecimalMarks {
 public:
  using Field = Nanoseconds Request::*;

  DecimalMarks(char delimiter, std::optional<char> given) : delimiter_(delimiter), given_(given) {}

  /// Records a number, spelled `text` on `line`, that went into `field` of the request at `index`.
  void note(const Number& number, std::string_view text, std::size_t line, std::size_t index, Field field);

  /// Corrects the requests whose mark turns out to separate thousands. Throws ProfileError if the file leaves it open.
  void resolve(std::vector<Request>& requests) const;

 private:
  struct AmbiguousCells {
    Field field;
    char mark;
    std::vector<bool> requests{};
    std::string first_text{};
    std::size_t first_line = 0;
    bool is_proved_decimal = false;  // By another number of the same column.
    bool has_bare_numbers = false;   // Such as 250, beside which 1,250 may well be a whole number.
  };

  [[nodiscard]] bool is_decimal(const AmbiguousCells& cells) const;
  [[nodiscard]] bool is_proved(char mark) const;

  char delimiter_;
  std::optional<char> given_;
  std::array<AmbiguousCells, 4> ambiguous_{
      {{&Request::arrival, '.'}, {&Request::arrival, ','}, {&Request::service, '.'}, {&Request::service, ','}}};
};

}  // namespace bobbin::tool
