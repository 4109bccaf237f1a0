package main

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	waitingThreads = 64
	busyThreads    = 4
	stretches      = 500
	stepsInStretch = 200 * thousand
)

// advance continues a chain of multiplications, which takes the same time in every language.
func advance(product uint64, steps int) uint64 {
	for range steps {
		product *= 6_364_136_223_846_793_005
	}
	return product
}

func nap() { time.Sleep(50 * time.Microsecond) }

// busy lets the first few to wake turn busy. They are woken on one processor's queue.
func busy(pause func()) int {
	var allBegun sync.WaitGroup
	allBegun.Add(waitingThreads)
	var woken, total atomic.Int64
	startAndJoin(waitingThreads, func(int) {
		allBegun.Done()
		allBegun.Wait()
		if woken.Add(1) > busyThreads {
			return
		}
		product := uint64(1)
		for range stretches {
			product = advance(product, stepsInStretch)
			pause()
		}
		total.Add(int64(product >> 32))
	})
	return int(total.Load())
}
