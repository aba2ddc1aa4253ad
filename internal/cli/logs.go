package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/fault"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/k8s"
)

func (a *app) logsCommand() *cobra.Command {
	var (
		options corev1.PodLogOptions
		tail    int64
		since   time.Duration
	)
	command := &cobra.Command{
		Use: "logs NAME [INSTANCE]", Short: "Print the instances' logs",
		Long: "Print the logs of a cluster's instances, each line after its instance's name. INSTANCE may also be a pooler or the repository host.",
		Args: cobra.MatchAll(cobra.RangeArgs(1, 2), func(*cobra.Command, []string) error {
			if since < 0 || tail < -1 {
				return fault.Final("--since and --tail cannot be negative")
			}
			return nil
		}),
		ValidArgsFunction: a.completeCluster,
	}
	flags := command.Flags()
	flags.BoolVarP(&options.Follow, "follow", "f", false, "Go on printing, across restarts and new pods, until the cluster is gone")
	flags.BoolVarP(&options.Previous, "previous", "p", false, "Print what each container logged before its last restart")
	flags.StringVarP(&options.Container, "container", "c", "", "The container, such as backup-agent (default: the database's)")
	flags.Int64Var(&tail, "tail", -1, "Start with this many lines of each instance, or all with -1")
	flags.DurationVar(&since, "since", 0, "Start this long ago, such as 10m")
	return a.connected(command, func(ctx context.Context, args []string) error {
		if options.Follow && options.Previous {
			return fault.Final("--previous is a log that has ended, so it cannot go with --follow")
		}
		if tail >= 0 {
			options.TailLines = &tail
		}
		if since > 0 {
			options.SinceSeconds = new(int64(math.Ceil(since.Seconds())))
		}
		l := &logs{app: a, cluster: names.Cluster{Namespace: a.namespace, Name: args[0]}, options: options}
		if len(args) > 1 {
			l.member = names.MemberOfPod(args[1])
		}
		return l.run(ctx)
	})
}

// logs is one run of the command.
type logs struct {
	*app
	cluster names.Cluster
	// member is empty for all instances.
	member   string
	options  corev1.PodLogOptions
	printing sync.Mutex
}

func (l *logs) run(ctx context.Context) error {
	if _, err := l.client.Get(ctx, l.cluster.Namespace, l.cluster.Name); err != nil {
		return err
	}
	pods, others, err := l.pods(ctx)
	switch {
	case err != nil:
		return err
	case len(pods) == 0 && len(others) > 0 && l.member != "":
		return fault.Final("cluster %s has no pod of %s (available: %s)", l.cluster.Name, l.member, strings.Join(others, ", "))
	case len(pods) > 0 && l.options.Container != "" && !slices.Contains(containers(pods), l.options.Container):
		return fault.Final("there is no container %s (available: %s)", l.options.Container, strings.Join(containers(pods), ", "))
	case l.options.Follow:
		return l.stream(ctx)
	case len(pods) == 0:
		return fmt.Errorf("cluster %s has no pods; see: holdfast status %[1]s -n %s", l.cluster.Name, l.cluster.Namespace)
	}
	return l.merge(ctx, pods)
}

// pods lists those that were asked for, and names the other members.
func (l *logs) pods(ctx context.Context) (pods []corev1.Pod, others []string, err error) {
	var list corev1.PodList
	err = l.kube.List(ctx, &list, k8s.Labelled(l.cluster.Namespace, l.cluster.Labels()))
	for _, pod := range list.Items {
		switch member := names.Member(&pod); {
		case member == "":
		case member == l.member || l.member == "" && names.ComponentInstance.Is(&pod):
			pods = append(pods, pod)
		default:
			others = append(others, member)
		}
	}
	return pods, others, err
}

