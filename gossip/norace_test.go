//go:build !race

package gossip

const (
	raceDetector = false
	defaultSeeds = 100 // CI runs more
)
