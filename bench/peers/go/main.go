// Go's side of the benchmarks. The driver sets GOMAXPROCS; bench/driver/process.py describes its protocol.
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"
)

const (
	thousand = 1_000
	million  = 1_000_000

	exitUsage       = 64
	exitUnavailable = 69
)

var workloads = map[string]func(){
	"spawn_join":    timed(spawnJoin),
	"yield":         timed(yield),
	"ping_pong":     timed(pingPong),
	"mutex":         timed(mutex),
	"skynet":        timed(func() int { return sumLeaves(0, million) }),
	"sleepers_10k":  timed(func() int { return sleepers(10 * thousand) }),
	"sleepers_100k": timed(func() int { return sleepers(100 * thousand) }),
	"sleepers_1m":   timed(func() int { return sleepers(million) }),
	"parked_10k":    timed(func() int { return parked(10 * thousand) }),
	"parked_100k":   timed(func() int { return parked(100 * thousand) }),
	"parked_1m":     timed(func() int { return parked(million) }),
	"http_0ms":      func() { serve(0) },
	"http_50ms":     func() { serve(50 * time.Millisecond) },
	"http_server":   serveWholeProtocol,

	"busy_yielding":         timed(func() int { return busy(runtime.Gosched) }),
	"busy_sleeping":         timed(func() int { return busy(nap) }),
	"latency":               serveMixedLoad,
	"beside_busy":           beside(1, compute),
	"beside_overload":       beside(4, compute),
	"beside_blocked":        beside(4, block),
	"parked_deep":           timed(parkedDeep),
	"parked_deep collected": timed(parkedDeepAndCollected),
}

type answer struct {
	checksum int
	figures  []int64
}

// answerRuns answers each line of input with one run, on a new goroutine.
func answerRuns(run func() answer) {
	answers := make(chan answer)
	output := bufio.NewWriter(os.Stdout)
	for requests := bufio.NewScanner(os.Stdin); requests.Scan(); {
		start := time.Now()
		go func() { answers <- run() }()
		result := <-answers
		fmt.Fprint(output, time.Since(start).Nanoseconds(), result.checksum)
		for _, figure := range result.figures {
			fmt.Fprint(output, " ", figure)
		}
		fmt.Fprintln(output)
		output.Flush()
	}
}

func timed(run func() int) func() {
	return func() {
		startAndJoin(2, func(int) { time.Sleep(100 * time.Millisecond) })
		fmt.Println("ready")
		answerRuns(func() answer { return answer{checksum: run()} })
	}
}

func main() {
	if len(os.Args) != 2 && len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: go_bench WORKLOAD [VARIANT]")
		os.Exit(exitUsage)
	}
	name := strings.Join(os.Args[1:], " ")
	workload, found := workloads[name]
	if !found {
		fmt.Fprintln(os.Stderr, "go_bench: no workload", name)
		os.Exit(exitUnavailable)
	}
	workload()
}
