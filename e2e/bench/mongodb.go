package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

//go:embed mongodb.yaml
var mongoFloorManifest []byte

// benchMongoDB times three members beside the same by hand, and counts the writes that a rolling change fails or loses.
func benchMongoDB(ctx context.Context, kube *k8s.Client, runs int) error {
	base, ours, failed := newResults(), newResults(), 0
	for range runs {
		byHand := onSite(ctx, kube, func(s site) error {
			return (&run{site: s, subject: floor{s}, into: base}).time(ctx, provisioning, s.mongoByHand)
		})
		if err := cmp.Or(byHand, onSite(ctx, kube, func(s site) error { return s.mongoByHoldfast(ctx, ours, &failed) })); err != nil {
			return err
		}
	}
	ratio := ours.median(provisioning) / base.median(provisioning)
	fmt.Printf("\nMongoDB, provision: %s against %s by hand, %.2f× against a target of 1.25×: %s\n", ours.spread(provisioning), base.spread(provisioning), ratio, verdict(ratio, 1.25))
	fmt.Printf("MongoDB, rolling change: %s, with a write gap of %s. Of %d writes, %d failed and %d were lost: %s\n",
		ours.spread(rolling), ours.spread(rollingGap), ours.written+failed, failed, ours.lost, verdict(float64(failed+ours.lost), 0))
	return nil
}

// mongoByHand is done when the first member sees a primary and two secondaries.
func (s site) mongoByHand(ctx context.Context) error {
	if err := s.create(ctx, mongoFloorManifest); err != nil {
		return err
	}
	host := func(i int) string { return fmt.Sprintf("floor-%d.floor.%s.svc:27017", i, s.namespace) }
	var members bson.A
	for i := range 3 {
		members = append(members, bson.M{"_id": i, "host": host(i)})
	}
	// Asking any sooner would leave the names in DNS caches as missing.
	err := until(ctx, func(ctx context.Context) (bool, error) {
		_, ready, err := s.pods(ctx)
		return len(ready) == 3, err
	})
	first, connectErr := rig.Mongo(s.kube, "mongodb://"+host(0)+"/?directConnection=true", nil)
	if err = cmp.Or(err, connectErr); err != nil {
		return err
	}
	defer func() { _ = first.Disconnect(ctx) }() // It is about to be deleted.
	return until(ctx, func(ctx context.Context) (bool, error) {
		var status struct{ Members []struct{ State int } }
		if first.Database("admin").RunCommand(ctx, bson.M{"replSetGetStatus": 1}).Decode(&status) != nil { // Any error means not yet.
			_ = first.Database("admin").RunCommand(ctx, bson.M{"replSetInitiate": bson.M{"_id": "floor", "members": members}})
		}
		states := map[int]int{}
		for _, member := range status.Members {
			states[member.State]++
		}
		return states[1] == 1 && states[2] == 2, nil
	})
}

func (s site) mongoByHoldfast(ctx context.Context, into *results, failed *int) error {
	h := newHoldfast(s).(holdfast)
	h.cluster.Spec.Engine, h.cluster.Spec.Version = v1alpha1.EngineMongoDB, "8.0"
	r := &run{site: s, subject: h, into: into}
	if err := r.time(ctx, provisioning, h.provision); err != nil {
		return err
	}
	uri, err := rig.URI(ctx, s.kube, names.Of(h.cluster))
	driver, connectErr := rig.Mongo(s.kube, uri, nil)
	if err = cmp.Or(err, connectErr); err != nil {
		return err
	}
	defer func() { _ = driver.Disconnect(ctx) }() // It is about to be deleted.
	writer, err := rig.Write(ctx, rig.Documents{Client: driver})
	if err != nil {
		return err
	}
	err = errors.Join(r.time(ctx, rolling, h.roll), writer.More(ctx, 50))
	rows := writer.Stop()
	lost, lostErr := rows.Lost(ctx, rig.Documents{Client: driver})
	into.record(h.String(), rollingGap, rows.Gap)
	into.written, into.lost, *failed = into.written+len(rows.Acknowledged), into.lost+lost, *failed+len(rows.Failures)
	return errors.Join(err, lostErr, h.teardown(ctx))
}
