// A processor's store buffer, as on x86. A store waits in it, in order, while the thread goes on to later loads.
// It serves one writer at a time: a word's owner, or whoever holds its lock. The model defines WORDS.

byte memory[WORDS];    // what other threads load
byte own_view[WORDS];  // what the writer loads
chan buffer = [4] of { byte, byte };

// A release store.
inline store(word, value) { atomic { buffer!word, value; own_view[word] = value } }

// What seq_cst adds to a store, and what any read-modify-write begins with.
inline fence() { empty(buffer) }

active proctype processor() {
  byte word, value;
end:
  do
  :: d_step { buffer?word, value; memory[word] = value; word = 0; value = 0 }
  od
}
