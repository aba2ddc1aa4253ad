package mongodb

import (
	"context"
	"math"
	"os"
	"path"
	"strconv"
)

// When a set is cut down to one member, the others' volumes keep its old configuration. Out of that one's reach, a majority of them
// would elect a second primary, which lacks its writes. So a primary that is alone records the version of its configuration in
// the terms' ConfigMap, which every pod mounts. A member with an older one is a stray, and stands in no election.
const (
	termsFolder = "/etc/holdfast/terms"
	aloneKey    = "alone-at-version"
)

func (h hello) alone() bool { return len(h.Voters) == 1 }

// stray is false for a set of one, so that a failover can promote a stray.
func (h hello) stray(aloneAt int64) bool { return len(h.Voters) > 1 && h.Version < aloneAt }

// holdBack freezes a stray, and thaws it once it has the new configuration. It has the election's timeout to do so in.
func (i *instance) holdBack(ctx context.Context, now hello) {
	text, _ := os.ReadFile(path.Join(termsFolder, aloneKey)) // No primary may ever have been alone.
	aloneAt, _ := strconv.ParseInt(string(text), 10, 64)
	stray, seconds := now.stray(aloneAt), 0
	if stray {
		seconds = math.MaxInt32
	}
	if stray != i.frozen && i.server.run(ctx, "replSetFreeze", seconds) == nil { // Otherwise the next call tries again.
		i.frozen = stray
	}
}
