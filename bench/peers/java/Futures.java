import java.util.concurrent.CompletableFuture;

final class Futures {
    static long chain() {
        long sum = 0;
        for (int i = 0; i < Main.MILLION; i++) {
            var source = new CompletableFuture<Integer>();
            CompletableFuture<Integer> last = source;
            for (int stage = 0; stage < 10; stage++) last = last.thenApply(value -> value + 1);
            source.complete(i % 64); // Small enough for Integer's cache, so that no stage allocates a box.
            sum += last.join();
        }
        return sum;
    }
}
