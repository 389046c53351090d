// Package freeport finds loopback ports for servers that tests and benchmarks start.
package freeport

import "net"

// Reserve returns a free TCP port of 127.0.0.1, which the system gives to no
// other socket that asks for any port during the next minute or so.
//
// A port that was merely free a moment ago may be handed out again before its
// server has started. So Reserve leaves a closed connection on the port, in
// TIME_WAIT. A server that names the port can still listen on it, provided
// that it sets SO_REUSEADDR, as Go, Redis and HAProxy do.
func Reserve() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return 0, err
	}
	defer client.Close()
	server, err := listener.Accept()
	if err != nil {
		return 0, err
	}
	// The side that closes first is the one that enters TIME_WAIT.
	return listener.Addr().(*net.TCPAddr).Port, server.Close()
}
