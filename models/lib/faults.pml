// What a model can find. The verifier prints the text of a failed assertion, so each begins with the fault's name,
// which is always false. One more fault, `hang`, needs no assertion: a process that waits for ever, and not at an `end`
// label. A bare assert() only guards the model's own assumptions.

hidden byte use_after_free;
hidden byte done_twice;    // something is run, taken, resumed or destroyed a second time
hidden byte left_undone;   // all has come to rest, and something is not run, notified or freed
hidden byte too_early;     // something is used before it is ready, or ends before its work has
hidden byte stale_signal;  // a signal outlives the wait that it was for
hidden byte wrong_result;

#define check(fault, condition) assert(fault || (condition))
