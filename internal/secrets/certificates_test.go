package secrets_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/certs"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/secrets"
	"github.com/holdfast-db/holdfast/k8s"
)

const (
	day   = 24 * time.Hour
	grace = 7 * day
	// rotate is the moves of a rotation, and adopt those of a change to the user's own certificate.
	rotate = " next spread promote swap "
	adopt  = " their-ca their-leaf on spread swap "
)

var theirSecret = metav1.ObjectMeta{Namespace: "shop", Name: "theirs"}

// story is a cluster on a fake clock, and the user's authorities and certificates, newest first.
type story struct {
	provisioned
	blueprint       engine.Blueprint
	issuers, leaves []certs.Pair
}

func tell(t *testing.T, name string, run func(*testing.T, *story)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			run(t, &story{provisioned: provision(t), blueprint: engine.Blueprint{Cluster: db, Spec: &v1alpha1.ClusterSpec{}}})
		})
	})
}

func (s *story) pair(secret string) certs.Pair {
	d := s.read(secret)
	return certs.Pair{Cert: d[corev1.TLSCertKey], Key: d[corev1.TLSPrivateKeyKey]}
}

func (s *story) served() certs.Pair { return s.pair(db.ServerSecret()) }
func (s *story) published() []byte  { return s.read(db.AppSecret())[engine.KeyAuthority] }

func (s *story) versions() map[string]string {
	var list corev1.SecretList
	require.NoError(s.t, s.Kube.List(s.t.Context(), &list))
	all := map[string]string{}
	for _, secret := range list.Items {
		all[secret.Name] = secret.ResourceVersion
	}
	return all
}

func (s *story) drift() string {
	before := s.versions()
	found, err := s.Drift(s.t.Context(), s.blueprint, logins)
	require.NoError(s.t, err)
	require.Equal(s.t, before, s.versions(), "Drift writes")
	return found
}

func (s *story) put(renewal secrets.Renewal) {
	require.NoError(s.t, s.Put(s.t.Context(), s.blueprint, logins, renewal))
	if renewal.Swap {
		require.Empty(s.t, s.drift())
	}
	once := s.versions()
	require.NoError(s.t, s.Put(s.t.Context(), s.blueprint, logins, renewal))
	require.Equal(s.t, once, s.versions(), "a second Put writes")
}

// foreignAuthority is not named as Holdfast's own are.
func foreignAuthority(t *testing.T) certs.Pair {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	parsed, err := cert.NewSelfSignedCACert(cert.Config{CommonName: rand.Text()}, key)
	require.NoError(t, err)
	text, textErr := cert.EncodeCertificates(parsed)
	keyText, keyErr := keyutil.MarshalPrivateKeyToPEM(key)
	require.NoError(t, errors.Join(textErr, keyErr))
	return certs.Pair{Cert: text, Key: keyText}
}

func (s *story) offer(leaf certs.Pair) {
	s.replace(theirSecret, map[string][]byte{corev1.TLSCertKey: leaf.Cert, corev1.TLSPrivateKeyKey: leaf.Key, engine.KeyAuthority: s.issuers[0].Cert})
}

func (s *story) move(move string) {
	t, ctx := s.t, s.t.Context()
	switch move {
	case "spread":
		s.put(secrets.Renewal{})
	case "swap":
		s.put(secrets.Renewal{Swap: true})
	case "token-1", "token-2":
		s.put(secrets.Renewal{Swap: true, Token: move})
	case "next":
		require.NoError(t, s.MakeNext(ctx))
	case "promote":
		require.NoError(t, s.Promote(ctx, grace))
	case "drop":
		require.NoError(t, s.DropOld(ctx))
	case "lose-key":
		s.replace(db.Meta(db.CASecret()), nil)
	case "on":
		s.blueprint.Spec.TLS.SecretName = theirSecret.Name
	case "off":
		s.blueprint.Spec.TLS.SecretName = ""
	case "export":
		s.blueprint.Spec.ExportServices = true
	case "their-ca":
		s.issuers = append([]certs.Pair{foreignAuthority(t)}, s.issuers...)
	case "their-leaf":
		leaf, err := s.issuers[0].Issue("", []string{s.blueprint.PrimaryHost()})
		require.NoError(t, err)
		s.leaves = append([]certs.Pair{leaf}, s.leaves...)
		s.offer(leaf)
	case "their-first-leaf":
		s.offer(s.leaves[len(s.leaves)-1])
	case "their-secret-gone":
		s.replace(theirSecret, nil)
	default:
		var days time.Duration
		_, err := fmt.Sscanf(move, "%dd", &days)
		require.NoError(t, err, move)
		time.Sleep(days * day)
	}
}

// play makes the moves. Files reach pods and clients at different times, so what is served after each has to
// satisfy those who have not yet heard of it, and the other way round.
func (s *story) play(moves string) {
	for move := range strings.FieldsSeq(moves) {
		s.t.Log(move)
		served, own := []certs.Pair{s.served()}, []certs.Pair{s.pair(db.TLSSecret())}
		published, pods := [][]byte{s.published()}, []map[string][]byte{s.read(db.TLSSecret())}
		s.move(move)
		served, own = append(served, s.served()), append(own, s.pair(db.TLSSecret()))
		published, pods = append(published, s.published()), append(pods, s.read(db.TLSSecret()))
		for i := range 2 {
			for j := range 2 {
				require.NoError(s.t, served[i].Check(published[j], s.blueprint.PrimaryHost()), "a client")
				require.NoError(s.t, served[i].Check(pods[j][engine.KeyServerAuthority]), "a pod, as a client")
				require.NoError(s.t, own[i].Check(pods[j][engine.KeyAuthority]), "a pod, as a server")
			}
		}
		for _, issuer := range s.issuers {
			require.NotContains(s.t, string(pods[1][engine.KeyAuthority]), string(issuer.Cert), "the user's authority admits clients")
		}
	}
}

func TestPutSettlesAtOnceAndLocksNobodyOut(t *testing.T) {
	for name, c := range map[string]struct {
		before, moves string
		// replaced is about what the moves do to the served certificate, and theirs about whose that is afterwards.
		replaced, theirs bool
		trusted          int
	}{
		"fresh":                          {moves: "spread swap", trusted: 1},
		"a next authority":               {moves: "next spread next swap", trusted: 2},
		"nothing to promote":             {moves: "promote swap", trusted: 1},
		"promoted":                       {moves: rotate, replaced: true, trusted: 2},
		"promoted before trust spreads":  {moves: "next promote swap", replaced: true, trusted: 2},
		"promoted twice":                 {before: rotate, moves: rotate, replaced: true, trusted: 3},
		"within the grace period":        {before: rotate, moves: "6d swap", trusted: 2},
		"after the grace period":         {before: rotate, moves: "7d swap", replaced: true, trusted: 1},
		"revoked":                        {before: rotate, moves: "drop swap", replaced: true, trusted: 1},
		"a token":                        {moves: "token-1", replaced: true, trusted: 1},
		"the same token":                 {before: "token-1", moves: "swap token-1", trusted: 1},
		"another token":                  {before: "token-1", moves: "token-2", replaced: true, trusted: 1},
		"short of two thirds":            {moves: "243d swap", trusted: 1},
		"past two thirds":                {moves: "244d swap", replaced: true, trusted: 1},
		"more hosts":                     {moves: "export spread swap", replaced: true, trusted: 1},
		"no key":                         {moves: "lose-key swap 244d swap", trusted: 1},
		"no key, then a rotation":        {before: "lose-key swap", moves: rotate, replaced: true, trusted: 2},
		"theirs, before the swap":        {moves: "their-ca their-leaf on spread", trusted: 2},
		"theirs":                         {moves: adopt, replaced: true, theirs: true, trusted: 2},
		"theirs, renewed":                {before: adopt, moves: "their-leaf spread swap", replaced: true, theirs: true, trusted: 2},
		"theirs, under a new authority":  {before: adopt, moves: adopt, replaced: true, theirs: true, trusted: 3},
		"theirs, after the grace period": {before: adopt + adopt, moves: "7d swap", theirs: true, trusted: 2},
		"theirs, through a rotation":     {before: adopt, moves: rotate + "token-1", theirs: true, trusted: 3},
		"theirs, missing":                {before: adopt, moves: "their-secret-gone spread swap", theirs: true, trusted: 2},
		"theirs, expired":                {before: adopt + "244d their-leaf swap 122d", moves: "their-first-leaf spread swap", theirs: true, trusted: 2},
		"off, before the swap":           {before: adopt, moves: "off spread", theirs: true, trusted: 2},
		"off":                            {before: adopt, moves: "off spread swap", replaced: true, trusted: 2},
		"off, after the grace period":    {before: adopt + "off spread swap", moves: "7d swap", trusted: 1},
	} {
		tell(t, name, func(t *testing.T, s *story) {
			s.play(c.before)
			before := s.served()
			s.play(c.moves)
			require.Equal(t, c.replaced, string(before.Key) != string(s.served().Key))
			if c.theirs {
				require.Equal(t, s.leaves[0], s.served())
			} else {
				require.True(t, s.pair(db.CASecret()).Issued(s.served(), s.blueprint.ServerHosts()))
			}
			require.Equal(t, c.trusted, strings.Count(string(s.published()), "BEGIN CERTIFICATE"))
		})
	}
}

