// The protocol of the servers that parse nothing: each blank line ends a request, and every request gets one reply.
#pragma once

#include <cstdint>
#include <string_view>

namespace bench {

inline constexpr std::string_view kReply = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";

class RequestCounter {
 public:
  /// How many requests end in `bytes`, which follow those of the last call.
  int count(std::string_view bytes) {
    constexpr std::uint32_t kBlankLine = 0x0d0a0d0a;  // CR LF CR LF
    int requests = 0;
    for (const char byte : bytes) {
      window_ = (window_ << 8) | static_cast<unsigned char>(byte);
      if (window_ == kBlankLine) ++requests;
    }
    return requests;
  }

 private:
  std::uint32_t window_ = 0;  // The last four bytes.
};

}  // namespace bench
