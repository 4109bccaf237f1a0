#pragma once

#include <openssl/ssl.h>

#include <memory>
#include <new>
#include <string>

namespace bobbin::detail {

struct FreeOpenSsl {
  void operator()(SSL* connection) const noexcept { SSL_free(connection); }
  void operator()(SSL_CTX* context) const noexcept { SSL_CTX_free(context); }
  void operator()(BIO* stream) const noexcept { BIO_free(stream); }
};

template <class T>
using OpenSslPtr = std::unique_ptr<T, FreeOpenSsl>;

/// Takes what one of OpenSSL's constructors has returned. Throws std::bad_alloc for null.
template <class T>
OpenSslPtr<T> own_or_throw(T* made) {
  if (made == nullptr) throw std::bad_alloc();
  return OpenSslPtr<T>(made);
}

/// The first error in this thread's OpenSSL error queue. It empties the queue, or the next library to use OpenSSL would
/// take the remaining errors for its own.
[[nodiscard]] std::string take_openssl_error();

/// All that a memory BIO holds, which it keeps.
[[nodiscard]] std::string_view contents_of(BIO& memory) noexcept;

}  // namespace bobbin::detail
