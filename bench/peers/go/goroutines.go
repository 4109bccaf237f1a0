package main

import (
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"
)

func startAndJoin(count int, body func(index int)) {
	var running sync.WaitGroup
	running.Add(count)
	for index := range count {
		go func() {
			body(index)
			running.Done()
		}()
	}
	running.Wait()
}

func sum[T int | int32](values []T) int {
	total := 0
	for _, value := range values {
		total += int(value)
	}
	return total
}

func spawnJoin() int {
	total := 0
	for range thousand {
		var marks [thousand]int32
		startAndJoin(thousand, func(index int) { marks[index] = 1 })
		total += sum(marks[:])
	}
	return total
}

func yield() int {
	var total atomic.Int64
	startAndJoin(thousand, func(int) {
		var yields int64
		for ; yields < 10*thousand; yields++ {
			runtime.Gosched()
		}
		total.Add(yields)
	})
	return int(total.Load())
}

func pingPong() int {
	there := make(chan int, 1)
	back := make(chan int, 1)
	go func() {
		for ball := range there {
			back <- ball + 1
		}
	}()
	defer close(there)
	ball := 0
	for range million {
		there <- ball
		ball = <-back
	}
	return ball
}

func mutex() int {
	var lock sync.Mutex
	count := 0
	startAndJoin(thousand, func(int) {
		for range thousand {
			lock.Lock()
			count++
			lock.Unlock()
		}
	})
	return count
}

func sumLeaves(first, leaves int) int {
	if leaves == 1 {
		return first
	}
	share := leaves / 10
	var sums [10]int
	startAndJoin(len(sums), func(index int) { sums[index] = sumLeaves(first+index*share, share) })
	return sum(sums[:])
}

func sleepers(count int) int {
	var woken atomic.Int64
	startAndJoin(count, func(int) {
		time.Sleep(500 * time.Millisecond)
		woken.Add(1)
	})
	return int(woken.Load())
}

// goDeep uses a KiB of the stack for each frame, and returns 1.
//
//go:noinline
func goDeep(frames int) byte {
	var frame [1024]byte
	frame[frames] = 1
	if frames > 1 {
		frame[frames] = goDeep(frames - 1)
	}
	return frame[frames]
}

func parkedDeep() int {
	const count = 10 * thousand
	var started atomic.Int64
	for range count {
		go func() {
			started.Add(int64(goDeep(32)))
			time.Sleep(time.Hour)
		}()
	}
	return awaitCount(&started, count)
}

// parkedDeepAndCollected shows where Go ends up. A collection halves a stack, and an idle program has one every two
// minutes.
func parkedDeepAndCollected() int {
	started := parkedDeep()
	for range 6 {
		debug.FreeOSMemory()
	}
	return started
}

func parked(count int) int {
	var started atomic.Int64
	for range count {
		go func() {
			started.Add(1)
			time.Sleep(time.Hour)
		}()
	}
	return awaitCount(&started, count)
}

func awaitCount(started *atomic.Int64, count int) int {
	for started.Load() < int64(count) {
		time.Sleep(10 * time.Millisecond)
	}
	return int(started.Load())
}
