// Package agent is what runs in the pod of a backup, a restore, a drill or a major upgrade. It reads its task from the environment, drives
// the engine's tool, and prints a backups.Report for each step of progress and one for the result.
package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/backups"
	"github.com/holdfast-db/holdfast/internal/engine"
	"github.com/holdfast-db/holdfast/internal/engines"
	"github.com/holdfast-db/holdfast/internal/fault"
)

// Install copies this program to where a container of the database's image can run it.
func Install(path string) error {
	self, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer self.Close()
	copied, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, self)
	return errors.Join(err, copied.Close())
}

// Run carries out the task, and reports whether it succeeded.
func Run(ctx context.Context, out io.Writer) bool {
	var (
		lock   sync.Mutex
		lines  = json.NewEncoder(out)
		seldom = rate.Sometimes{Interval: 2 * time.Second}
	)
	say := func(report backups.Report) {
		lock.Lock()
		defer lock.Unlock()
		_ = lines.Encode(report) // There is nowhere else to say anything.
	}
	report, err := run(ctx, func(progress string) { seldom.Do(func() { say(backups.Report{Progress: progress}) }) })
	if err != nil {
		report = backups.Report{Error: err.Error(), Final: fault.IsFinal(err) && ctx.Err() == nil}
	}
	say(report)
	return err == nil
}

func run(ctx context.Context, tell func(string)) (backups.Report, error) {
	var a agent
	if err := json.Unmarshal([]byte(os.Getenv(backups.TaskVariable)), &a.Task); err != nil {
		return backups.Report{}, fmt.Errorf("read the task: %w", err)
	}
	e, err := engines.For(&v1alpha1.ClusterSpec{Engine: a.Engine})
	if converter, can := e.(engine.Converter); can && a.Conversion != nil {
		note, err := converter.Convert(ctx, a.Task, tell)
		return backups.Report{Note: note}, err
	}
	if err == nil {
		a.tool, err = e.Tool(a.Task, tell)
	}
	if err != nil {
		return backups.Report{}, err
	}
	return a.do(ctx)
}
