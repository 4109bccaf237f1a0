# The switch does not carry a shadow stack along, so its object must not claim to, whatever flags the distribution sets:
# the loader enables shadow stacks only for a program whose every object makes that claim. It does have landing pads.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(landing_pads_only -mbranch-protection=bti+pac-ret)
else()
  set(landing_pads_only -fcf-protection=none -fcf-protection=branch)  # Since g++ 14 they add up, unless reset.
endif()

# <resolv.h>, which other files of this layer include, defines a macro with the name of ELF's p_type.
set_source_files_properties(glibc/symbols.cpp imports.cpp TARGET_DIRECTORY bobbin PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Link-time optimisation would hide the symbols that assembly defines from the index of an archive.
set_source_files_properties(switch.cpp TARGET_DIRECTORY bobbin PROPERTIES
  COMPILE_OPTIONS "-fno-lto;${landing_pads_only}"
  SKIP_UNITY_BUILD_INCLUSION ON)
