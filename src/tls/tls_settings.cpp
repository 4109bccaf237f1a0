#include "tls/tls_settings.hpp"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <utility>

#include <bobbin/tls/tls_error.hpp>

#include "base/failure.hpp"
#include "base/terminal.hpp"

namespace bobbin {
namespace detail {
namespace {

constexpr std::size_t kLongestProtocolName = 255;

std::string protocol_list(const std::vector<std::string>& names, const char* rule) {
  std::string list;
  for (const std::string& name : names) {
    require(!name.empty() && name.size() <= kLongestProtocolName, rule);
    list.append(1, static_cast<char>(name.size())).append(name);
  }
  return list;
}

const unsigned char* bytes_of(const std::string& text) noexcept {
  return reinterpret_cast<const unsigned char*>(text.data());
}

[[noreturn]] void throw_bad_file(const char* what, const std::string& path, const std::string& cause) {
  throw TlsError("cannot use " + in_quotes(path) + " as " + what + ": " + cause, std::errc::invalid_argument);
}

// OpenSSL's errors for a file that is not PEM, such as "no start line" and "unsupported", do not say what is wrong.
void check_loaded(bool is_loaded, const char* what, const std::string& path) {
  if (is_loaded) return;
  const bool is_unreadable = ERR_SYSTEM_ERROR(ERR_peek_error());
  const std::string reason = take_openssl_error();
  throw_bad_file(what, path, is_unreadable ? reason : reason + " (it has to be in PEM format)");
}

OpenSslPtr<SSL_CTX> new_context(const SSL_METHOD* (*method)()) {
  // Otherwise exit() would free OpenSSL under the threads that still use it.
  OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, nullptr);
  ERR_clear_error();
  OpenSslPtr<SSL_CTX> context(SSL_CTX_new(method()));
  if (context == nullptr) throw TlsError("cannot start OpenSSL: " + take_openssl_error());
  // Keep a higher minimum, if the system's configuration sets one.
  if (SSL_CTX_get_min_proto_version(context.get()) < TLS1_2_VERSION) {
    SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  }
  // With renegotiation a read could have to write, and a write to read.
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_CIPHER_SERVER_PREFERENCE);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS);
  return context;
}

// OpenSSL would ask for a passphrase at the terminal.
int refuse_passphrase(char* /*buffer*/, int /*size*/, int /*is_for_writing*/, void* was_asked) {
  if (was_asked != nullptr) *static_cast<bool*>(was_asked) = true;
  return -1;
}

void load_identity(SSL_CTX& context, const TlsIdentity& identity) {
  const auto& [certificate, key] = identity;
  SSL_CTX_set_default_passwd_cb(&context, refuse_passphrase);
  check_loaded(SSL_CTX_use_certificate_chain_file(&context, certificate.c_str()) == 1, "a certificate", certificate);

  bool is_encrypted = false;
  SSL_CTX_set_default_passwd_cb_userdata(&context, &is_encrypted);
  const bool is_loaded = SSL_CTX_use_PrivateKey_file(&context, key.c_str(), SSL_FILETYPE_PEM) == 1;
  SSL_CTX_set_default_passwd_cb_userdata(&context, nullptr);
  // A key of another algorithm loads, and fails only the check.
  const bool is_for_another =
      is_loaded ? SSL_CTX_check_private_key(&context) != 1 : ERR_GET_LIB(ERR_peek_error()) == ERR_LIB_X509;
  if (is_encrypted || is_for_another) {
    ERR_clear_error();
    throw_bad_file("a key", key,
                   is_encrypted ? "it needs a passphrase" : "it does not match " + in_quotes(certificate));
  }
  check_loaded(is_loaded, "a key", key);
}

// A certificate that is named is trusted whether or not it is self-signed, as in curl and Go.
void load_roots(SSL_CTX& context, const std::string& path) {
  check_loaded(SSL_CTX_load_verify_locations(&context, path.c_str(), nullptr) == 1, "trusted certificates", path);
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(&context), X509_V_FLAG_PARTIAL_CHAIN);
}

}  // namespace

TlsSettings::TlsSettings(bool is_server, const std::string& name, Duration handshake_timeout, std::string alpn)
    : is_server_(is_server),
      handshake_timeout_(handshake_timeout),
      alpn_(std::move(alpn)),
      component_({"TlsContext", "tls"}, name, this, [this]() -> std::vector<Metric> {
        return {{"handshakes_total", "Handshakes that succeeded.", handshakes_.load()},
                {"failed_handshakes_total", "Handshakes that failed or were given up.", failed_handshakes_.load()}};
      }) {}

