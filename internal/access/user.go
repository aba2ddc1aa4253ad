package access

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
)

// putUser makes a login work before its Secret has it, and limits the one before only afterwards. So a crash locks nobody out.
// A user that waits for one database still loses what it is to lose in the others, and is still rotated.
func (p *pass) putUser(ctx context.Context, user *v1alpha1.DatabaseUser) (Outcome, error) {
	granted, lack := p.grants(user)
	waits := Outcome{v1alpha1.ReasonWaiting, "Waiting: " + lack}
	if lack != "" && user.Status.Login == "" && p.obstacle() == "" {
		return waits, nil
	}
	if err := p.connect(ctx); err != nil {
		return Outcome{}, err
	}
	own, err := p.ownPassword(user)
	if err != nil {
		return Outcome{}, err
	}
	secret, source, err := p.published(ctx, user)
	if err != nil {
		return Outcome{}, err
	}
	had := loginsIn(user, source)
	logins := had.next(user, own, time.Now())
	put := func(working []engine.Credential, revoked bool) error {
		return p.admin.PutUser(ctx, p.claim(ctx, user.Spec.Adopt), engine.User{Names: namesOf(user), Logins: working, Revoked: revoked, Grants: granted, Spec: user.Spec})
	}
	first, handsOver := logins.working(), logins.previous.User != "" && logins.previous.User == had.current.User
	if handsOver {
		first[1].Until = time.Time{}
	}
	if err := put(first, logins.Revoke != had.Revoke && had.current.User != ""); err != nil {
		return Outcome{}, err
	}
	database := string(source.Data[engine.KeyDatabase])
	if len(granted) > 0 {
		database = granted[0].Name
	}
	if lack == "" {
		err = p.admin.TryLogin(ctx, logins.current, database)
	}
	if err == nil {
		err = p.publish(ctx, user, secret, logins, database)
	}
	if err == nil && handsOver {
		err = put(logins.working(), false)
	}
	if err != nil {
		return Outcome{}, err
	}
	if had.current.User != "" && had.current.User != logins.current.User {
		p.Kube.Announce(ctx, user, true, "Rotated", fmt.Sprintf("Secret %s now has login %q.", secret.Name, logins.current.User))
	}
	status := &user.Status
	status.Login, status.Grants, status.Rotation, status.DueAt = logins.current.User, granted, logins.Rotated, logins.dueAt(user)
	if status.SecretName, status.SecretVersion = secret.Name, secret.ResourceVersion; lack != "" {
		return waits, p.digest(ctx)
	}
	return Outcome{v1alpha1.ReasonReady, "The login in Secret " + secret.Name + " works."}, p.digest(ctx)
}

// ownPassword is empty unless the user has a Secret of their own for it.
func (p *pass) ownPassword(user *v1alpha1.DatabaseUser) (string, error) {
	own := user.Spec.PasswordSecret
	if own == nil || p.secret(own.Name) == nil {
		return "", nil
	}
	key := cmp.Or(own.Key, engine.KeyPassword)
	password := strings.TrimRight(string(p.secret(own.Name).Data[key]), "\r\n")
	if password == "" || len(password) > 1024 || !utf8.ValidString(password) || strings.ContainsFunc(password, unicode.IsControl) {
		return "", fault.Final("Secret %s needs the key %s, with one line of at most 1024 bytes of text", own.Name, key)
	}
	if !norm.NFKC.IsNormalString(password) { // Drivers disagree on how to prepare such a one.
		return "", fault.Final("key %s of Secret %s has a character, such as µ or ², with which only some drivers could log in", key, own.Name)
	}
	return password, nil
}
