// Package faults tests real grapevine processes under real faults: cuts, resets,
// slow links, freezes and crashes. It holds only tests, which need Linux, root,
// iproute2 and nftables.
//
// By default faults last seconds and only correctness is asserted. With -full
// they last as long as docs/guarantees.md says, and the time targets are
// asserted too. Each measurement is logged on a line with the word FIGURE:
//
//	go test ./tests/faults -count=1 -v -full
//
// Every test has network namespaces of its own, named grapevine-PID-LAB-HOST,
// with no route out. No link or firewall rule of the machine changes.
package faults
