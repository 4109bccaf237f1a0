// The runtime's Lock, which internal_lock.pml checks.
// Steps under it that touch only what it guards may be merged into one.

inline lock(held) { atomic { !held -> held = true } }
inline unlock(held) { held = false }
