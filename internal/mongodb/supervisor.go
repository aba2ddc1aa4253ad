package mongodb

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/kelseyhightower/envconfig"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/names"
	"github.com/holdfast-db/holdfast/internal/supervisor"
	"github.com/holdfast-db/holdfast/k8s"
)

// The files that mongod reads. It needs a certificate and its key in one, and a key that only its owner can read.
const (
	serverFile    = "/tmp/server.pem"
	authorityFile = "/tmp/ca.crt"
	keyFile       = "/tmp/member.key"
)

// instance is mongod's parent. It reloads its certificates and publishes its role, with no help from the worker.
type instance struct {
	Namespace, Member, Terms, Version string

	state  supervisor.State
	kube   *k8s.Client
	server member
	// files is a hash of those that mongod has read.
	files string
	// frozen says that mongod has been told to stand in no election.
	frozen bool
	// seen is what mongod has said last.
	seen atomic.Pointer[hello]
}

// Supervise runs mongod with the arguments until ctx ends.
func Supervise(ctx context.Context, args []string) error {
	i := &instance{}
	files, filesErr := stage()
	config, err := rest.InClusterConfig()
	if err := errors.Join(envconfig.Process("holdfast", i), filesErr, err, os.MkdirAll(dataFolder, 0o700), i.checkVersion()); err != nil {
		return err
	}
	i.files = files.Hash()
	i.kube, err = k8s.New(config)
	if err != nil {
		return err
	}
	// It is this pod's own port, and the certificate there may be the old one or the new.
	if i.server, err = connect(hostPort("127.0.0.1"), &tls.Config{InsecureSkipVerify: true}, system(string(files[engine.MemberKeyFile])), nil); err != nil {
		return err
	}
	i.state.Serve(nil)
	go i.publish(context.WithoutCancel(ctx))
	return supervisor.Run(ctx, exec.Command("mongod", append(args,
		"--dbpath="+dataFolder, "--bind_ip_all", "--nounixsocket", "--keyFile="+keyFile, "--oplogSize="+oplogMegabytes(), "--quiet",
		"--tlsMode=requireTLS", "--tlsCertificateKeyFile="+serverFile, "--tlsCAFile="+authorityFile, "--tlsAllowConnectionsWithoutCertificates",
		"--setParameter=tlsWithholdClientCertificate=true", "--setParameter=enableLocalhostAuthBypass=false", "--setParameter=suppressNoTLSPeerCertificateWarning=true",
		"--setParameter=authenticationMechanisms=SCRAM-SHA-256", "--setParameter=shutdownTimeoutMillisForSignaledShutdown=1000",
	)...), syscall.SIGTERM, func(*os.Process) { i.state.Report(i.tend()) })
}

// checkVersion stops an image of another release before it can touch the data.
func (i *instance) checkVersion() error {
	output, err := exec.Command("mongod", "--version").Output()
	if first, _, _ := strings.Cut(string(output), "\n"); err == nil && !strings.Contains(first, " v"+i.Version+".") {
		return fmt.Errorf("the image has %s, and spec.version is %s", first, i.Version)
	}
	return err
}

func stage() (supervisor.Files, error) {
	files, err := supervisor.Read(engine.ServerCertFile, engine.ServerKeyFile, engine.AuthorityFile, engine.ServerAuthorityFile, engine.MemberKeyFile)
	if err != nil {
		return nil, err
	}
	return files, supervisor.Files{
		serverFile:    slices.Concat(files[engine.ServerCertFile], []byte("\n"), files[engine.ServerKeyFile]),
		authorityFile: files[engine.ServerAuthorityFile], keyFile: files[engine.MemberKeyFile],
	}.Write()
}

// tend fails unless the member serves.
func (i *instance) tend() error {
	ctx, cancel := context.WithTimeout(context.Background(), silence)
	defer cancel()
	now, err := ask[hello](ctx, i.server, "hello", 1)
	if i.seen.Store(&now); err != nil {
		return errors.New(cause(err))
	}
	i.holdBack(ctx, now)
	if files, err := stage(); err == nil && (files.Hash() == i.files || i.server.run(ctx, "rotateCertificates", 1) == nil) {
		i.files = files.Hash()
		i.state.Loaded(files)
	}
	if !now.Primary && !now.Secondary {
		return errors.New("it is neither the primary nor a secondary")
	}
	return nil
}

// publish runs apart, since the API server may be down. It looks again from time to time, in case something was deleted.
func (i *instance) publish(ctx context.Context) {
	var (
		said   hello
		saidAt time.Time
	)
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if now := i.seen.Load(); now == nil || reflect.DeepEqual(*now, said) && time.Since(saidAt) < 15*time.Second {
			return
		} else if i.say(ctx, *now) == nil {
			said, saidAt = *now, time.Now()
		} else {
			time.Sleep(time.Second)
		}
	}, 50*time.Millisecond)
}

// say labels the member's pod with its role. A primary is recorded first, since the label lets the other instances start.
func (i *instance) say(ctx context.Context, now hello) (err error) {
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	var role string
	if now.Secondary {
		role = names.RoleReplica
	} else if now.Primary {
		role, err = names.RolePrimary, client.IgnoreNotFound(i.record(ctx, now))
	}
	if err != nil {
		return err
	}
	return setRole(ctx, i.kube, client.ObjectKey{Namespace: i.Namespace, Name: names.Pod(i.Member)}, role)
}

// record writes down the primary's term, and the version of its configuration if it is alone.
func (i *instance) record(ctx context.Context, now hello) error {
	terms := &corev1.ConfigMap{}
	return i.kube.Change(ctx, client.ObjectKey{Namespace: i.Namespace, Name: i.Terms}, terms, func() error {
		if metav1.SetMetaDataAnnotation(&terms.ObjectMeta, termPrefix+i.Member, strconv.FormatInt(now.term(), 10)); now.alone() {
			terms.Data = map[string]string{aloneKey: strconv.FormatInt(now.Version, 10)}
		}
		return nil
	})
}

func setRole(ctx context.Context, kube *k8s.Client, key client.ObjectKey, role string) error {
	pod := &corev1.Pod{}
	return kube.Change(ctx, key, pod, func() error {
		if pod.Labels[names.LabelRole] = role; role == "" {
			delete(pod.Labels, names.LabelRole)
		}
		return nil
	})
}
