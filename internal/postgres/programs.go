package postgres

import (
	"bufio"
	"cmp"
	"context"
	"debug/elf"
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

var linked = regexp.MustCompile(`(\S+) => (/\S+)`)

// lend copies what pg_upgrade runs of a version, with the system's libraries that it needs. PostgreSQL finds its files relative to itself.
func lend(ctx context.Context, version v1alpha1.Scalar) error {
	files, _ := filepath.Glob(filepath.Dir(binFolder(version)) + "/lib/*.so")                               // The pattern is valid.
	files = slices.DeleteFunc(files, func(file string) bool { return filepath.Base(file) == "llvmjit.so" }) // Its compiler is larger than all the rest.
	for _, program := range []string{"postgres", "pg_ctl", "pg_controldata", "pg_resetwal"} {
		files = append(files, filepath.Join(binFolder(version), program))
	}
	libraries := map[string]string{}
	for _, file := range slices.Backward(files) {
		if err := cmp.Or(findLibraries(ctx, file, libraries), copyFile(file, backups.LentFolder)); err != nil {
			return err
		}
	}
	for _, file := range libraries {
		if err := copyFile(file, lentLibraries); err != nil {
			return err
		}
	}
	share := "/usr/share/postgresql/" + string(version)
	return os.CopyFS(backups.LentFolder+share, os.DirFS(share))
}

// findLibraries adds the paths of those that a file needs. ldd is slow, and is asked only about one that is not known yet.
func findLibraries(ctx context.Context, file string, known map[string]string) error {
	program, err := elf.Open(file)
	if err != nil {
		return err
	}
	defer program.Close()
	needed, err := program.ImportedLibraries()
	if err != nil || !slices.ContainsFunc(needed, func(name string) bool { return known[name] == "" }) {
		return err
	}
	listing, err := exec.CommandContext(ctx, "ldd", file).Output()
	for _, match := range linked.FindAllSubmatch(listing, -1) {
		known[string(match[1])] = string(match[2])
	}
	return err
}

// copyFile keeps the file's whole path, under another root.
func copyFile(file, root string) error {
	content, err := os.ReadFile(file)
	return cmp.Or(err, os.MkdirAll(filepath.Dir(root+file), 0o755), os.WriteFile(root+file, content, 0o755))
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
