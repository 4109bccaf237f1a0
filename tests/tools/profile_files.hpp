#pragma once

#include <string>
#include <vector>

#include "load_profile/profile.hpp"
#include "tools/scratch.hpp"

namespace bobbin::tool {

class ProfileFiles : public InScratchFolder {
 protected:
  [[nodiscard]] Profile profile_in(const std::string& contents, const ProfileFormat& format = {}) const {
    save("p.csv", contents);
    return read_profile(path_of("p.csv"), format);
  }

  [[nodiscard]] std::vector<Request> requests_in(const std::string& contents, const ProfileFormat& format = {}) const {
    return profile_in(contents, format).requests;
  }

  /// Expects the two requests that most files here hold.
  void expect_usual(const std::string& contents, const ProfileFormat& format = {}) const {
    using namespace std::chrono_literals;
    SCOPED_TRACE(contents.substr(0, 200));
    EXPECT_THAT(requests_in(contents, format), ElementsAre(Request{0ms, 250ms}, Request{1500ms, 1125ms}));
  }

  void expect_error(const std::string& contents, const std::string& message, const ProfileFormat& format = {}) const {
    EXPECT_THAT([&] { return requests_in(contents, format); },
                testing::ThrowsMessage<std::runtime_error>(HasSubstr(message)))
        << contents.substr(0, 200);
  }
};

}  // namespace bobbin::tool
