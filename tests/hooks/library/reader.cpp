#include <unistd.h>

#include "library.hpp"

int read_first_byte(int descriptor, std::size_t size) {
  char buffer[16];  // a known room and an unknown size make a fortified build check at run time
  return read(descriptor, buffer, size) > 0 ? buffer[0] : -1;
}
