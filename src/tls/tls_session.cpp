#include "tls/tls_session.hpp"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include <bobbin/task/this_thread.hpp>
#include <bobbin/tls/tls_error.hpp>

#include "base/clock.hpp"
#include "base/fork_guard.hpp"
#include "base/terminal.hpp"
#include "park/real_time_pause.hpp"
#include "timer/real_time_limit.hpp"

namespace bobbin::detail {
namespace {

constexpr std::chrono::seconds kTimeToClose{5};
constexpr std::chrono::milliseconds kPauseForMessage{1};

// A hostile peer can send endless messages that hold no data and each get an answer, such as requests to renegotiate.
constexpr std::size_t kMostInputWithoutData = 262'144;
constexpr std::size_t kMostUnsentAnswers = 65'536;

std::string subject_of(const X509& certificate) {
  const auto text = own_or_throw(BIO_new(BIO_s_mem()));
  if (X509_NAME_print_ex(text.get(), X509_get_subject_name(&certificate), 0, XN_FLAG_RFC2253) < 0) {
    throw TlsError("cannot read the subject of the peer's certificate: " + take_openssl_error());
  }
  return std::string(contents_of(*text));
}

// OpenSSL's reason for every bad certificate is "certificate verify failed".
std::string describe_failure(const SSL& connection) {
  std::string cause = take_openssl_error();
  const long verify_result = SSL_get_verify_result(&connection);
  if (verify_result != X509_V_OK) cause.append(": ").append(X509_verify_cert_error_string(verify_result));
  return cause;
}

}  // namespace

TlsSession::TlsSession(std::shared_ptr<TlsSettings> settings, TcpStream stream)
    : settings_(std::move(settings)),
      stream_(std::move(stream)),
      connection_(settings_->new_connection()),
      received_(std::make_unique_for_overwrite<Ciphertext>()) {
  auto input = own_or_throw(BIO_new(BIO_s_mem()));
  output_ = own_or_throw(BIO_new(BIO_s_mem())).release();
  input_ = input.release();
  SSL_set_bio(connection_.get(), input_, output_);
  settings_->is_server() ? SSL_set_accept_state(connection_.get()) : SSL_set_connect_state(connection_.get());
}

void TlsSession::handshake(const std::string& host, Duration limit) try {
  const std::string peer = stream_.peer_address().to_string();
  const std::string action =
      "the TLS handshake with " + (host.empty() ? peer : in_quotes(host) + " at " + peer) + " failed";
  stream_.set_no_delay(true);  // or the first write would wait for the handshake's last packet to be acknowledged
  if (!host.empty()) expect_host(host);
  run_handshake(action, std::min({limit, settings_->handshake_timeout(), timeout_of(stream_.socket())}));
  record_negotiated();
  settings_->count_handshake(true);
} catch (...) {
  settings_->count_handshake(false);
  throw;
}

void TlsSession::expect_host(const std::string& host) {
  X509_VERIFY_PARAM* expected = SSL_get0_param(connection_.get());
  X509_VERIFY_PARAM_set_hostflags(expected, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  if (X509_VERIFY_PARAM_set1_ip_asc(expected, host.c_str()) == 1) return;  // an address may not be sent as a name
  std::string name = host;
  if (X509_VERIFY_PARAM_set1_host(expected, name.data(), name.size()) != 1 ||
      SSL_ctrl(connection_.get(), SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, name.data()) != 1) {
    throw TlsError("cannot ask for the host " + in_quotes(host) + ": " + take_openssl_error());
  }
}

void TlsSession::run_handshake(const std::string& action, Duration limit) {
  const Deadline deadline = deadline_after(limit);
  const auto call_for = [&](Direction direction) {
    return SocketCall(stream_.socket(), direction, action, time_until(deadline));
  };
  for (;;) {
    enter_socket_call();
    SocketCall sending = call_for(Direction::kWrite);
    bool is_done = false;
    try {
      is_done = use_openssl(action, [](SSL* connection) { return SSL_do_handshake(connection); }) == SSL_ERROR_NONE;
    } catch (const TlsError&) {
      try {
        flush(sending);  // the alert, which tells the peer why
      } catch (const std::runtime_error&) {
        // The peer has gone, and the first failure says more.
      }
      throw;
    }
    // All that a TLS 1.3 server has left to send is session tickets, and they wait for its first write. A client that
    // only writes would close with them unread, and the reset would destroy what it had yet to send.
    if (is_done && settings_->is_server() && SSL_version(connection_.get()) >= TLS1_3_VERSION) return;
    flush(sending);
    if (is_done) return;
    SocketCall receiving = call_for(Direction::kRead);
    if (receive(receiving) == 0) throw TlsError(action + ": the peer closed the connection");
  }
}

void TlsSession::record_negotiated() {
  const SSL* connection = connection_.get();
  negotiated_.version = SSL_get_version(connection);
  const unsigned char* protocol = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(connection, &protocol, &size);
  negotiated_.alpn.assign(protocol, protocol + size);
  if (const char* name = SSL_get_servername(connection, TLSEXT_NAMETYPE_host_name)) negotiated_.server_name = name;
  if (const X509* certificate = SSL_get0_peer_certificate(connection))
    negotiated_.peer_subject = subject_of(*certificate);
}

int TlsSession::use_openssl(std::string_view action, FunctionRef<int(SSL*)> call) {
  const std::scoped_lock lock(openssl_);
  if (failure_.empty()) {
    // SSL_get_error() would take another library's error for this call's. Looking is much cheaper than clearing.
    if (ERR_peek_error() != 0) ERR_clear_error();
    const int result = SSL_get_error(connection_.get(), call(connection_.get()));
    if (result == SSL_ERROR_NONE || result == SSL_ERROR_WANT_READ || result == SSL_ERROR_ZERO_RETURN) return result;
    failure_ = std::string(action) + ": " + describe_failure(*connection_);
  }
  throw TlsError(failure_);
}

// Asking SSL_read() instead would allocate a record's buffer and free it again.
bool TlsSession::has_nothing_to_read() {
  const std::scoped_lock lock(openssl_);
  const SSL* connection = connection_.get();
  return failure_.empty() && BIO_ctrl_pending(input_) == 0 && SSL_has_pending(connection) == 0 &&
         SSL_in_init(connection) == 0 && SSL_get_shutdown(connection) == 0;
}

std::size_t TlsSession::receive(SocketCall& call) {
  const std::size_t size = call.receive(*received_);
  if (size == 0) return 0;
  const std::scoped_lock lock(openssl_);
  if (BIO_write(input_, received_->data(), static_cast<int>(size)) <= 0) {
    failure_ = "out of memory";  // short enough to need none
  }
  return size;
}

std::size_t TlsSession::read(std::span<std::byte> buffer) {
  SocketCall call(stream_.socket(), Direction::kRead, kCannotRead);
  const std::scoped_lock reading(reader_);
  for (std::size_t received = 0;;) {
    enter_socket_call();
    if (buffer.empty() || !stream_.is_open()) return call.receive(buffer);
    std::size_t size = 0;
    const auto decrypt = [&](SSL* connection) { return SSL_read_ex(connection, buffer.data(), buffer.size(), &size); };
    const bool is_worth_trying = received != 0 || !has_nothing_to_read();
    if (is_worth_trying && use_openssl("cannot read from a TLS stream", decrypt) != SSL_ERROR_WANT_READ) return size;
    const std::size_t more = receive(call);
    if (more == 0) throw TlsTruncated();
    received += more;
    const std::scoped_lock lock(openssl_);
    if (received > kMostInputWithoutData || contents_of(*output_).size() > kMostUnsentAnswers) {
      failure_ = "cannot read from a TLS stream: the peer keeps sending messages that hold no data";
    }
  }
}

// OpenSSL refuses to write while it has read only part of a message such as a session ticket. That is rare and brief,
// so this polls for the rest of the message, and receives it itself unless another thread is reading.
void TlsSession::make_record(std::string_view action, Duration limit, FunctionRef<int(SSL*)> call) {
  const auto when_ready = [&](SSL* connection) {
    const int ready = SSL_in_init(connection) != 0 ? SSL_do_handshake(connection) : 1;
    return ready == 1 ? call(connection) : ready;
  };
  for (const Deadline deadline = deadline_after(limit);; pause_in_real_time(WaitReason::kReadable, kPauseForMessage)) {
    const int result = use_openssl(action, when_ready);
    if (result == SSL_ERROR_NONE) return;
    if (result != SSL_ERROR_WANT_READ) throw_system_error(EPIPE, kCannotWrite);
    if (const std::unique_lock reading(reader_, std::try_to_lock); reading.owns_lock() && stream_.is_readable()) {
      SocketCall at_once(stream_.socket(), Direction::kRead, kCannotWrite, Duration());
      if (receive(at_once) == 0) throw TlsTruncated();
    }
    if (now() >= deadline) throw Timeout(std::string(action) + ": timed out");
  }
}

std::size_t TlsSession::encrypt(std::span<const std::byte> bytes) {
  if (has_ended_output_) throw_system_error(EPIPE, kCannotWrite);
  std::size_t size = 0;
  const auto seal = [&](SSL* connection) {
    return SSL_write_ex(connection, bytes.data(), std::min(bytes.size(), kLargestRecord), &size);
  };
  make_record("cannot write to a TLS stream", timeout_of(stream_.socket()), seal);
  return size;
}

void TlsSession::flush(SocketCall& call) {
  {
    const std::scoped_lock lock(openssl_);
    unsent_ += contents_of(*output_);
    BIO_ctrl(output_, BIO_CTRL_RESET, 0, nullptr);
  }
  while (sent_ < unsent_.size()) sent_ += call.send(std::as_bytes(std::span(unsent_)).subspan(sent_));
  unsent_.clear();
  sent_ = 0;
}

std::size_t TlsSession::write(std::span<const std::byte> bytes) {
  SocketCall call(stream_.socket(), Direction::kWrite, kCannotWrite);
  enter_socket_call();
  const std::scoped_lock lock(writer_);
  if (!unsent_.empty()) flush(call);
  if (bytes.empty()) return call.send(bytes);  // to fail as it would on a TcpStream
  const std::size_t taken = encrypt(bytes);
  try {
    flush(call);
  } catch (const Timeout&) {
    // Throwing would make the caller send these bytes again. Its next call sees the timeout or the stop.
  } catch (const Cancelled&) {
  }
  return taken;
}

void TlsSession::write_all(std::span<const std::byte> bytes) {
  SocketCall call(stream_.socket(), Direction::kWrite, kCannotWrite);
  const std::scoped_lock lock(writer_);
  is_write_unfinished_ = true;
  enter_socket_call();
  if (!unsent_.empty()) flush(call);
  if (bytes.empty()) static_cast<void>(call.send(bytes));
  while (!bytes.empty()) {
    bytes = bytes.subspan(encrypt(bytes));
    flush(call);
    if (!bytes.empty()) enter_socket_call();
  }
  is_write_unfinished_ = false;
}

void TlsSession::send_close_notify(Duration limit) {
  SocketCall call(stream_.socket(), Direction::kWrite, kCannotWrite, limit);
  if (!has_ended_output_) {
    // A result of 0 means only that the peer's close_notify has not come.
    const auto notify = [](SSL* connection) { return SSL_shutdown(connection) < 0 ? -1 : 1; };
    make_record("cannot shut down a TLS stream", limit, notify);
    has_ended_output_ = true;
  }
  flush(call);
}

void TlsSession::shutdown_write() {
  enter_socket_call();
  const std::scoped_lock lock(writer_);
  send_close_notify(timeout_of(stream_.socket()));
  stream_.shutdown_write();
}

void TlsSession::end_output() noexcept try {
  if (is_forked_child() || !stream_.is_open() || this_thread::stop_requested()) return;
  const std::unique_lock lock(writer_, std::try_to_lock);
  if (!lock.owns_lock() || is_write_unfinished_) return;
  try {
    send_close_notify(Duration());
  } catch (const Timeout&) {
    within_real_time(std::min<Duration>(kTimeToClose, timeout_of(stream_.socket())),
                     [&] { send_close_notify(Duration::forever()); });
  }
} catch (const std::exception&) {
  // The peer has gone, or will see the stream truncated.
} catch (const Cancelled&) {
}

}  // namespace bobbin::detail
