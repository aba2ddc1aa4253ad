package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/jackc/pgx/v5"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/k8s"
)

var tune = flag.Bool("tune", false, "time pgBackRest by hand with each of several settings, in place of the backups' comparison")

// byHand are the settings that were fastest under -tune.
const byHand = "--compress-type=zst --compress-level=1 --process-max=2"

var settings = []string{
	"--compress-type=none --process-max=2", "--compress-type=lz4 --process-max=2", "--compress-type=zst --compress-level=-1 --process-max=2",
	"--compress-type=zst --compress-level=1 --process-max=1", byHand, "--compress-type=zst --compress-level=1 --process-max=4",
	"--compress-type=zst --compress-level=3 --process-max=2", "--compress-type=gz --process-max=2",
	byHand + " --no-repo1-block", byHand + " --no-repo1-block --no-repo1-bundle",
}

const (
	backingUp figure = "Backup"
	restoring figure = "Restore, until the data is whole"
	replacing figure = "Replacing the pod"
	admitting figure = "Restore in place, until clients are let in"
	serving   figure = "Restore in place, with the cutover"
)

// archive is one instance with a bucket, and data of a given size.
type archive struct {
	holdfast
	size       string
	base, ours *results
}

func benchBackups(ctx context.Context, kube *k8s.Client, runs int) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\nMEDIAN (RANGE)\tBY HAND\tHOLDFAST\tTARGET\t")
	return errors.Join(eachSize(ctx, kube, *data, func(a archive) error {
		if err := a.measure(ctx, runs); err != nil {
			return err
		}
		a.base.times[serving] = a.base.times[restoring]
		for _, f := range []figure{backingUp, restoring, serving} {
			if len(a.ours.times[f]) > 0 {
				target := 1.15*a.base.median(f) + 5
				fmt.Fprintf(table, "%s: %s\t%s\t%s\t%.1f s\t%s\n", a.size, f, a.base.spread(f), a.ours.spread(f), target, verdict(a.ours.median(f), target))
			}
		}
		if !*tune {
			fmt.Fprintf(table, "%s: %s\t%s\t\t\t\n", a.size, replacing, a.base.spread(replacing))
			fmt.Fprintf(table, "%s: %s\t\t%s\t\t\n", a.size, admitting, a.ours.spread(admitting))
		}
		return nil
	}), table.Flush())
}

// eachSize gives each its own namespace.
func eachSize(ctx context.Context, kube *k8s.Client, sizes string, measure func(archive) error) error {
	for size := range strings.FieldsSeq(sizes) {
		namespace, err := rig.NewNamespace(ctx, kube, "bench", "restricted")
		if err != nil {
			return err
		}
		a := archive{holdfast: newHoldfast(site{kube, namespace.Name}).(holdfast), size: size, base: newResults(), ours: newResults()}
		if err := errors.Join(measure(a), a.teardown(context.WithoutCancel(ctx)), kube.Remove(context.WithoutCancel(ctx), namespace)); err != nil {
			return fmt.Errorf("%s: %w", size, err)
		}
	}
	return nil
}

