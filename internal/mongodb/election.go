package mongodb

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

// A ConfigMap has, for each member, the last term in which it was the primary. The highest has every acknowledged write,
// which is needed when none of them can be asked.
const termPrefix = names.Prefix + "term."

func termsName(cluster names.Cluster, epoch string) string { return cluster.Scope(epoch) + "-terms" }

func (d *database) terms(ctx context.Context) (map[string]int64, error) {
	var record corev1.ConfigMap
	terms := map[string]int64{}
	if d.Epoch == "" {
		return terms, nil
	}
	_, err := d.Kube.Find(ctx, d.Cluster.Key(termsName(d.Cluster, d.Epoch)), &record)
	for key, value := range record.Annotations {
		if name, ours := strings.CutPrefix(key, termPrefix); ours {
			terms[name], _ = strconv.ParseInt(value, 10, 64) // A supervisor wrote it.
		}
	}
	return terms, err
}

func (d *database) LastPrimary(ctx context.Context) (last string, err error) {
	terms, err := d.terms(ctx)
	for name, term := range terms {
		if term > terms[last] {
			last = name
		}
	}
	if last != "" || err != nil || d.Epoch == "" {
		return last, err
	}
	if pod, _, _ := d.primary(ctx); pod != nil { // The ConfigMap was deleted. Any trouble means that there is none.
		return names.Member(pod), nil
	}
	return "", nil
}

// CutShort is never so, since mongod makes its files again and Found can be repeated.
func (*database) CutShort(context.Context) (bool, error) { return false, nil }

// ForgetElection keeps the terms: they only grow, and the volume's mark decides who starts.
func (*database) ForgetElection(context.Context) error { return nil }

// due spaces out requests for an election, each of which interrupts the last.
func (d *database) due() bool {
	if time.Since(d.asked) < 500*time.Millisecond {
		return false
	}
	d.asked = time.Now()
	return true
}

// Found starts a new set, or cuts the set of an adopted volume down to that one member. The others join it afterwards.
func (d *database) Found(ctx context.Context, b engine.Blueprint, members []string) error {
	for _, name := range members[1:] {
		if _, err := d.Kube.Running(ctx, d.Cluster.Key(name)); err != nil {
			return err
		}
	}
	if _, s, err := d.primary(ctx); err == nil && (len(members) > 1 || s.Term >= d.founding && d.founding > 0) {
		return nil
	}
	return d.withMember(ctx, members[0], func(m member) error {
		config, err := readConfig(ctx, m)
		switch {
		case errors.Is(err, mongo.ErrNoDocuments):
			err = m.run(ctx, "replSetInitiate", newConfig(b, members))
		case err == nil && len(members) == 1 && len(config.Members) > 1:
			err = d.cutDown(ctx, m, config, members[0])
		case err == nil && len(members) == 1 && d.founding == 0:
			err = d.leapTerm(ctx, m)
		}
		if now, _ := ask[hello](ctx, m, "hello", 1); err == nil && now.Secondary && d.due() {
			_ = m.run(ctx, "replSetStepUp", 1) // It spares the election's timeout, and is asked for again.
		}
		return cmp.Or(err, error(k8s.Waiting("no primary has been elected")))
	})
}

// leapTerm makes the time of day the term. A driver that has seen another epoch refuses a primary of an earlier term until it is restarted.
func (d *database) leapTerm(ctx context.Context, m member) error {
	term, never := time.Now().Unix(), doc("ts", bson.Timestamp{}, "t", int64(-1))
	err := m.run(ctx, "replSetRequestVotes", 1, "setName", d.Cluster.Name, "dryRun", true, "term", term, "candidateIndex", 0,
		"configVersion", 0, "configTerm", int64(0), "lastAppliedOpTime", never)
	if s, _ := ask[status](ctx, m, "replSetGetStatus", 1); s.Term >= term { // Whatever it has answered.
		d.founding, err = term, nil
	}
	return err
}

func (d *database) cutDown(ctx context.Context, m member, config setConfig, name string) error {
	config.Members = slices.DeleteFunc(config.Members, func(other configMember) bool { return memberOf(other.Host) != name })
	if len(config.Members) == 0 {
		config.add(d.Cluster, name)
	}
	return m.run(ctx, "replSetReconfig", config.next(), "force", true)
}

// Switchover has the primary step down, which first waits for a secondary to have all its writes. That one is its own
// choice, so a particular one is asked to step up, and catches up before it accepts a write.
func (d *database) Switchover(ctx context.Context, candidates []string) error {
	primary, s, err := d.primary(ctx)
	if err != nil || slices.Contains(candidates, names.Member(primary)) {
		return err
	}
	for _, candidate := range candidates {
		if err = d.Health(ctx, candidate); err != nil {
			continue
		}
		switch anyWillDo := !slices.ContainsFunc(s.Members, func(p peer) bool { return !p.Self && !slices.Contains(candidates, memberOf(p.Host)) }); {
		case !d.due():
		case anyWillDo:
			err = d.with(ctx, primary, func(m member) error { return m.run(ctx, "replSetStepDown", 11, "secondaryCatchUpPeriodSecs", 10) })
		default:
			err = d.withMember(ctx, candidate, func(m member) error { return cmp.Or(m.run(ctx, "replSetFreeze", 0), m.run(ctx, "replSetStepUp", 1)) })
		}
		return cmp.Or(err, error(k8s.Waiting("pod %s is handing over", primary.Name)))
	}
	return err
}

// Failover makes the member a set of its own. A repair adds the others as they come back.
func (d *database) Failover(ctx context.Context, name string) error {
	if pod, _, _ := d.primary(ctx); pod != nil && names.Member(pod) == name { // Any trouble means that there is none.
		return nil
	} else if pod != nil {
		return fault.Final("the set has elected %s meanwhile", names.Member(pod))
	}
	return d.withMember(ctx, name, func(m member) error {
		config, configErr := readConfig(ctx, m)
		now, err := ask[hello](ctx, m, "hello", 1)
		switch err = cmp.Or(configErr, err); {
		case err != nil || memberOf(now.Leader) == name:
		case now.Leader != "": // That one may only be slow to answer Holdfast.
			return fault.Final("instance %s still follows %s; to stop that one: holdfast fence %s %[2]s", name, memberOf(now.Leader), d.Cluster.Name)
		case len(config.Members) > 1 && !now.Secondary:
			return fault.Final("instance %s is no secondary, so its data is not whole; choose another", name)
		case len(config.Members) > 1 || !config.has(name):
			err = d.cutDown(ctx, m, config, name)
		}
		return cmp.Or(err, error(k8s.Waiting("instance %s is being promoted", name)))
	})
}
