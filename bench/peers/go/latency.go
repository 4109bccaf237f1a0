package main

import (
	"encoding/binary"
	"io"
	"net"
	"time"
)

const (
	sleeperCount = thousand
	sleeps       = 100
	sleepPeriod  = 20 * time.Millisecond
	bursters     = 4
	bursts       = 400
	stepsInBurst = 500 * thousand
)

// A ping is the time at which it was sent, and its answer is how long ago that was.
func answerPings(client *net.TCPConn) {
	defer client.Close()
	bytes := make([]byte, 8)
	for {
		if _, err := io.ReadFull(client, bytes); err != nil {
			return
		}
		binary.NativeEndian.PutUint64(bytes, uint64(time.Now().UnixNano())-binary.NativeEndian.Uint64(bytes))
		if _, err := client.Write(bytes); err != nil {
			return
		}
	}
}

func sleepAndCompute() answer {
	start := time.Now().Add(sleepPeriod)
	lateness := make([]int64, sleeperCount*sleeps)
	var checksums [bursters]int
	sleep := func(index int) {
		due := start.Add(sleepPeriod * time.Duration(index) / sleeperCount)
		for turn := range sleeps {
			time.Sleep(time.Until(due))
			lateness[index*sleeps+turn] = time.Since(due).Nanoseconds()
			due = due.Add(sleepPeriod)
		}
	}
	compute := func(index int) {
		period := 5*time.Millisecond - time.Duration(index)*70*time.Microsecond
		product := uint64(1)
		for turn := range bursts {
			time.Sleep(time.Until(start.Add(time.Duration(turn) * period)))
			product = advance(product, stepsInBurst)
		}
		checksums[index] = int(product >> 32)
	}
	startAndJoin(bursters+sleeperCount, func(index int) {
		if index < bursters {
			compute(index)
		} else {
			sleep(index - bursters)
		}
	})
	return answer{sum(checksums[:]), lateness}
}

func serveMixedLoad() {
	listener := listen()
	go acceptAll(listener, answerPings)
	answerRuns(sleepAndCompute)
}
