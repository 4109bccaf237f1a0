// Two regular carriers falling asleep, spinning and searching as threads become ready, over lib/carriers.pml.
//
// There is no watchdog to make up for a lost wake-up. Asserts that no thread waits for ever, in the injection queue or
// behind a thread that keeps its carrier, while a carrier sleeps, and that the searcher resigns in the end.
//
// WITHOUT_LAST_CHECK             left_undone  a carrier does not check the injection queue once it is listed
// WITHOUT_WAKE_FOR_THE_REST      left_undone  it takes its share of that queue, and wakes nobody for the rest
// WITHOUT_SEARCHER_ON_PUSH       left_undone  schedule() wakes no searcher
// WITHOUT_SEARCHER_FOR_THE_REST  left_undone  nor does choose_next(), for the threads that it leaves queued
// WITHOUT_RESIGNING_FIRST        left_undone  the searcher scans, and then resigns
// WITHOUT_REPLACING_SEARCHER     left_undone  a searcher that has found a thread wakes no replacement

#define REGULARS 2
#define SPINS 1
#define THREADS 3

#include "lib/faults.pml"
#include "lib/carriers.pml"