func (a archive) measure(ctx context.Context, runs int) error {
	if err := a.fill(ctx); err != nil {
		return err
	}
	if *tune {
		return a.tune(ctx)
	}
	for range runs {
		for _, stage := range []func(context.Context) error{
			func(ctx context.Context) error { return a.timed(ctx, a.base, backingUp, a.backUpByHand(byHand)) },
			func(ctx context.Context) error { return a.timed(ctx, a.base, restoring, a.restoreByHand(byHand)) },
			a.dropScratch,
			func(ctx context.Context) error { return a.timed(ctx, a.base, replacing, a.replaceByHand) },
			func(ctx context.Context) error { return a.timed(ctx, a.ours, backingUp, a.backUp) },
			a.restore,
		} {
			if err := stage(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a archive) timed(ctx context.Context, into *results, f figure, operation func(context.Context) error) error {
	if err := a.inPod(ctx, "psql -h /tmp -c CHECKPOINT && sync -f /data"); err != nil {
		return err
	}
	began := time.Now()
	err := operation(ctx)
	into.record(a.size, f, time.Since(began))
	return err
}

// fill makes rows that compress to about a third, and only then adds the repository, which so gets none of their log.
func (a archive) fill(ctx context.Context) error {
	parsed, err := humanize.ParseBytes(a.size)
	if err != nil {
		return err
	}
	bytes := int64(parsed)
	a.cluster.Spec.Instances, a.cluster.Spec.Storage.Size = 1, *resource.NewQuantity(2*bytes+1<<30, resource.BinarySI)
	if err := a.provision(ctx); err != nil {
		return err
	}
	dial, err := a.dial(ctx)
	if err != nil {
		return err
	}
	err = dial.Do(ctx, func(conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, `CREATE TABLE seed AS SELECT n, now() - n * interval '1 s' made, gen_random_uuid() id, random() amount,
			md5(n::text) || ' ordered by customer ' || n % 1000 || ' ' || md5(random()::text) note FROM generate_series(1, 200000) n`)
		for part, size := 0, int64(0); err == nil; part++ {
			if err = conn.QueryRow(ctx, `SELECT sum(pg_database_size(oid))::bigint FROM pg_database`).Scan(&size); err != nil || size >= bytes {
				break
			}
			_, err = conn.Exec(ctx, fmt.Sprintf(`CREATE TABLE part%d AS SELECT seed.* FROM generate_series(1, %d), seed`, part, max((bytes-size)/2e8, 1)))
		}
		if err == nil { // Otherwise autovacuum would write it all again, in the middle of what is timed.
			_, err = conn.Exec(ctx, `VACUUM (FREEZE, ANALYZE)`)
		}
		return err
	})
	if err != nil {
		return err
	}
	if err := a.addBucket(ctx); err != nil {
		return err
	}
	if err := a.provision(ctx); err != nil {
		return err
	}
	return a.cancelBackups(ctx)
}

func (a archive) inPod(ctx context.Context, script string) error {
	output, err := a.execute(ctx, nil, "kubectl", "exec", a.cluster.Name+"-1-0", "--", "sh", "-ec", script)
	if *tune {
		log.Print(strings.TrimSpace(output))
	}
	return err
}

func (a archive) backUpByHand(settings string) func(context.Context) error {
	return func(ctx context.Context) error {
		return a.inPod(ctx, "unset PGBACKREST_COMPRESS_LEVEL; pgbackrest backup --type=full --start-fast "+settings)
	}
}

// restoreByHand ends, as Holdfast's restore does, with a server that has left recovery and is stopped.
func (a archive) restoreByHand(settings string) func(context.Context) error {
	processes := settings[strings.Index(settings, "--process-max"):][:len("--process-max=2")]
	return func(ctx context.Context) error {
		return a.inPod(ctx, `export PGBACKREST_PG1_PATH=/data/scratch PGBACKREST_ARCHIVE_ASYNC=n PGBACKREST_SPOOL_PATH=/tmp/spool
			pgbackrest restore `+processes+`
			pg_ctl -s -D /data/scratch -l /tmp/scratch.log -o '-c archive_mode=off -c port=5433' start
			until [ "$(psql -h /tmp -p 5433 -Atc 'SELECT pg_is_in_recovery()')" = f ]; do sleep 0.05; done
			pg_ctl -s -D /data/scratch stop`)
	}
}

// replaceByHand is the least that a cutover to other volumes takes: one pod stops, and another becomes the primary.
func (a archive) replaceByHand(ctx context.Context) error {
	primary, _, err := a.pods(ctx)
	if err != nil || primary == nil {
		return cmp.Or(err, errors.New("there is no primary to replace"))
	}
	if err := a.replace(ctx, primary); err != nil {
		return err
	}
	return until(ctx, func(ctx context.Context) (bool, error) {
		primary, _, err := a.pods(ctx)
		return primary != nil, err
	})
}

func (a archive) dropScratch(ctx context.Context) error { return a.inPod(ctx, "rm -r /data/scratch") }

func (a archive) restore(ctx context.Context) error {
	err := a.timed(ctx, a.ours, serving, func(ctx context.Context) error {
		began, last := time.Now(), ""
		a.onStep = func(step string) {
			if strings.HasPrefix(last, "Restore ") && step != last {
				a.ours.record(a.size, restoring, time.Since(began))
			}
			if last == "Let clients in" && step != last {
				a.ours.record(a.size, admitting, time.Since(began))
			}
			last = step
		}
		return a.follow(ctx)(a.client.Restore(ctx, a.namespace, a.cluster.Name, v1alpha1.RestorePoint{}))
	})
	if err != nil {
		return err
	}
	return errors.Join(a.cancelBackups(ctx), a.acting(v1alpha1.OperationDiscard)(ctx))
}

func (a archive) tune(ctx context.Context) error {
	for _, s := range settings {
		log.Print(s)
		err := errors.Join(a.timed(ctx, a.base, backingUp, a.backUpByHand(s)), a.timed(ctx, a.base, restoring, a.restoreByHand(s)), a.dropScratch(ctx),
			a.inPod(ctx, "pgbackrest info | grep 'repo1: backup' | tail -n 1"))
		if err != nil {
			return err
		}
	}
	return nil
}
