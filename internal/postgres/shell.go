package postgres

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"github.com/holdfast-db/holdfast/internal/engine"
)

// Shell implements engine.Engine. The login goes in the environment, which other users cannot read as they can a command line.
func (Engine) Shell(ctx context.Context, login map[string][]byte, port uint16, authorityFile string, args []string) *exec.Cmd {
	psql := exec.CommandContext(ctx, "psql", args...)
	// A connection service would take precedence over all of these.
	psql.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "PGSERVICE=") })
	psql.Env = append(psql.Env,
		"PGHOST="+string(login[engine.KeyHost]), "PGHOSTADDR=127.0.0.1", "PGPORT="+strconv.Itoa(int(port)),
		"PGSSLMODE=verify-full", "PGSSLROOTCERT="+authorityFile, "PGGSSENCMODE=disable",
		"PGUSER="+string(login[engine.KeyUser]), "PGPASSWORD="+string(login[engine.KeyPassword]), "PGDATABASE="+string(login[engine.KeyDatabase]))
	return psql
}
