package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
)

// The data directories of a conversion. The instance's own appears only once it is whole.
const (
	workFolder = volumeFolder + "/upgrade"
	oldFolder  = workFolder + "/old"
	newFolder  = workFolder + "/new"
)

// conversion is a major upgrade, as its agent carries it out. See https://www.postgresql.org/docs/current/pgupgrade.html.
type conversion struct {
	backups.Task
	*backups.Conversion
	tell func(string)
	// old and new have each version's programs.
	old, new programs
}

// Convert implements engine.Converter.
func (Engine) Convert(ctx context.Context, task backups.Task, tell func(string)) (string, error) {
	c := conversion{Task: task, Conversion: task.Conversion, tell: tell}
	c.old, c.new = programs(backups.LentFolder+binFolder(c.From)), programs(binFolder(c.To))
	switch _, err := os.Stat(string(c.new)); {
	case task.Verb == backups.Lend:
		return "", lend(ctx, c.From)
	case err != nil:
		return "", fault.Final("the image has no PostgreSQL %s in %s; set spec.image to one that has", c.To, c.new)
	case task.Verb == backups.Analyze:
		return "", c.analyze(ctx)
	}
	return c.convert(ctx)
}

// primary is a connection string. The name leads straight to the primary's pod.
func (c conversion) primary() string {
	return fmt.Sprintf("host=%s user=%s dbname=postgres application_name=holdfast-upgrade connect_timeout=10 sslmode=verify-ca sslrootcert=%s sslcert=%s sslkey=%s",
		c.Host, admin, engine.ServerAuthorityFile, engine.CertFile, engine.KeyFile)
}

func (c conversion) convert(ctx context.Context) (string, error) {
	if found, _ := os.ReadDir(dataFolder); len(found) > 0 {
		return "", fault.Final("the new volume has data already")
	}
	if err := errors.Join(borrow(), os.RemoveAll(workFolder)); err != nil {
		return "", err
	}
	outdated, err := c.prepare(ctx)
	if err != nil {
		return "", err
	}
	began := time.Now()
	if c.Verb == backups.Rehearse {
		err = c.copy(ctx, "--no-sync")
	} else {
		err = c.follow(ctx)
	}
	if err != nil {
		return "", err
	}
	copied := time.Now()
	// Without its signal file, a standby's recovery ends as a primary's. In single-user mode nothing acts on the data meanwhile.
	if err = c.old.run(ctx, nil, "postgres", "--single", "-D", oldFolder, "-c", "fsync=off", "template1"); err != nil {
		return "", fault.Final("the copy does not recover: %w", err)
	}
	recovered := time.Now()
	if err := c.upgrade(ctx); err != nil {
		return "", err
	}
	if c.Verb == backups.Rehearse {
		return fmt.Sprintf("the rehearsal passed: copying the data took %s, as it will for a standby, and pg_upgrade, for which writes pause, %s%s",
			copied.Sub(began).Round(100*time.Millisecond), time.Since(recovered).Round(100*time.Millisecond), outdated), nil
	}
	return fmt.Sprintf("upgraded PostgreSQL from %s to %s%s", c.From, c.To, outdated), install()
}

// prepare makes the new data directory, and asks a server on it whether it can take the primary's databases.
func (c conversion) prepare(ctx context.Context) (outdated string, err error) {
	args := []string{"--pgdata=" + newFolder, "--username=" + superuser, "--no-sync"}
	for _, flag := range initdb(c.Initdb) {
		args = append(args, "--"+flag)
	}
	if err := c.new.run(ctx, nil, "initdb", args...); err != nil {
		return "", fault.Final("%w", err)
	}
	settings, err := c.settings(ctx, strings.Join(c.Preload, ","))
	if err != nil {
		return "", err
	}
	// pg_upgrade's servers read it too. It is emptied afterwards.
	if err := os.WriteFile(newFolder+autoConfig, []byte(settings), 0o600); err != nil {
		return "", err
	}
	if err := c.new.start(ctx, newFolder, "-c max_worker_processes=0"); err != nil {
		return "", fault.Final("PostgreSQL %s does not start: %w", c.To, err)
	}
	outdated, err = c.survey(ctx)
	return outdated, cmp.Or(err, c.new.stop(ctx, newFolder))
}

const autoConfig = "/postgresql.auto.conf"

// upgrade runs pg_upgrade, which begins with the checks of its --check. Its servers need not flush, since it does at the end.
func (c conversion) upgrade(ctx context.Context) error {
	const options = "-c max_worker_processes=0 -c fsync=off -c synchronous_commit=off -c full_page_writes=off"
	err := c.new.run(ctx, func(line string) { c.tell("pg_upgrade: " + line) }, "pg_upgrade", "--link", "--sync-method=syncfs", "--username="+superuser,
		"--old-bindir="+string(c.old), "--old-datadir="+oldFolder, "--old-options="+options, "--new-datadir="+newFolder, "--new-options="+options, "--jobs=2")
	if err == nil {
		return nil
	}
	// What its output refers to goes with the pod.
	lists, _ := filepath.Glob(newFolder + "/pg_upgrade_output.d/*/*.txt") // The patterns are valid.
	logs, _ := filepath.Glob(newFolder + "/pg_upgrade_output.d/*/log/*.log")
	for _, name := range append(lists, logs...) {
		text, _ := os.ReadFile(name) // The error stands without it.
		if filepath.Ext(name) == ".log" {
			text = complaints.Find(text)
		}
		if len(text) > 0 {
			err = fmt.Errorf("%w; %s: %.500s", err, filepath.Base(name), oneLine(string(text)))
		}
	}
	if strings.Contains(err.Error(), "unrecognized parameter") { // As from 17.12 to 18.6.
		return fault.Final("the new image's minor release is probably older than the old image's; set spec.image to the newest of %s. %w", c.To, err)
	}
	return fault.Final("%w", err)
}

// install gives the data to the instance, whose Patroni waits for it. The old directory has a second link to each file.
func install() error {
	if err := os.Truncate(newFolder+autoConfig, 0); err != nil {
		return err
	}
	if err := syscall.Rename(newFolder, dataFolder); err != nil { // Unlike os.Rename, it replaces an empty directory.
		return err
	}
	volume, err := os.Open(volumeFolder)
	if err != nil {
		return err
	}
	defer volume.Close()
	return cmp.Or(volume.Sync(), os.RemoveAll(workFolder))
}

// analyze first makes rough statistics, for the tables that have none. From 18 on, pg_upgrade brings most along.
func (c conversion) analyze(ctx context.Context) error {
	passes, done := [][]string{{"--analyze-in-stages"}}, 0
	if c.To >= "18" {
		passes = [][]string{{"--analyze-in-stages", "--missing-stats-only"}, {"--analyze-only"}}
	}
	for _, pass := range passes {
		err := c.new.run(ctx, func(line string) {
			if strings.HasPrefix(line, "ANALYZE") {
				done++
				c.tell(fmt.Sprint("tables analyzed: ", done))
			}
		}, "vacuumdb", append(pass, "--all", "--echo", "--maintenance-db="+c.primary()+" options='-c statement_timeout=0 -c lock_timeout=0 -c default_transaction_read_only=off'")...)
		if err != nil {
			return err
		}
	}
	return nil
}
