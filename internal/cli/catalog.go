package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/inventory"
	"github.com/holdfast-db/holdfast/internal/names"
)

// backupList is a list of Backups, with what their repositories hold.
type backupList struct {
	*v1alpha1.BackupList
	Repositories []repositoryList `json:"repositories"`
}

type repositoryList struct {
	Name    string           `json:"name"`
	Windows []backups.Window `json:"windows"`
	Backups backups.Listing  `json:"backups"`
}

func (a *app) listBackups(ctx context.Context, name string) error {
	all, err := a.client.Backups(ctx, a.namespace, name)
	if err != nil {
		return err
	}
	catalog, err := inventory.ReadCatalog(ctx, a.kube, names.Cluster{Namespace: a.namespace, Name: name})
	if err != nil {
		return err
	}
	list := backupList{BackupList: typed(&v1alpha1.BackupList{Items: all})}
	for i := range all {
		typed(&all[i])
	}
	for _, repository := range cmp.Or(catalog.Spec, &v1alpha1.ClusterSpec{}).Backups.Repositories {
		listing := catalog.Listings[repository.Location()]
		one := repositoryList{Name: repository.Name, Backups: listing}
		if engines.ReplaysLog(catalog.Spec) {
			one.Windows = listing.Windows(catalog.Serving)
		}
		list.Repositories = append(list.Repositories, one)
	}
	if a.format != "" {
		return printData(a, list)
	}
	rows := list.rows()
	if len(rows) == 1 {
		fmt.Fprintf(a.ErrOut, "There are no backups of %s in namespace %s.\n", name, a.namespace)
		return nil
	}
	err = table(a.Out, rows)
	for i, repository := range list.Repositories {
		if !engines.ReplaysLog(catalog.Spec) {
			break
		}
		if i == 0 {
			fmt.Fprintln(a.Out)
		}
		fmt.Fprintf(a.Out, "Repository %s can restore %s.\n", oneLine(repository.Name), backups.Describe(repository.Windows))
	}
	return err
}

// rows has the Backups, after those in a repository that have no resource.
func (l backupList) rows() [][]string {
	type label struct{ repository, epoch, label string }
	named := map[label]bool{}
	for _, backup := range l.Items {
		named[label{backup.Status.Repository, backup.Status.Epoch, backup.Status.Label}] = true
	}
	rows := [][]string{{"NAME", "REPOSITORY", "TYPE", "PHASE", "LABEL", "SIZE", "STORED", "AGE", "DRILL", "MESSAGE"}}
	for _, repository := range l.Repositories {
		for _, entry := range repository.Backups {
			if !named[label{repository.Name, entry.Epoch, entry.Label}] {
				rows = append(rows, backupRow(v1alpha1.Backup{
					ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(entry.Ended)},
					Status:     v1alpha1.BackupStatus{Phase: v1alpha1.BackupSucceeded, StoredBackup: entry.In(repository.Name)},
				}))
			}
		}
	}
	for _, backup := range l.Items {
		rows = append(rows, backupRow(backup))
	}
	return rows
}

func backupRow(backup v1alpha1.Backup) []string {
	status := backup.Status
	var size, stored string
	if status.DatabaseBytes > 0 {
		size, stored = backups.Size(status.DatabaseBytes), backups.Size(status.StoredBytes)
	}
	drill := string(status.Drill.Result)
	if status.Drill.Result == v1alpha1.Succeeded {
		drill, status.Drill.Message = "restored in "+seconds(time.Duration(status.Drill.RestoreMilliseconds)*time.Millisecond), ""
	}
	row := []string{
		backup.Name, backup.Repository(), string(cmp.Or(status.Type, backup.Spec.Type.Usual())),
		string(cmp.Or(status.Phase, "Queued")), status.Label, size, stored, age(backup.CreationTimestamp), drill,
	}
	for i := range row {
		row[i] = oneLine(cmp.Or(row[i], "-"))
	}
	return append(row, oneLine(cmp.Or(status.WaitingFor, status.Drill.Message, status.Message)))
}
