#pragma once

#include <curl/curl.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "setting.hpp"

namespace clients {

/// An easy handle, which keeps its connection from one transfer to the next.
class Curl {
 public:
  Curl() {
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_PROXY, "");
    set(CURLOPT_CAINFO, setting("TLS_CERTIFICATE").c_str());
    set(
        CURLOPT_WRITEFUNCTION, +[](char* bytes, std::size_t /*one*/, std::size_t size, void* body) {
          static_cast<std::string*>(body)->append(bytes, size);
          return size;
        });
  }

  std::string get(const std::string& url) {
    std::string body;
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_WRITEDATA, &body);
    if (const CURLcode code = curl_easy_perform(handle_.get())) throw std::runtime_error(curl_easy_strerror(code));
    return body;
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(handle_.get(), option, value);
  }

  std::unique_ptr<CURL, void (*)(CURL*)> handle_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace clients
