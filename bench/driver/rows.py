"""What is measured, who takes part, and what bobbin aims for."""

from collections.abc import Sequence
from dataclasses import dataclass

from .build_time import BuildTime
from .instructions import Instructions
from .latency import Lateness, TimerLateness
from .load import HttpLoad
from .methods import (Counted, CpuTime, FirstRun, IdleCpu, Method, ParkedMemory, ParkedMemoryWithKernel, PeakMemory,
                      Pending, SettledMemory, Timed)
from .programs import Candidate

BOBBIN = Candidate("bobbin", "bobbin")
BOBBIN_1 = Candidate("bobbin, 1 carrier", "bobbin", carriers=1)
BOBBIN_SMALL_STACK = Candidate("bobbin, 256 KiB stack", "bobbin", "small_stack")
BOBBIN_COMPACT = Candidate("bobbin, compact", "bobbin", "compact")
BOBBIN_FIXED = Candidate("bobbin, fixed", "bobbin", "fixed")
BOBBIN_STEALING = Candidate("bobbin, stealing", "bobbin", "stealing")
GO = Candidate("Go", "go")
GO_COLLECTED = Candidate("Go, after six collections", "go", "collected")
JDK = Candidate("JDK", "jdk")
JDK_FIXED = Candidate("JDK, fixed", "jdk", "fixed")
JDK_STEALING = Candidate("JDK, stealing", "jdk", "stealing")
TOKIO = Candidate("Tokio", "tokio")
PTHREADS = Candidate("pthreads", "pthreads")
FIBER = Candidate("Fiber", "fiber", "stealing")
FIBER_1 = Candidate("Fiber, 1 thread", "fiber")
TBB = Candidate("TBB", "tbb")
ASIO = Candidate("Asio", "asio")
GLIBC = Candidate("glibc", "glibc", "thread")
BOBBIN_HEADERS = Candidate("bobbin", "headers")
STANDARD_HEADERS = Candidate("std::future", "std")
HOOKED = (Candidate("bobbin, virtual thread", "hooked", "virtual"), Candidate("bobbin, pool worker", "hooked", "pool"),
          Candidate("bobbin, plain thread", "hooked", "thread"))
HOOKED_CLIENTS = Candidate("bobbin", "hooked", "virtual")
PTHREAD_CLIENTS = Candidate("pthreads", "glibc", "thread")
CLIENTS = (Candidate("bobbin, new connections", "hooked", "new"),
           Candidate("bobbin, kept connections", "hooked", "kept"))
STALL_CLIENTS = (Candidate("bobbin", "hooked", "stalls"), Candidate("without the hooks", "glibc", "stalls"))
SIZES = tuple(Candidate(f"bobbin, {size:,}", "bobbin", size=size) for size in (10**4, 10**5, 10**6))
WORKERS = tuple(Candidate(f"bobbin, {count} workers", "bobbin", carriers=count) for count in (2, 8, 64))


@dataclass(frozen=True)
class Goal:
    """At most `bound` times the best of `peers` or, with no peers, at most `bound`."""

    bound: float
    peers: Sequence[Candidate] = ()
    candidate: Candidate = BOBBIN
    unit: str | None = None  # by default the row's first


@dataclass(frozen=True)
class Row:
    workload: str
    method: Method
    candidates: Sequence[Candidate]
    goals: Sequence[Goal] = ()
    threads: int | None = None  # set in the rows of a series that differ only in this
    server: str | None = None  # what scripts/with-server starts for each candidate

    @property
    def key(self) -> str:
        """Its name in saved results."""
        return f"{self.workload} {type(self.method).__name__}"


@dataclass(frozen=True)
class Group:
    """The rows of one section of the report."""

    name: str
    title: str
    rows: Sequence[Row]
    has_column_per_candidate: bool = False


def timers_beside(workload: str, bound: float, *more_peers: Candidate) -> Row:
    return Row(workload, TimerLateness(200 * 300), [BOBBIN, GO, *more_peers], [Goal(bound, [GO], unit="timer p99 µs")])


def other_allocator(variant: str, method: Method) -> Row:
    jemalloc = Candidate("bobbin, jemalloc", "jemalloc", variant)
    glibc = Candidate("bobbin, glibc's malloc", "hooked", variant)
    return Row("other_allocator", method, [jemalloc, glibc], [Goal(1.5, [glibc], jemalloc)])


def ready_call(workload: str, unit: str, calls: int) -> Row:
    return Row(workload, Timed(unit, calls, calls), [*HOOKED, GLIBC], [Goal(1.15, [GLIBC], each) for each in HOOKED])


def client_batch(workload: str, server: str, calls: int) -> Row:
    return Row(workload, Timed(f"ms for {calls:,} calls", 1e6, calls), CLIENTS,
               [Goal(1000, candidate=each) for each in CLIENTS], server=server)


