#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bobbin::http {

struct Field {
  std::string name;
  std::string value;
};

/// The header fields of a message, in order and as they were spelt. Names match in any letter case, and repeats are
/// kept. It holds only what is safe to send, so no value can start a field or a reply of its own.
class Headers {
 public:
  Headers() noexcept = default;

  /// add()s each.
  Headers(std::initializer_list<Field> fields);

  /// The value of the first field with this name. It lasts until the headers change.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view name) const noexcept;

  /// The values of all of them.
  [[nodiscard]] std::vector<std::string_view> find_all(std::string_view name) const;

  /// Throws std::invalid_argument if `name` is not a token, or `value` holds a line break or another control character
  /// but a tab. A handler that lets that pass answers 500.
  void add(std::string name, std::string value);

  /// Removes every field with this name.
  void erase(const std::string& name);
  void clear() noexcept { fields_.clear(); }

  [[nodiscard]] std::size_t size() const noexcept { return fields_.size(); }
  [[nodiscard]] bool empty() const noexcept { return fields_.empty(); }
  [[nodiscard]] auto begin() const noexcept { return fields_.begin(); }
  [[nodiscard]] auto end() const noexcept { return fields_.end(); }

 private:
  std::vector<Field> fields_;
};

}  // namespace bobbin::http
