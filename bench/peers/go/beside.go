package main

import (
	"fmt"
	"syscall"
	"time"
)

const (
	timers     = 200
	ticks      = 300
	tickPeriod = 10 * time.Millisecond
	hold       = 100 * time.Millisecond
)

func compute() {
	end := time.Now().Add(hold)
	for time.Now().Before(end) {
	}
}

// block keeps the goroutine's thread in a system call, which time.Sleep would not.
func block() {
	rest := syscall.NsecToTimespec(hold.Nanoseconds())
	for syscall.Nanosleep(&rest, &rest) == syscall.EINTR {
	}
}

func tickBeside(hogs int, holdThread func()) answer {
	start := time.Now().Add(100 * time.Millisecond)
	lateness := make([]int64, timers*ticks)
	var onTimeOrLate [timers]int
	tick := func(index int) {
		due := start.Add(tickPeriod * time.Duration(index) / timers)
		for turn := range ticks {
			time.Sleep(time.Until(due))
			late := time.Since(due).Nanoseconds()
			lateness[index*ticks+turn] = late
			if late >= 0 {
				onTimeOrLate[index]++
			}
			due = due.Add(tickPeriod)
		}
	}
	hog := func() {
		for time.Since(start) < ticks*tickPeriod {
			time.Sleep(10 * time.Millisecond)
			holdThread()
		}
	}
	startAndJoin(timers+hogs, func(index int) {
		if index < timers {
			tick(index)
		} else {
			hog()
		}
	})
	return answer{sum(onTimeOrLate[:]), lateness}
}

// beside measures how late timers are beside goroutines that each keep a thread for 100 ms at a time.
func beside(hogs int, holdThread func()) func() {
	return func() {
		fmt.Println("ready")
		answerRuns(func() answer { return tickBeside(hogs, holdThread) })
	}
}