def client_stalls(workload: str, server: str) -> Row:
    return Row(workload, Counted("stalls in 4 calls"), STALL_CLIENTS, [Goal(0, candidate=STALL_CLIENTS[0])],
               server=server)


def computed(steps: int) -> int:
    """The checksum of a chain of that many multiplications."""
    return pow(6_364_136_223_846_793_005, steps, 2**64) >> 32


BUSY_SUM = 4 * computed(500 * 200_000)
SKYNET_SUM = sum(range(10**6))
ROUNDTRIP_SUM = sum(range(10**5))
CHAIN_SUM = sum(i % 64 + 10 for i in range(10**6))
FIBONACCI_35 = 9_227_465

THREAD_PEERS = (GO, JDK)
# Boost.Fiber sets no goal: a fiber has neither thread-local variables of its own nor a pthread's stack.
THREADS = (BOBBIN, BOBBIN_1, *THREAD_PEERS, FIBER, FIBER_1)
PARKED = (BOBBIN, BOBBIN_SMALL_STACK, GO, JDK, FIBER)
PARKED_GOALS = (Goal(13_500), Goal(9900, candidate=BOBBIN_SMALL_STACK))
COMPACT_GOAL = Goal(2300, candidate=BOBBIN_COMPACT)
SERVERS = (BOBBIN, GO, JDK, TOKIO, PTHREADS)
POOL_PEERS = (JDK_FIXED, JDK_STEALING, TBB, ASIO)
BOBBIN_POOLS = (BOBBIN_FIXED, BOBBIN_STEALING)
POOLS = (*BOBBIN_POOLS, *POOL_PEERS)

