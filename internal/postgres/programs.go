package postgres

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
	"github.com/holdfast-db/holdfast/internal/backups"
)

// binFolder is where an image has a version's programs, as Debian's packages do.
func binFolder(version v1alpha1.Scalar) string {
	return "/usr/lib/postgresql/" + string(version) + "/bin"
}

// programs is the folder of one version's.
type programs string

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// run passes each line of a program's output on. Its error has the last ones.
func (p programs) run(ctx context.Context, each func(string), name string, args ...string) error {
	command := exec.CommandContext(ctx, filepath.Join(string(p), name), args...)
	command.Dir, command.Env = socketFolder, append(os.Environ(), "LD_LIBRARY_PATH="+borrowedFolder)
	out, err := command.StdoutPipe()
	if command.Stderr = command.Stdout; err == nil {
		err = command.Start()
	}
	if err != nil {
		return err
	}
	var last []string
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if line := oneLine(lines.Text()); line != "" {
			if last = append(last[max(len(last)-5, 0):], line); each != nil {
				each(line)
			}
		}
	}
	if err := command.Wait(); err != nil {
		return fmt.Errorf("%s: %s (%w)", name, strings.Join(last, " "), err)
	}
	return nil
}

const serverLog = socketFolder + "/server.log"

// start waits for as long as the server recovers.
func (p programs) start(ctx context.Context, folder, options string) error {
	if err := p.run(ctx, nil, "pg_ctl", "start", "--pgdata="+folder, "--log="+serverLog, "--timeout=86400", "--options="+options); err != nil {
		log, _ := os.ReadFile(serverLog) // The error stands without it.
		if match := complaints.FindSubmatch(log); match != nil {
			return fmt.Errorf("%s", match[1])
		}
		return err
	}
	return nil
}

func (p programs) stop(ctx context.Context, folder string) error {
	return p.run(ctx, nil, "pg_ctl", "stop", "--pgdata="+folder, "--mode=fast", "--timeout=3600")
}

const (
	lentLibraries  = backups.LentFolder + "/libraries"
	borrowedFolder = "/tmp/libraries"
)

var linked = regexp.MustCompile(`=> (/\S+)`)

// lend copies a version's programs, with the system's libraries that they need. PostgreSQL finds its files relative to itself.
func lend(ctx context.Context, version v1alpha1.Scalar) error {
	home := filepath.Dir(binFolder(version))
	files, _ := filepath.Glob(home + "/*/*") // The pattern is valid.
	files = slices.DeleteFunc(files, func(file string) bool {
		info, err := os.Stat(file)
		return err != nil || info.IsDir() || strings.Contains(file, "llvmjit") // Its compiler is larger than all the rest.
	})
	listing, _ := exec.CommandContext(ctx, "ldd", files...).Output() // It fails for a script, and still lists the others'.
	copies := map[string]string{}
	for _, file := range files {
		copies[file] = backups.LentFolder + file
	}
	for _, match := range linked.FindAllSubmatch(listing, -1) {
		copies[string(match[1])] = lentLibraries + string(match[1])
	}
	for from, to := range copies {
		content, err := os.ReadFile(from)
		if err = cmp.Or(err, os.MkdirAll(filepath.Dir(to), 0o755), os.WriteFile(to, content, 0o755)); err != nil {
			return err
		}
	}
	share := "/usr/share/postgresql/" + string(version)
	return os.CopyFS(backups.LentFolder+share, os.DirFS(share))
}

// borrow makes those of the lent libraries usable that this image lacks. Its own come first, as its programs need them.
func borrow() error {
	if err := os.MkdirAll(borrowedFolder, 0o755); err != nil {
		return err
	}
	return filepath.WalkDir(lentLibraries, func(file string, entry fs.DirEntry, err error) error {
		if _, missing := os.Stat(strings.TrimPrefix(file, lentLibraries)); err != nil || missing == nil || entry.IsDir() {
			return err
		}
		return os.Symlink(file, filepath.Join(borrowedFolder, entry.Name()))
	})
}