func containers(pods []corev1.Pod) []string {
	var all []string
	for _, pod := range pods {
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			all = append(all, container.Name)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (l *logs) cursor(pod *corev1.Pod) k8s.LogCursor {
	cursor := k8s.LogCursor{Pod: client.ObjectKeyFromObject(pod), Options: l.options}
	if l.options.Container == "" && names.ComponentInstance.Is(pod) {
		cursor.Options.Container = names.DatabaseContainer
	}
	return cursor
}

// merge prints the logs as they are now, in order of time. An instance that has no such log is no failure while another has.
func (l *logs) merge(ctx context.Context, pods []corev1.Pod) error {
	var (
		lines    []k8s.LogLine
		failures []error
		absent   int
	)
	for _, pod := range pods {
		err := l.kube.ReadLog(ctx, new(l.cursor(&pod)), func(line k8s.LogLine) {
			lines = append(lines, k8s.LogLine{Time: line.Time, Text: prefixed(&pod, line.Text)})
		})
		if apierrors.IsBadRequest(err) {
			absent++
		}
		if err != nil {
			failures = append(failures, errors.New(prefixed(&pod, err.Error())))
		}
	}
	slices.SortStableFunc(lines, func(a, b k8s.LogLine) int { return a.Time.Compare(b.Time) })
	for _, line := range lines {
		fmt.Fprintln(l.Out, line.Text)
	}
	if len(failures) == absent && absent < len(pods) {
		return nil
	}
	return errors.Join(failures...)
}

// follower reads one member's log, with at most one read at a time.
type follower struct {
	reading sync.Mutex
	cursor  k8s.LogCursor
	trouble string
}

// stream starts a read for each pod that has none, whenever the pods change.
func (l *logs) stream(interrupted context.Context) error {
	ctx, fail := context.WithCancelCause(interrupted)
	var (
		reads     sync.WaitGroup
		followers = map[string]*follower{}
		start     time.Time // Only the pods that are there at first have their past cut to --tail or --since.
		began     = time.Now()
		source    = k8s.Source{Kind: &corev1.PodList{}, Selector: k8s.Labelled(l.cluster.Namespace, l.cluster.Labels())}
	)
	fail(l.kube.Wait(ctx, k8s.Wait{Sources: []k8s.Source{source}}, func() error {
		pods, _, err := l.pods(ctx)
		if err == nil && len(pods) == 0 {
			var exists bool
			if exists, err = l.kube.Find(ctx, l.cluster.Key(l.cluster.Name), &v1alpha1.DatabaseCluster{}); err == nil && !exists {
				reads.Wait()
				return nil
			}
		}
		if isDenied(err) {
			return err
		}
		for _, pod := range pods {
			f := followers[pod.Name]
			if f == nil {
				f = &follower{cursor: l.cursor(&pod)}
				f.cursor.After, followers[pod.Name] = start, f
			}
			if f.reading.TryLock() {
				reads.Go(func() {
					defer f.reading.Unlock()
					if err := l.read(ctx, &pod, f); err != nil {
						fail(err)
					}
				})
			}
		}
		start = began
		return k8s.Waiting("more lines")
	}))
	reads.Wait()
	if err := context.Cause(ctx); interrupted.Err() == nil && !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// read fails only if another try would not help. A container that has not started, or has just gone, is no news.
func (l *logs) read(ctx context.Context, pod *corev1.Pod, f *follower) error {
	say := func(out io.Writer, text string) {
		l.printing.Lock()
		defer l.printing.Unlock()
		fmt.Fprintln(out, prefixed(pod, text))
	}
	switch err := l.kube.ReadLog(ctx, &f.cursor, func(line k8s.LogLine) { say(l.Out, line.Text) }); {
	case isDenied(err):
		return err
	case err != nil && ctx.Err() == nil && !apierrors.IsBadRequest(err) && !apierrors.IsNotFound(err) && err.Error() != f.trouble:
		f.trouble = err.Error()
		say(l.ErrOut, "cannot read the log, and will try again: "+f.trouble)
	}
	return nil
}

func isDenied(err error) bool { return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) }

// prefixed also escapes control characters, since any client of the database can put text in its log.
func prefixed(pod *corev1.Pod, text string) string {
	var line strings.Builder
	line.WriteString("[" + names.Member(pod) + "] ")
	for _, r := range text {
		if unicode.IsControl(r) && r != '\t' {
			line.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			line.WriteRune(r)
		}
	}
	return line.String()
}
