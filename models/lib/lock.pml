// The runtime's Lock, taken as correct. Steps under it that touch only what it guards may be merged into one.

inline lock(held) { atomic { !held -> held = true } }
inline unlock(held) { held = false }
