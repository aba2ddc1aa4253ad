package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

const (
	moving      figure = "Storage move"
	upgrading   figure = "Major upgrade, with its rehearsal"
	rollingBack figure = "Rollback"
)

func (f figure) gap() figure { return f + ": write gap" }

// upgradePause is the longest that a major upgrade may keep writes waiting, in seconds.
const upgradePause = 15

func benchChanges(ctx context.Context, kube *k8s.Client, runs int) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\nMEDIAN (RANGE)\tHOLDFAST\tTARGET\t")
	return errors.Join(eachSize(ctx, kube, *changes, func(a archive) error {
		var pooled transactions
		err := a.prepareChanges(ctx)
		for range runs {
			if err == nil {
				err = a.changeAndGoBack(ctx, &pooled)
			}
		}
		if err != nil {
			return err
		}
		for _, f := range []figure{moving, moving.gap(), upgrading, rollingBack} {
			fmt.Fprintf(table, "%s: %s\t%s\t\t\n", a.size, f, a.ours.spread(f))
		}
		fmt.Fprintf(table, "%s: %s\t%s\t%d s\t%s\n", a.size, upgrading.gap(), a.ours.spread(upgrading.gap()), upgradePause, verdict(a.ours.median(upgrading.gap()), upgradePause))
		fmt.Fprintf(table, "%s: transactions that failed through the pooler\t%d of %d\t0\t%s\n", a.size, pooled.failed, pooled.done, verdict(float64(pooled.failed), 0))
		return nil
	}), table.Flush())
}

type transactions struct{ done, failed int }

// prepareChanges makes two instances with a bucket, a pooler and 1,000 more tables, each with an index and a TOAST table.
func (a archive) prepareChanges(ctx context.Context) error {
	if err := a.fill(ctx); err != nil {
		return err
	}
	dial, err := a.dial(ctx)
	if err != nil {
		return err
	}
	err = dial.Do(ctx, func(conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, `DO $$ BEGIN FOR i IN 1..1000 LOOP
			EXECUTE format('CREATE TABLE small%s (n bigint PRIMARY KEY, note text); INSERT INTO small%1$s VALUES (1, now()); ANALYZE small%1$s', i); COMMIT; END LOOP; END $$`)
		return err
	})
	a.cluster.Spec.Instances, a.cluster.Spec.Pooler = 2, &v1alpha1.Pooler{Instances: 1}
	a.cluster.Annotations = map[string]string{v1alpha1.AnnotationApprove: "18"}
	return cmp.Or(err, a.provision(ctx))
}

// checksum covers every row that no client changes.
func checksum(ctx context.Context, dial rig.Dial) (sum string, err error) {
	err = dial.Do(ctx, func(conn *pgx.Conn) error {
		return conn.QueryRow(ctx, `SELECT md5(string_agg(query_to_xml(format('SELECT count(*), bit_xor(hash_record_extended(r, 0)) FROM %I r', tablename), false, true, '')::text,
			'' ORDER BY tablename)) FROM pg_tables WHERE tablename ~ '^(seed|part|small)\d*$'`).Scan(&sum)
	})
	return sum, err
}

func (a archive) changeAndGoBack(ctx context.Context, pooled *transactions) error {
	dial, err := a.dial(ctx)
	if err != nil {
		return err
	}
	want, err := checksum(ctx, dial)
	spec := &a.cluster.Spec
	for _, change := range []struct {
		figure
		do func() error
	}{
		{moving, func() error {
			spec.Storage.Class = map[bool]string{true: "local", false: "fixed"}[spec.Storage.Class == "fixed"]
			return a.underLoad(ctx, dial, moving, pooled)
		}},
		{upgrading, func() error {
			spec.Version = "18"
			return a.underLoad(ctx, dial, upgrading, pooled)
		}},
		{rollingBack, func() error {
			spec.Version = "17"
			return cmp.Or(a.timed(ctx, a.ours, rollingBack, a.acting(v1alpha1.OperationRollback)), a.provision(ctx), a.acting(v1alpha1.OperationDiscard)(ctx))
		}},
	} {
		if err = cmp.Or(err, a.cancelBackups(ctx)); err != nil {
			return err
		}
		if err := change.do(); err != nil {
			return err
		}
		if got, err := checksum(ctx, dial); err != nil || got != want {
			return cmp.Or(err, fmt.Errorf("%s has changed the rows", change.figure))
		}
	}
	return nil
}

// underLoad applies the spec under a direct client, whose gap it records, and pgbench through the pooler.
func (a archive) underLoad(ctx context.Context, dial rig.Dial, f figure, pooled *transactions) error {
	load, err := rig.StartPgbench(ctx, a.kube, names.Of(a.cluster))
	if err != nil {
		return err
	}
	writer, err := rig.Write(ctx, dial.Table())
	if err = cmp.Or(err, rig.FitFor18(ctx, a.kube, names.Of(a.cluster))); err != nil {
		return err
	}
	began := time.Now()
	err = a.provision(ctx)
	a.ours.record(a.size, f, time.Since(began))
	err = cmp.Or(err, writer.More(ctx, 5))
	rows := writer.Stop()
	a.ours.record(a.size, f.gap(), rows.Gap)
	done, failed, loadErr := load.Stop(ctx)
	pooled.done, pooled.failed = pooled.done+done, pooled.failed+failed
	if lost, lostErr := rows.Lost(ctx, dial.Table()); lost > 0 || lostErr != nil {
		return errors.Join(err, lostErr, fmt.Errorf("%d acknowledged rows were lost", lost))
	}
	return errors.Join(err, loadErr)
}
