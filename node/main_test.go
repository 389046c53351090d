package node_test

import (
	"testing"

	"go.uber.org/goleak"
)

// TestMain fails the package if any goroutine outlives the node that started it.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }
