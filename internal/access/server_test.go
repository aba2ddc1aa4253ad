package access

import (
	"context"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/internal/engine"
)

type lostServer struct{ engine.Admin }

func (lostServer) Digests(context.Context, string) (map[string]string, error) {
	return nil, io.ErrUnexpectedEOF
}

func TestAnOutageDoesNotEraseThatAUserIsOnItsServer(t *testing.T) {
	user := newUser(t, "")
	user.State().Digest = "known"
	p := &pass{Sight: Sight{Resource: user}, admin: lostServer{}}
	require.Error(t, p.digest(t.Context()))
	require.Equal(t, "known", user.State().Digest)
}
