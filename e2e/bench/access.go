package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/e2e/rig"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// benchPooler counts the transactions that fail while pgbench runs through a switchover and a rolling change.
func benchPooler(ctx context.Context, kube *k8s.Client, runs int) error {
	var done, failed int
	for range runs {
		err := onSite(ctx, kube, func(s site) error {
			h := newHoldfast(s).(holdfast)
			h.cluster.Spec.Pooler = &v1alpha1.Pooler{}
			if err := h.provision(ctx); err != nil {
				return err
			}
			load, err := rig.StartPgbench(ctx, kube, names.Of(h.cluster))
			if err != nil {
				return err
			}
			operations := errors.Join(h.switchover(ctx), h.roll(ctx))
			runDone, runFailed, err := load.Stop(ctx)
			done, failed = done+runDone, failed+runFailed
			return errors.Join(operations, err, h.teardown(ctx))
		})
		if err != nil {
			return err
		}
	}
	fmt.Printf("\nThrough the pooler, in %d switchovers and %[1]d rolling changes: %d of %d transactions failed, against a target of 0: %s\n",
		runs, failed, done, verdict(float64(failed), 0))
	return nil
}

func benchUsers(ctx context.Context, kube *k8s.Client, _ int) error {
	for number := range strings.FieldsSeq(*users) {
		if err := applyUsers(ctx, kube, number); err != nil {
			return err
		}
	}
	return nil
}

// applyUsers applies users at once, ten to a database and each before its database, to three running instances.
func applyUsers(ctx context.Context, kube *k8s.Client, number string) error {
	count, err := strconv.Atoi(number)
	if err != nil {
		return err
	}
	return onSite(ctx, kube, func(s site) error {
		h := newHoldfast(s).(holdfast)
		h.cluster.Spec.Storage.Size = resource.MustParse("10Gi")
		if err := h.provision(ctx); err != nil {
			return err
		}
		var users, databases []v1alpha1.Access
		for i := range count {
			user, database := h.userOf(strconv.Itoa(i), strconv.Itoa(i/10), []v1alpha1.Level{v1alpha1.Owner, v1alpha1.Write, v1alpha1.Read}[i%3])
			if users = append(users, user); i%10 == 0 {
				databases = append(databases, database)
			}
		}
		began := time.Now()
		if err := h.grant(ctx, append(users, databases...)...); err != nil {
			return err
		}
		took, target := time.Since(began).Seconds(), 30*float64(count)/200
		follows, err := h.follows(ctx)
		fmt.Printf("\n%d users over %d databases: Ready in %.1f s, against a target of %.0f s: %s\n", count, len(databases), took, target, verdict(took, target))
		fmt.Printf("One more, which waited: Ready %.2f s after its database, against a target of 2 s: %s\n", follows.Seconds(), verdict(follows.Seconds(), 2))
		memory, memoryErr := workerMemory(ctx, kube)
		fmt.Printf("The worker's working set: %d MiB\n", memory>>20)
		return errors.Join(err, memoryErr, h.teardown(ctx))
	})
}

func (h holdfast) userOf(user, database string, level v1alpha1.Level) (*v1alpha1.DatabaseUser, *v1alpha1.Database) {
	server, meta := v1alpha1.Server{Cluster: h.cluster.Name}, func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: h.namespace, Name: name} }
	return &v1alpha1.DatabaseUser{ObjectMeta: meta("user" + user), Spec: v1alpha1.UserSpec{Server: server, Grants: []v1alpha1.Grant{{Database: "db" + database, Access: level}}}},
		&v1alpha1.Database{ObjectMeta: meta("db" + database), Spec: v1alpha1.DatabaseSpec{Server: server}}
}

// grant creates the resources one after the other, as kubectl does, and waits until all are Ready.
func (h holdfast) grant(ctx context.Context, resources ...v1alpha1.Access) error {
	for _, resource := range resources {
		if err := h.kube.Create(ctx, resource); err != nil {
			return err
		}
	}
	return h.ready(ctx, resources...)
}

func (h holdfast) ready(ctx context.Context, resources ...v1alpha1.Access) error {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Minute)
	defer cancel()
	resources, err := h.client.AwaitAccess(ctx, nil, resources...)
	for _, resource := range resources {
		if verdict := resource.State().Verdict(); !verdict.True {
			return fmt.Errorf("%s: %s: %s", k8s.Describe(resource), verdict.Reason, verdict.Message)
		}
	}
	return err
}

// follows is how long after its database a user that has been waiting is Ready.
func (h holdfast) follows(ctx context.Context) (time.Duration, error) {
	user, database := h.userOf("-late", "-late", v1alpha1.Owner)
	if err := h.kube.Create(ctx, user); err != nil {
		return 0, err
	}
	err := until(ctx, func(ctx context.Context) (bool, error) {
		err := h.kube.Get(ctx, client.ObjectKeyFromObject(user), user)
		return v1alpha1.Current(user), err
	})
	if err = cmp.Or(err, h.grant(ctx, database)); err != nil {
		return 0, err
	}
	began := time.Now()
	err = h.ready(ctx, user)
	return time.Since(began), err
}
