package rig

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/holdfast-db/holdfast/k8s"
)

// Resolver stands in for the cluster's DNS, which a process inside only its network does not use.
type Resolver struct{ Kube *k8s.Client }

// DialContext takes the name of a Service, or of a pod behind a headless one.
func (r Resolver) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	var (
		service corev1.Service
		pod     corev1.Pod
	)
	switch parts := strings.Split(strings.TrimSuffix(host, ".clusterset.local"), "."); len(parts) {
	case 3:
		err = r.Kube.Get(ctx, client.ObjectKey{Namespace: parts[1], Name: parts[0]}, &service)
	case 4:
		err = r.Kube.Get(ctx, client.ObjectKey{Namespace: parts[2], Name: parts[0]}, &pod)
	}
	if host = service.Spec.ClusterIP + pod.Status.PodIP; err != nil || host == "" {
		return nil, errors.Join(err, errors.New("no address for "+address))
	}
	return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(host, port))
}

// Mongo is a stock driver with the URI as it is. Trust is nil for what the URI says.
func Mongo(kube *k8s.Client, uri string, trust *tls.Config) (*mongo.Client, error) {
	settings := options.Client().ApplyURI(uri).SetDialer(Resolver{kube})
	if trust != nil {
		settings.SetTLSConfig(trust)
	}
	return mongo.Connect(settings)
}

// Documents is the Table of the collection "written" in the database "app". The driver connects again by itself.
type Documents struct{ *mongo.Client }

func (d Documents) collection() *mongo.Collection { return d.Database("app").Collection("written") }

// Insert implements Table.
func (d Documents) Insert(ctx context.Context, n int64) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	_, err := d.collection().InsertOne(ctx, bson.M{"_id": n})
	return err
}

// Numbers implements Table.
func (d Documents) Numbers(ctx context.Context) (numbers []int64, err error) {
	err = d.collection().Distinct(ctx, "_id", bson.M{}).Decode(&numbers)
	return numbers, err
}
