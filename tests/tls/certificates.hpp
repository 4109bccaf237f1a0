#pragma once

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <map>
#include <memory>
#include <stdexcept>
#include <string>

#include <bobbin/tls.hpp>

#include "support/scratch_folder.hpp"

namespace bobbin::test {

/// Files of keys and certificates, made anew so that none expires. "root" signs "middle", which signs "server", for
/// localhost and 127.0.0.1, and "client".
class Certificates {
 public:
  struct Request {
    std::string issuer{};  // empty for a root
    std::string names{};   // such as "DNS:localhost"; empty for an authority
    long days_left = 1;
  };

  Certificates() {
    issue("root", {});
    issue("middle", {.issuer = "root"});
    issue("server", {.issuer = "middle", .names = "DNS:localhost,IP:127.0.0.1"});
    issue("client", {.issuer = "middle", .names = "DNS:client.test"});
  }

  /// Writes NAME.pem, with the issuer's certificate after its own, and NAME.key.
  TlsIdentity issue(const std::string& name, const Request& request) {
    Issued& made = issued_[name];
    const Issued& issuer = request.issuer.empty() ? made : issued_.at(request.issuer);
    X509* certificate = made.certificate.get();
    X509_set_version(certificate, X509_VERSION_3);
    ASN1_INTEGER_set(X509_get_serialNumber(certificate), static_cast<long>(issued_.size()));
    X509_gmtime_adj(X509_getm_notBefore(certificate), -10 * kDay);
    X509_gmtime_adj(X509_getm_notAfter(certificate), request.days_left * kDay);
    X509_NAME* subject = X509_NAME_new();
    X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, reinterpret_cast<const unsigned char*>(name.c_str()), -1,
                               -1, 0);
    X509_set_subject_name(certificate, subject);
    X509_NAME_free(subject);
    X509_set_issuer_name(certificate, X509_get_subject_name(issuer.certificate.get()));
    X509_set_pubkey(certificate, made.key.get());
    X509_EXTENSION* extension =
        request.names.empty() ? X509V3_EXT_conf_nid(nullptr, nullptr, NID_basic_constraints, "critical,CA:TRUE")
                              : X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, request.names.c_str());
    X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
    if (X509_sign(certificate, issuer.key.get(), EVP_sha256()) == 0) throw std::runtime_error("cannot sign " + name);

    const File chain = create(name + ".pem");
    PEM_write_bio_X509(chain.get(), certificate);
    if (!request.issuer.empty()) PEM_write_bio_X509(chain.get(), issuer.certificate.get());
    write_key(name, name + ".key", nullptr);
    return {path(name + ".pem"), path(name + ".key")};
  }

  /// With a passphrase, unless `cipher` is null.
  void write_key(const std::string& name, const std::string& file, const EVP_CIPHER* cipher) {
    std::string passphrase = "secret";
    PEM_write_bio_PrivateKey(create(file).get(), issued_.at(name).key.get(), cipher, nullptr, 0, nullptr,
                             passphrase.data());
  }

  [[nodiscard]] std::string path(const std::string& file) const { return folder_ / file; }

  [[nodiscard]] TlsServerOptions server(const std::string& name = "server") const {
    return {.certificate_file = path(name + ".pem"), .key_file = path(name + ".key")};
  }
  [[nodiscard]] TlsClientOptions client() const { return {.roots_file = path("root.pem")}; }
  [[nodiscard]] TlsClientOptions client(const std::string& name) const {
    return {.roots_file = path("root.pem"), .certificate_file = path(name + ".pem"), .key_file = path(name + ".key")};
  }

 private:
  static constexpr long kDay = 86'400;
  using File = std::unique_ptr<BIO, int (*)(BIO*)>;

  struct Issued {
    std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"),
                                                       EVP_PKEY_free};
    std::unique_ptr<X509, void (*)(X509*)> certificate{X509_new(), X509_free};
  };

  [[nodiscard]] File create(const std::string& file) const { return {BIO_new_file(path(file).c_str(), "w"), BIO_free}; }

  ScratchFolder folder_;
  std::map<std::string, Issued> issued_;
};

}  // namespace bobbin::test
