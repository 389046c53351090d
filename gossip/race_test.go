//go:build race

package gossip

const (
	raceDetector = true
	defaultSeeds = 100 // on one core; see serializeBubbles
)
