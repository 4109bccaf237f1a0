#pragma once

// The release that these headers belong to. The build reads its version from here.
// NOLINTBEGIN(cppcoreguidelines-macro-to-enum,modernize-macro-to-enum): they are for #if

#define BOBBIN_VERSION_MAJOR 0
#define BOBBIN_VERSION_MINOR 2
#define BOBBIN_VERSION_PATCH 0

/// One number that grows with each release: 1.2.3 is 10203.
#define BOBBIN_VERSION (BOBBIN_VERSION_MAJOR * 10000 + BOBBIN_VERSION_MINOR * 100 + BOBBIN_VERSION_PATCH)

/// The same as a string literal, such as "1.2.3".
#define BOBBIN_VERSION_STRING "0.2.0"

// NOLINTEND(cppcoreguidelines-macro-to-enum,modernize-macro-to-enum)
