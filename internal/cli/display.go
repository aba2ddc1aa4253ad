package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/term"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/holdfast-db/holdfast/api/v1alpha1"
)

// display shows an operation's steps.
type display interface {
	show(v1alpha1.Progress)
	close(succeeded bool)
}

func newDisplay(out io.Writer) display {
	file, ok := out.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return &lines{out: out, began: time.Now()}
	}
	ctx, stop := context.WithCancel(context.Background())
	live := &screen{out: file, stop: stop}
	go wait.UntilWithContext(ctx, live.tick, 100*time.Millisecond)
	return live
}

// lines is for a log: a line for each step and each thing waited for.
type lines struct {
	out   io.Writer
	began time.Time
	step  string
}

func (l *lines) show(progress v1alpha1.Progress) {
	elapsed := time.Since(l.began).Seconds()
	if progress.Step != l.step {
		l.step = progress.Step
		fmt.Fprintf(l.out, "%7.1fs  %s\n", elapsed, oneLine(progress.Step))
	}
	if progress.WaitingFor != "" {
		fmt.Fprintf(l.out, "%7.1fs    waiting: %s\n", elapsed, oneLine(progress.WaitingFor))
	}
}

func (*lines) close(bool) {}

// screen is for a terminal: finished steps stay, and the running one is redrawn with its time and what it waits for.
type screen struct {
	sync.Mutex
	out      *os.File
	stop     func()
	progress v1alpha1.Progress
	began    time.Time
	// rows is how many the running step takes up.
	rows int
}

func (s *screen) show(progress v1alpha1.Progress) {
	s.Lock()
	defer s.Unlock()
	if progress.Step != s.progress.Step {
		undone := strings.HasPrefix(progress.Step, v1alpha1.UndoPrefix) && !strings.HasPrefix(s.progress.Step, v1alpha1.UndoPrefix)
		s.keep(!undone)
		s.began = time.Now()
	}
	s.progress = progress
}

func (s *screen) tick(ctx context.Context) {
	s.Lock()
	defer s.Unlock()
	if ctx.Err() == nil {
		s.draw("…", s.progress.WaitingFor)
	}
}

func (s *screen) close(succeeded bool) {
	s.Lock()
	defer s.Unlock()
	s.stop()
	s.keep(succeeded)
}

func (s *screen) keep(done bool) {
	if done {
		s.draw("✓", "")
	} else {
		s.draw("·", s.progress.WaitingFor)
	}
	s.rows = 0
}

func (s *screen) draw(mark, reason string) {
	if s.progress.Step == "" {
		return
	}
	text := []string{fmt.Sprintf("  %s %s  %.1fs", mark, oneLine(s.progress.Step), time.Since(s.began).Seconds())}
	if reason != "" {
		text = append(text, "      "+oneLine(reason))
	}
	var erase string
	if s.rows > 0 {
		erase = fmt.Sprintf("\x1b[%dF\x1b[J", s.rows)
	}
	fmt.Fprintln(s.out, erase+strings.Join(text, "\n"))
	width, _, _ := term.GetSize(int(s.out.Fd())) // With no known width, no line wraps.
	s.rows = len(text)
	for _, line := range text {
		if width > 0 {
			s.rows += (utf8.RuneCountInString(line) - 1) / width
		}
	}
}
