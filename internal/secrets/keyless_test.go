package secrets_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/secrets"
)

func TestAuthorityWithoutItsKeyDoesNotIgnoreWhatItCannotSign(t *testing.T) {
	for name, c := range map[string]struct{ before, change, token string }{
		"more hosts":          {change: "export"},
		"theirs switched off": {before: adopt, change: "off"},
		"a renewal":           {token: "token-1"},
	} {
		tell(t, name, func(t *testing.T, s *story) {
			s.play(c.before + "lose-key swap " + c.change)
			before := s.served()
			refused := fault.IsFinal(s.Put(t.Context(), s.blueprint, logins, secrets.Renewal{Swap: true, Token: c.token}))
			dates, err := s.Dates(t.Context(), s.blueprint)
			require.NoError(t, err)
			require.True(t, refused || string(before.Cert) != string(s.served().Cert) || !dates.Rotation.After(time.Now()),
				"Put neither refuses nor replaces the certificate, and the rotation is %s away", time.Until(dates.Rotation))
		})
	}
}
