# Paths and helpers that the scripts in this folder share.
set -euo pipefail
shopt -s inherit_errexit

LOCAL=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
REPO=${LOCAL%/deploy/local}
CLUSTER=$LOCAL/cluster
STATE=$(readlink -m "${HOLDFAST_LOCAL_HOME:-/var/tmp/holdfast}") # kept between runs: tools and images
RUN=$STATE/run                                                  # removed by `down`
CALLER_PATH=$PATH
TEMPORAL_VERSION=1.7.0

export HOLDFAST_LOCAL_HOME=$STATE CGO_ENABLED=0
export PATH=$STATE/conda/bin:$STATE/deb/usr/bin:$STATE/bin:$PATH:/usr/sbin:/sbin

say() { echo "==> $*" >&2; }
die() { echo "${0##*/}: $*" >&2; exit 1; }
need() { command -v "$1" >/dev/null || die "$1 is not on PATH: $2"; }
need_go() { need go "install Go $(awk '$1 == "go" {print $2}' "$REPO/go.mod") or later"; }
need_root() { ((EUID == 0)) || die "the local cluster needs root; to use a cluster you already have, run 'make demo CONTEXT=name'"; }

# until_ok COMMAND...: repeats a command until it succeeds, for at most 90 seconds.
until_ok() {
  local deadline=$((SECONDS + 90))
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || { "$@" >&2 && return; die "gave up on: $* (logs are in $RUN/log)"; }
    sleep 0.2
  done
}

# await PID...: waits for background jobs, and fails if any of them did.
await() {
  local pid failed=0
  for pid; do wait "$pid" || failed=1; done
  return $failed
}
