import java.time.Duration;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;

final class VirtualThreads {
    interface Body {
        void run(int index) throws Exception;
    }

    private static Thread start(int index, Body body) {
        return Thread.startVirtualThread(() -> {
            try {
                body.run(index);
            } catch (Exception failure) {
                throw new IllegalStateException(failure);
            }
        });
    }

    static void startAndJoin(int count, Body body) throws InterruptedException {
        var threads = new Thread[count];
        for (int index = 0; index < count; index++) threads[index] = start(index, body);
        for (Thread thread : threads) thread.join();
    }

    static long spawnJoin() throws InterruptedException {
        long total = 0;
        for (int round = 0; round < Main.THOUSAND; round++) {
            int[] marks = new int[Main.THOUSAND];
            startAndJoin(marks.length, index -> marks[index] = 1);
            for (int mark : marks) total += mark;
        }
        return total;
    }

    static long yields() throws InterruptedException {
        var total = new AtomicLong();
        startAndJoin(Main.THOUSAND, index -> {
            int yields = 0;
            for (; yields < 10 * Main.THOUSAND; yields++) Thread.yield();
            total.addAndGet(yields);
        });
        return total.get();
    }

    static long pingPong() throws InterruptedException {
        var there = new ArrayBlockingQueue<Integer>(1);
        var back = new ArrayBlockingQueue<Integer>(1);
        Thread partner = start(0, index -> {
            for (int i = 0; i < Main.MILLION; i++) back.put(there.take() + 1);
        });
        int ball = 0;
        for (int i = 0; i < Main.MILLION; i++) {
            there.put(ball);
            ball = back.take();
        }
        partner.join();
        return ball;
    }

    private static long guardedCount;

    static long mutex() throws InterruptedException {
        var lock = new ReentrantLock();
        guardedCount = 0;
        startAndJoin(Main.THOUSAND, index -> {
            for (int i = 0; i < Main.THOUSAND; i++) {
                lock.lock();
                try {
                    guardedCount++;
                } finally {
                    lock.unlock();
                }
            }
        });
        return guardedCount;
    }

    static long sumLeaves(int first, int leaves) throws InterruptedException {
        if (leaves == 1) return first;
        int share = leaves / 10;
        long[] sums = new long[10];
        startAndJoin(sums.length, index -> sums[index] = sumLeaves(first + index * share, share));
        long total = 0;
        for (long sum : sums) total += sum;
        return total;
    }

    static long sleepers(int count) throws InterruptedException {
        var woken = new AtomicLong();
        startAndJoin(count, index -> {
            Thread.sleep(500);
            woken.incrementAndGet();
        });
        return woken.get();
    }

    static long parked(int count) throws InterruptedException {
        var started = new AtomicLong();
        long hour = Duration.ofHours(1).toMillis();
        Body body = index -> {
            started.incrementAndGet();
            Thread.sleep(hour);
        };
        for (int index = 0; index < count; index++) start(index, body);
        while (started.get() < count) Thread.sleep(10);
        return started.get();
    }
}
