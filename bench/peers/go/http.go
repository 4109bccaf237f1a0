package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"time"
)

const blankLine = 0x0d0a0d0a // CR LF CR LF

var reply = []byte("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")

func listen() *net.TCPListener {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("ready", listener.Addr().(*net.TCPAddr).Port)
	return listener
}

func acceptAll(listener *net.TCPListener, handle func(*net.TCPConn)) {
	for {
		client, err := listener.AcceptTCP()
		if err != nil {
			log.Fatal(err)
		}
		go handle(client)
	}
}

func serve(delay time.Duration) {
	acceptAll(listen(), func(client *net.TCPConn) { answerRequests(client, delay) })
}

func serveWholeProtocol() {
	body := []byte("ok")
	log.Fatal(http.Serve(listen(), http.HandlerFunc(func(reply http.ResponseWriter, _ *http.Request) {
		reply.Write(body)
	})))
}

// answerRequests ends quietly on an error, since wrk ends a run by resetting its connections.
func answerRequests(client *net.TCPConn, delay time.Duration) {
	defer client.Close()
	buffer := make([]byte, 1024)
	var window uint32 // The last four bytes.
	for {
		size, err := client.Read(buffer)
		if err != nil {
			return
		}
		for _, next := range buffer[:size] {
			window = window<<8 | uint32(next)
			if window != blankLine {
				continue
			}
			time.Sleep(delay)
			if _, err := client.Write(reply); err != nil {
				return
			}
		}
	}
}