HTTP_ROWS = (
    Row("http_0ms", HttpLoad(256, seconds=3), SERVERS, [Goal(0.6, [GO])]),
    Row("http_50ms", HttpLoad(10_000, seconds=5), SERVERS, [Goal(0.7, [GO]), Goal(1, [GO], unit="p99 ms")]),
    Row("http_server", HttpLoad(256, seconds=3), [BOBBIN, GO], [Goal(0.5, [GO])]),
)
THREAD_ROWS = (
    Row("spawn_join", Timed("ns/thread", 1e6, 10**6), [*THREADS, TOKIO], [Goal(1, THREAD_PEERS)]),
    Row("spawn_join", FirstRun("ns/thread, first run", 1e6, 10**6), [BOBBIN, *THREAD_PEERS, TOKIO]),
    Row("yield", Timed("ns/yield", 1e7, 10**7), THREADS, [Goal(0.25, THREAD_PEERS)]),
    Row("ping_pong", Timed("ns/round trip", 1e6, 10**6), THREADS, [Goal(0.6, [GO])]),
    Row("mutex", Timed("ns/lock", 1e6, 10**6), THREADS, [Goal(0.75, [JDK])]),
    Row("skynet", Timed("ms", 1e6, SKYNET_SUM), THREADS, [Goal(0.25, [GO])]),
    Row("skynet", PeakMemory(SKYNET_SUM), [BOBBIN, *THREAD_PEERS, FIBER], [Goal(0.1, [GO])]),
    Row("busy_yielding", Timed("ms", 1e6, BUSY_SUM), [BOBBIN, GO]),
    Row("busy_sleeping", Timed("ms", 1e6, BUSY_SUM), [BOBBIN, GO]),
    Row("sleepers_10k", Timed("ms", 1e6, 10**4), THREADS, threads=10**4),
    Row("sleepers_100k", Timed("ms", 1e6, 10**5), THREADS, [Goal(1.1, THREAD_PEERS)], threads=10**5),
    Row("sleepers_100k", FirstRun("ms, first run", 1e6, 10**5), [BOBBIN, *THREAD_PEERS]),
    # Each candidate keeps gigabytes between its samples, so there is no room for more of them.
    Row("sleepers_1m", Timed("ms", 1e6, 10**6), [BOBBIN, *THREAD_PEERS], [Goal(1, [JDK])], threads=10**6),
    Row("sleepers_1m", FirstRun("ms, first run", 1e6, 10**6), [BOBBIN, *THREAD_PEERS]),
    Row("parked_10k", ParkedMemoryWithKernel(10**4), [*PARKED, PTHREADS], threads=10**4),
    Row("parked_10k", SettledMemory(10**4), [BOBBIN_COMPACT], threads=10**4),
    Row("parked_100k", ParkedMemory(10**5), PARKED, PARKED_GOALS, threads=10**5),
    Row("parked_100k", SettledMemory(10**5), [BOBBIN_COMPACT], [COMPACT_GOAL], threads=10**5),
    Row("parked_1m", ParkedMemory(10**6), PARKED, PARKED_GOALS, threads=10**6),
    Row("parked_1m", SettledMemory(10**6), [BOBBIN_COMPACT], [COMPACT_GOAL], threads=10**6),
    Row("parked_deep", SettledMemory(10**4), [BOBBIN, GO, GO_COLLECTED]),
)
LATENCY_ROWS = (
    Row("latency", Lateness(4 * computed(400 * 500_000), sleeps=10**5, seconds=2), [BOBBIN, GO],
        [Goal(1, [GO], unit="timer p99 µs"), Goal(1, [GO], unit="socket p99 µs")]),
    timers_beside("beside_busy", 0.5, TOKIO),
    timers_beside("beside_overload", 0.25),
    timers_beside("beside_blocked", 1),
)
EXECUTOR_ROWS = (
    Row("pool_throughput", Timed("ns/task", 1e6, 10**6), POOLS, [Goal(0.3, POOL_PEERS, pool) for pool in BOBBIN_POOLS]),
    Row("pool_roundtrip", Timed("µs", 1e8, ROUNDTRIP_SUM), POOLS,
        [Goal(0.15, POOL_PEERS, pool) for pool in BOBBIN_POOLS]),
    Row("pool_roundtrip", IdleCpu(ROUNDTRIP_SUM), BOBBIN_POOLS, [Goal(1, candidate=pool) for pool in BOBBIN_POOLS]),
    Row("fork_join", Timed("ms", 1e6, FIBONACCI_35), [BOBBIN, JDK, TBB], [Goal(0.5, [JDK])]),
    Row("future_chain", Timed("ns/stage", 1e7, CHAIN_SUM), [BOBBIN, JDK], [Goal(0.7, [JDK])]),
    Row("build_time", BuildTime(), [BOBBIN_HEADERS, STANDARD_HEADERS], [Goal(1.5, [STANDARD_HEADERS], BOBBIN_HEADERS)]),
)
GROWTH_ROWS = tuple(Row(f"pending_{thing}s", Pending(thing), SIZES) for thing in ("thread", "timer", "task", "stage"))
INSTRUCTION_ROWS = (
    Row("count_spawn_join", Instructions("thread", 2000), WORKERS),
    Row("count_yield", Instructions("yield", 20_000), WORKERS),
    Row("count_ping_pong", Instructions("round trip", 2000), WORKERS),
    Row("count_mutex", Instructions("lock", 100_000), WORKERS),
    Row("count_mutex_contended", Instructions("lock", 2000), WORKERS),
    Row("count_sleep", Instructions("sleep", 3000), WORKERS),
    Row("count_fixed_pool", Instructions("task", 2000), WORKERS),
    Row("count_stealing_pool", Instructions("task", 2000), WORKERS),
    Row("count_fork_join", Instructions("fork", 50_000), WORKERS),
    Row("count_per_task", Instructions("task", 1000), WORKERS),
    # Long enough that work which runs on a timer, such as the stack sweeper, adds little to each operation.
    Row("count_lone_sleep", Instructions("sleep", 200), WORKERS),
    Row("count_lone_fixed_pool", Instructions("task", 200), WORKERS),
    Row("count_lone_stealing_pool", Instructions("task", 200), WORKERS),
    Row("count_lone_per_task", Instructions("task", 200), WORKERS),
)
HOOK_ROWS = (
    ready_call("hooked_mutex", "ns/lock", 10**7),
    ready_call("hooked_read_socket", "ns/read", 200_000),
    ready_call("hooked_read_pipe", "ns/read", 200_000),
    Row("hooked_file_write", Timed("µs/append", 50_000 * 1e3, 50_000), [*HOOKED, GLIBC],
        [Goal(1.2, [GLIBC], each) for each in HOOKED]),
    Row("hooked_round_trip", CpuTime(300_000), [HOOKED_CLIENTS, PTHREAD_CLIENTS],
        [Goal(0.7, [PTHREAD_CLIENTS], HOOKED_CLIENTS)], server="redis"),
    other_allocator("spawn_join", Timed("ns/thread", 1e5, 10**5)),
    other_allocator("parked_100k", ParkedMemory(10**5)),
    client_batch("hiredis", "redis", 1000),
    client_stalls("hiredis", "redis"),
    client_batch("libcurl", "none", 1000),
    client_stalls("libcurl", "none"),
    client_batch("libcurl_tls", "none", 1000),
    client_batch("libpq", "postgres", 90),
    client_stalls("libpq", "postgres"),
    client_batch("libpq_tls", "postgres", 90),
)

GROUPS = (
    Group("http", "HTTP", HTTP_ROWS),
    Group("threads", "Virtual threads", THREAD_ROWS),
    Group("latency", "Tail latency", LATENCY_ROWS, has_column_per_candidate=True),
    Group("executors", "Executors and futures", EXECUTOR_ROWS),
    Group("growth", "Growth", GROWTH_ROWS, has_column_per_candidate=True),
    Group("instructions", "Instructions per operation", INSTRUCTION_ROWS, has_column_per_candidate=True),
    Group("hooks", "The hooks", HOOK_ROWS, has_column_per_candidate=True),
)
ROWS = tuple(row for group in GROUPS for row in group.rows)
