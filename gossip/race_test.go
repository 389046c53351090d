//go:build race

package gossip

const (
	raceDetector = true
	defaultSeeds = 30 // on one core; see serializeBubbles
)
