// A plug-in whose constructor waits, while the loader holds its lock.

#include <unistd.h>

extern "C" {
bool is_ready = usleep(20'000) == 0;
}
