import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;

/** The JDK's side of the benchmarks. bench/driver/process.py describes the protocol. */
final class Main {
    static final int THOUSAND = 1_000;
    static final int MILLION = 1_000_000;

    private static final int EXIT_USAGE = 64;
    private static final int EXIT_UNAVAILABLE = 69;

    public static void main(String[] args) throws Exception {
        if (args.length < 1 || args.length > 2) exit(EXIT_USAGE, "usage: java Main WORKLOAD [VARIANT]");
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> exit(1, failure.toString()));

        String workload = String.join(" ", args);
        switch (workload) {
            case "spawn_join" -> onVirtualThread(VirtualThreads::spawnJoin);
            case "yield" -> onVirtualThread(VirtualThreads::yields);
            case "ping_pong" -> onVirtualThread(VirtualThreads::pingPong);
            case "mutex" -> onVirtualThread(VirtualThreads::mutex);
            case "skynet" -> onVirtualThread(() -> VirtualThreads.sumLeaves(0, MILLION));
            case "sleepers_10k" -> onVirtualThread(() -> VirtualThreads.sleepers(10 * THOUSAND));
            case "sleepers_100k" -> onVirtualThread(() -> VirtualThreads.sleepers(100 * THOUSAND));
            case "sleepers_1m" -> onVirtualThread(() -> VirtualThreads.sleepers(MILLION));
            case "parked_10k" -> onVirtualThread(() -> VirtualThreads.parked(10 * THOUSAND));
            case "parked_100k" -> onVirtualThread(() -> VirtualThreads.parked(100 * THOUSAND));
            case "parked_1m" -> onVirtualThread(() -> VirtualThreads.parked(MILLION));
            case "http_0ms" -> Http.serve(0);
            case "http_50ms" -> Http.serve(50);
            case "pool_throughput fixed" -> onPool(Executors.newFixedThreadPool(2), Pools::throughput);
            case "pool_throughput stealing" -> onPool(new ForkJoinPool(2), Pools::throughput);
            case "pool_roundtrip fixed" -> onPool(Executors.newFixedThreadPool(2), Pools::roundtrip);
            case "pool_roundtrip stealing" -> onPool(new ForkJoinPool(2), Pools::roundtrip);
            case "fork_join" -> onPool(new ForkJoinPool(2), Pools::forkJoin);
            case "future_chain" -> answerRuns(Futures::chain);
            default -> exit(EXIT_UNAVAILABLE, "Main: no workload " + workload);
        }
        System.exit(0);
    }

    private interface PoolWorkload<Pool> {
        long run(Pool pool) throws Exception;
    }

    private static <Pool extends ExecutorService> void onPool(Pool pool, PoolWorkload<Pool> workload) throws Exception {
        answerRuns(() -> workload.run(pool));
    }

    private static void onVirtualThread(Callable<Long> run) throws Exception {
        VirtualThreads.startAndJoin(2, index -> Thread.sleep(100));
        answerRuns(() -> {
            long[] checksum = new long[1];
            VirtualThreads.startAndJoin(1, index -> checksum[index] = run.call());
            return checksum[0];
        });
    }

    private static void answerRuns(Callable<Long> run) throws Exception {
        var requests = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        while (requests.readLine() != null) {
            long start = System.nanoTime();
            long checksum = run.call();
            long elapsed = System.nanoTime() - start;
            // Not `+`, whose first use loads enough classes to show in the memory rows.
            System.out.println(String.join(" ", Long.toString(elapsed), Long.toString(checksum)));
        }
    }

    private static void exit(int status, String message) {
        System.err.println(message);
        System.exit(status);
    }
}
