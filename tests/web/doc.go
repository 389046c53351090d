// Package web tests a node's HTTP port, TLS and access rules from the outside.
// It holds only tests. Some need chromium, promtool, redis-cli or prlimit.
package web
