//go:build !race

package history

const defaultSeeds = 60
