package postgres

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzParseSegment(f *testing.F) {
	for _, seed := range []string{"0000000A0000000100000003", "0000000100000000000000FF-5f3c.zst", "000000010000000000000003.partial", "00000002.history", "000000010000000000000100"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if number, whole := parseSegment(name); whole {
			require.Equal(t, name[8:24], number.String())
		}
	})
}

func FuzzParseHistory(f *testing.F) {
	f.Add("1\t0/3000158\tno recovery target specified\n\n2\t1/5000000\tbefore 2026-12-30 09:15:00+00\n", int64(5))
	f.Add("# a comment\n3\t0/0\n7\tFFFFFFFF/FFFFFFFF", int64(25))
	f.Fuzz(func(t *testing.T, file string, target int64) {
		forks := parseHistory([]byte(file))
		var written strings.Builder
		for _, parent := range slices.Sorted(maps.Keys(forks)) {
			fmt.Fprintf(&written, "%d\t%X/%X\tno recovery target specified\n", parent, uint32(forks[parent]>>32), uint32(forks[parent]))
		}
		require.Equal(t, forks, parseHistory([]byte(written.String())))

		// A history may name any parent, even itself. The walk must end, at a timeline that exists.
		held := archive{1: {last: 9}, 2: {forks: forks, began: second(10), last: 20}, 3: {forks: forks, began: second(20), last: 30}}
		number := held.at(second(target))
		require.Contains(t, held, number)
		require.LessOrEqual(t, held.end(number), segment(30), "a replay waits for a file that the archive lacks")
	})
}
