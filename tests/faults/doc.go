// Package faults tests real grapevine processes under real faults: cuts, resets,
// slow links, freezes and crashes. It holds only tests and a benchmark,
// which need Linux, root, iproute2 and nftables.
//
// The tests assert correctness only, and log each count on a line with the word
// FIGURE. BenchmarkRecovery runs those that have time targets, one at a time, and
// reports each time beside its target. Faults last seconds, or with -full as long
// as docs/guarantees.md says:
//
//	go test ./tests/faults -count=1 -v -full
//	go test ./tests/faults -run '^$' -bench . -benchtime 1x -full -timeout 20m
//
// Every test has network namespaces of its own, named grapevine-PID-LAB-HOST,
// with no route out. No link or firewall rule of the machine changes.
package faults
