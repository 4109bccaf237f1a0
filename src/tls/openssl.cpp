#include "tls/openssl.hpp"

#include <openssl/err.h>

#include <system_error>

namespace bobbin::detail {

std::string take_openssl_error() {
  const unsigned long error = ERR_get_error();
  ERR_clear_error();
  if (ERR_SYSTEM_ERROR(error)) return std::generic_category().message(ERR_GET_REASON(error));
  const char* reason = ERR_reason_error_string(error);
  return error != 0 && reason != nullptr ? reason : "OpenSSL gave no reason";
}

std::string_view contents_of(BIO& memory) noexcept {
  char* bytes = nullptr;
  const long size = BIO_ctrl(&memory, BIO_CTRL_INFO, 0, static_cast<void*>(&bytes));
  return size > 0 ? std::string_view(bytes, static_cast<std::size_t>(size)) : std::string_view();
}

}  // namespace bobbin::detail
