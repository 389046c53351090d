package sharedkeys

import (
	"path/filepath"

	"go.uber.org/zap"

	"github.com/grapevine-pubsub/grapevine/node/internal/consensus"
)

// Folder returns where a voter with this --dir keeps its log and snapshots.
func Folder(dir string) string { return filepath.Join(dir, "shared-keys") }

// WarnIfIgnored is for a node that starts without shared keys, whose operator could take them for lost.
func WarnIfIgnored(dir string, logger *zap.Logger) {
	if dir != "" && consensus.HasLog(Folder(dir)) {
		logger.Warn("this node has voted on shared keys, and without --shared-keys it neither serves nor changes them", zap.String("folder", Folder(dir)))
	}
}
