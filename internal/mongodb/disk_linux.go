package mongodb

import (
	"strconv"
	"syscall"
)

// oplogMegabytes is a tenth of the volume, and counts when the oplog is made. MongoDB's own least would fill a small one.
func oplogMegabytes() string {
	var volume syscall.Statfs_t
	_ = syscall.Statfs(dataFolder, &volume) // Then it is the least.
	return strconv.FormatUint(min(max(volume.Blocks*uint64(volume.Bsize)/10>>20, 100), 50<<10), 10)
}
