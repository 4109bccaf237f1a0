// An RSA key belongs to the first thread that signs with it, which then uses the key's blinding without a lock. Threads
// that OpenSSL cannot tell apart make wrong signatures and get no error. So the shared key is often a new one.

#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/rsa.h>

#include <array>
#include <mutex>

#include "harness.hpp"

namespace conformance {
namespace {

using Key = std::shared_ptr<EVP_PKEY>;

std::string sign(const Key& key, unsigned char message) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::array<unsigned char, 128> signature{};
  std::size_t size = signature.size();
  check(EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()) == 1, "signing begins");
  check(EVP_DigestSign(context.get(), signature.data(), &size, &message, 1) == 1, "signing succeeds");
  return {signature.begin(), signature.begin() + static_cast<std::ptrdiff_t>(size)};
}

class OpenSsl : public Workload {
 public:
  OpenSsl() {
    for (std::size_t message = 0; message < signatures_.size(); ++message) {
      signatures_[message] = sign(original_, static_cast<unsigned char>(message));
    }
  }

  void perform(const Call& call) override {
    // A call that times out leaves its error in the queue, and its thread may end with it.
    check(!call.is_first_of_thread || ERR_peek_error() == 0, "a new thread's error queue is empty");
    ERR_clear_error();
    ERR_raise_data(ERR_LIB_USER, 1 + call.place, "%s", call.text().c_str());

    const auto message = static_cast<unsigned char>(call.choice % signatures_.size());
    check(sign(shared_key(), message) == signatures_[message], "the signature is right");
    call.pause();

    const char* data = "";
    const unsigned long error = ERR_get_error_all(nullptr, nullptr, nullptr, &data, nullptr);
    check_equal(data, call.text());
    check(ERR_GET_REASON(error) == 1 + call.place, "the error has this call's reason");
    check(ERR_peek_error() == 0, "the queue has no other error");
  }

 private:
  Key shared_key() {
    const std::scoped_lock lock(mutex_);
    if (uses_++ % 16 == 0) copy_ = Key(EVP_PKEY_dup(original_.get()), EVP_PKEY_free);
    return copy_;
  }

  const Key original_{EVP_RSA_gen(512), EVP_PKEY_free};  // short, so that more of the time goes into the locks
  std::array<std::string, 32> signatures_;
  std::mutex mutex_;
  Key copy_;
  long uses_ = 0;
};

}  // namespace
}  // namespace conformance

int main() {
  return conformance::run<conformance::OpenSsl>(
      {.library = std::string("OpenSSL ") + OpenSSL_version(OPENSSL_VERSION_STRING)});
}
