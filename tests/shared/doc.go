// Package shared tests the promises of shared keys on real processes. The tests that
// cut the network need root. For the long run, and for the pauses that clients see:
//
//	go test ./tests/shared -run LeaderCrashes -crashes 100
//	go test ./tests/shared -run '^$' -bench Pause -benchtime 20x
package shared
