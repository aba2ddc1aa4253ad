// Package postgres is the PostgreSQL engine: PostgreSQL under Patroni, with pgBackRest.
package postgres

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/bucket"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/pgbackrest"
)

// Port is PostgreSQL's.
const Port = 5432

const (
	// systemUser is the ID that the image gives to postgres.
	systemUser = 26
	superuser  = "postgres"
	// admin is a second superuser, for replication and the worker. It has no password, only the cluster's certificate.
	admin = engine.CertificateUser

	volumeFolder = backups.DataFolder
	dataFolder   = volumeFolder + "/postgres"
	socketFolder = "/tmp"
)

// Engine implements engine.Engine.
type Engine struct{}

var server = pgbackrest.Server{User: systemUser, DataDir: dataFolder, Socket: socketFolder, Spool: volumeFolder + "/spool"}

func archiving(b engine.Blueprint) pgbackrest.Setup {
	return pgbackrest.Setup{Blueprint: b, Server: server}
}

// ReplaysLog implements engine.Engine.
func (Engine) ReplaysLog() bool { return true }

// KeyFiles implements engine.Engine.
func (Engine) KeyFiles(b engine.Blueprint, repository int, keys bucket.Keys) (map[string][]byte, error) {
	return archiving(b).KeyFiles(repository, keys)
}

// PrepareJob implements engine.Engine.
func (Engine) PrepareJob(b engine.Blueprint, primary *corev1.Pod) (corev1.PodSpec, error) {
	return archiving(b).PrepareJob(primary)
}

// SystemUser implements engine.Engine.
func (Engine) SystemUser() int64 { return systemUser }