TlsSettings::TlsSettings(const TlsServerOptions& options)
    : TlsSettings(true, options.name, options.handshake_timeout,
                  protocol_list(options.alpn, "each of TlsServerOptions::alpn must have 1 to 255 bytes")) {
  require(!options.certificate_file.empty(), "TlsServerOptions::certificate_file must be set");
  require(!options.key_file.empty(), "TlsServerOptions::key_file must be set");
  require(options.handshake_timeout > Duration(), "TlsServerOptions::handshake_timeout must be above zero");
  add_server_context({options.certificate_file, options.key_file}, options.client_roots_file);
  for (const TlsIdentity& identity : options.other_identities) {
    require(!identity.certificate_file.empty() && !identity.key_file.empty(),
            "each of TlsServerOptions::other_identities needs a certificate_file and a key_file");
    add_server_context(identity, options.client_roots_file);
  }
}

TlsSettings::TlsSettings(const TlsClientOptions& options)
    : TlsSettings(false, options.name, options.handshake_timeout,
                  protocol_list(options.alpn, "each of TlsClientOptions::alpn must have 1 to 255 bytes")) {
  require(options.certificate_file.empty() == options.key_file.empty(),
          "TlsClientOptions::certificate_file and key_file must be set together");
  require(options.handshake_timeout > Duration(), "TlsClientOptions::handshake_timeout must be above zero");
  SSL_CTX& context = *contexts_.emplace_back(new_context(TLS_client_method));
  SSL_CTX_set_verify(&context, SSL_VERIFY_PEER, nullptr);
  if (!options.roots_file.empty()) {
    load_roots(context, options.roots_file);
  } else if (SSL_CTX_set_default_verify_paths(&context) != 1) {
    throw TlsError("cannot use the system's trusted certificates: " + take_openssl_error());
  }
  if (!options.certificate_file.empty()) load_identity(context, {options.certificate_file, options.key_file});
  if (SSL_CTX_set_alpn_protos(&context, bytes_of(alpn_), static_cast<unsigned>(alpn_.size())) != 0) {
    throw std::bad_alloc();
  }
}

void TlsSettings::add_server_context(const TlsIdentity& identity, const std::string& client_roots_file) {
  SSL_CTX& context = *contexts_.emplace_back(new_context(TLS_server_method));
  load_identity(context, identity);
  if (!client_roots_file.empty()) {
    load_roots(context, client_roots_file);
    SSL_CTX_set_client_CA_list(&context, SSL_load_client_CA_file(client_roots_file.c_str()));
    SSL_CTX_set_verify(&context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  }
  // Sessions are resumed from tickets, so the server keeps nothing. With client certificates that needs an id.
  const std::string id = "bobbin";
  SSL_CTX_set_session_id_context(&context, bytes_of(id), static_cast<unsigned>(id.size()));
  SSL_CTX_set_session_cache_mode(&context, SSL_SESS_CACHE_OFF);
  SSL_CTX_callback_ctrl(&context, SSL_CTRL_SET_TLSEXT_SERVERNAME_CB, reinterpret_cast<void (*)()>(choose_identity));
  SSL_CTX_set_tlsext_servername_arg(&context, this);
  if (!alpn_.empty()) SSL_CTX_set_alpn_select_cb(&context, choose_protocol, this);
}

int TlsSettings::choose_identity(SSL* connection, int* /*alert*/, void* settings) {
  const char* name = SSL_get_servername(connection, TLSEXT_NAMETYPE_host_name);
  const auto& contexts = static_cast<const TlsSettings*>(settings)->contexts_;
  if (name == nullptr || contexts.size() == 1) return SSL_TLSEXT_ERR_OK;
  const auto chosen = std::ranges::find_if(contexts, [&](const OpenSslPtr<SSL_CTX>& context) {
    return X509_check_host(SSL_CTX_get0_certificate(context.get()), name, 0, 0, nullptr) == 1;
  });
  const bool is_ready = chosen == contexts.end() || SSL_set_SSL_CTX(connection, chosen->get()) != nullptr;
  return is_ready ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

int TlsSettings::choose_protocol(SSL* /*connection*/, const unsigned char** chosen, unsigned char* chosen_size,
                                 const unsigned char* offered, unsigned offered_size, void* settings) {
  const std::string& own = static_cast<const TlsSettings*>(settings)->alpn_;
  unsigned char* found = nullptr;
  const int result = SSL_select_next_proto(&found, chosen_size, bytes_of(own), static_cast<unsigned>(own.size()),
                                           offered, offered_size);
  *chosen = found;
  return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

}  // namespace detail

TlsContext TlsContext::server(const TlsServerOptions& options) {
  return TlsContext(std::make_shared<detail::TlsSettings>(options));
}

TlsContext TlsContext::client(const TlsClientOptions& options) {
  return TlsContext(std::make_shared<detail::TlsSettings>(options));
}

bool TlsContext::is_server() const noexcept { return settings_->is_server(); }

}  // namespace bobbin
