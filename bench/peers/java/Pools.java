import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.RecursiveAction;
import java.util.concurrent.atomic.AtomicLong;

final class Pools {
    static long throughput(ExecutorService pool) throws InterruptedException {
        var tasksRun = new AtomicLong();
        var finished = new CountDownLatch(1);
        Runnable task = () -> {
            if (tasksRun.incrementAndGet() == Main.MILLION) finished.countDown();
        };
        for (int i = 0; i < Main.MILLION; i++) pool.execute(task);
        finished.await();
        return tasksRun.get();
    }

    /** A pool that let the waiting thread run its own task would make no round trip, so that spoils the checksum. */
    static long roundtrip(ExecutorService pool) throws InterruptedException, ExecutionException {
        Thread waiter = Thread.currentThread();
        long sum = 0;
        for (int i = 0; i < 100 * Main.THOUSAND; i++) {
            int answer = i;
            sum += pool.submit(() -> Thread.currentThread() != waiter ? answer : -1).get();
        }
        return sum;
    }

    static long forkJoin(ForkJoinPool pool) throws InterruptedException, ExecutionException {
        var root = new Fibonacci(35);
        pool.submit(root).get();
        return root.result;
    }

    /** An action with a field, since a RecursiveTask would box each result. */
    @SuppressWarnings("serial")
    private static final class Fibonacci extends RecursiveAction {
        private final int n;
        private long result;

        Fibonacci(int n) {
            this.n = n;
        }

        @Override
        protected void compute() {
            result = of(n);
        }

        private static long of(int n) {
            if (n < 2) return n;
            var forked = new Fibonacci(n - 1);
            forked.fork();
            long own = of(n - 2);
            forked.join();
            return forked.result + own;
        }
    }
}