func TestClientOfTheFirstAuthorityIsServedUntilTheGracePeriodEnds(t *testing.T) {
	tell(t, "two rotations", func(t *testing.T, s *story) {
		first := s.published()
		s.play(rotate + rotate + "6d swap")
		require.NoError(t, s.served().Check(first))
		s.play("1d swap")
		require.Error(t, s.served().Check(first))
		require.NotContains(t, s.versions(), db.OldCASecret())
	})
}

func TestUnusableSecretIsRefusedWhileThereIsNoCopy(t *testing.T) {
	for moves, want := range map[string]string{"on": "theirs", "their-ca their-leaf on 366d": "expired"} {
		tell(t, moves, func(t *testing.T, s *story) {
			for move := range strings.FieldsSeq(moves) {
				s.move(move)
			}
			s.replace(db.Meta(db.ServerSecret()), nil)
			err := s.Put(t.Context(), s.blueprint, logins, secrets.Renewal{Swap: true})
			require.ErrorContains(t, err, want)
			require.True(t, fault.IsFinal(err))
		})
	}
}

// cutShort is a store that stops after so many writes. The last takes effect, and its answer is lost.
func (s *story) cutShort(writes int) secrets.Store {
	count := func(err error) error {
		if writes--; writes == 0 {
			return errors.New("cut short")
		}
		return err
	}
	store := s.Store
	store.Kube = &k8s.Client{WithWatch: interceptor.NewClient(s.Kube.WithWatch, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.CreateOption) error {
			return count(c.Create(ctx, o, options...))
		},
		Update: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.UpdateOption) error {
			return count(c.Update(ctx, o, options...))
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, options ...client.DeleteOption) error {
			return count(c.Delete(ctx, o, options...))
		},
	})}
	return store
}

func TestPromoteCanBeCutShortAfterAnyWrite(t *testing.T) {
	for rotations := range 2 {
		for writes := 1; writes <= 3; writes++ {
			for _, moves := range []string{"promote swap", "swap promote swap"} {
				tell(t, fmt.Sprintf("%d rotations, %d writes, %s", rotations, writes, moves), func(t *testing.T, s *story) {
					first := s.published()
					s.play(strings.Repeat(rotate, rotations) + "next spread")
					next := s.pair(db.NextCASecret())
					require.ErrorContains(t, s.cutShort(writes).Promote(t.Context(), grace), "cut short")
					s.play(moves)
					require.Equal(t, next, s.pair(db.CASecret()))
					require.True(t, next.Issued(s.served(), s.blueprint.ServerHosts()))
					require.NoError(t, s.served().Check(first))
					require.Equal(t, rotations+2, strings.Count(string(s.served().Cert), "BEGIN CERTIFICATE"))
					require.NotContains(t, s.versions(), db.NextCASecret())
				})
			}
		}
	}
}

func TestDates(t *testing.T) {
	// These count from the moment of issue, which is an hour into a certificate's life.
	const year, renewal, rotation = 365 * day, (365*day+time.Hour)/3*2 - time.Hour, (3650*day+time.Hour)/3*2 - time.Hour
	for moves, want := range map[string][3]time.Duration{
		"swap":                                   {year, renewal, rotation},
		"10d token-1":                            {10*day + year, 10*day + renewal, rotation},
		"10d" + rotate:                           {10*day + year, 10*day + grace, 10*day + rotation},
		"lose-key swap":                          {year, renewal, renewal},
		"their-ca their-leaf 10d on spread swap": {year, 10*day + renewal, rotation},
	} {
		tell(t, moves, func(t *testing.T, s *story) {
			start := time.Now()
			s.play(moves)
			dates, err := s.Dates(t.Context(), s.blueprint)
			require.NoError(t, err)
			require.Equal(t, want, [3]time.Duration{dates.Expiry.Sub(start), dates.Renewal.Sub(start), dates.Rotation.Sub(start)})
			time.Sleep(time.Until(dates.Renewal) - time.Second)
			require.Empty(t, s.drift())
			time.Sleep(time.Second)
			require.Equal(t, s.pair(db.CASecret()).Key != nil, s.drift() != "", "an authority with its key has something to do")
		})
	}
}
