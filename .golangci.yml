version: "2"
run:
  build-tags: [cluster]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/holdfast-db/holdfast]
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nilnesserr, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    depguard:
      rules:
        api:
          files: ["**/api/v1alpha1/*.go", "!$test"]
          deny:
            - {pkg: github.com/holdfast-db/holdfast, desc: the types stand alone}
        workflows:
          files: ["**/workflows/*.go", "!$test"]
          deny:
            - {pkg: k8s.io/client-go, desc: a workflow does no I/O}
            - {pkg: sigs.k8s.io/controller-runtime, desc: a workflow does no I/O}
            - {pkg: github.com/holdfast-db/holdfast/k8s, desc: a workflow does no I/O}
            - {pkg: github.com/jackc/pgx, desc: a workflow does no I/O}
        activities:
          files: ["**/activities/*.go"]
          deny:
            - {pkg: github.com/holdfast-db/holdfast/workflows, desc: an activity does not know its workflow}
        k8s:
          files: ["**/k8s/*.go", "!$test"]
          deny:
            - {pkg: go.temporal.io, desc: k8s knows no workflow}
            - {pkg: github.com/jackc/pgx, desc: k8s knows no database}
        starter:
          files: ["**/starter/*.go"]
          deny:
            - {pkg: github.com/holdfast-db/holdfast/activities, desc: a client runs no step itself}
            - {pkg: go.temporal.io, desc: a client needs only Kubernetes}
        engine-neutral:
          files: ["!**/internal/engines/*.go", "!**/internal/postgres/**", "!**/internal/mongodb/**", "!**/e2e/**", "!$test"]
          deny:
            - {pkg: github.com/holdfast-db/holdfast/internal/postgres, desc: internal/engines is the one place that picks an engine}
            - {pkg: github.com/holdfast-db/holdfast/internal/mongodb, desc: internal/engines is the one place that picks an engine}
            - {pkg: go.mongodb.org, desc: only the engine knows its driver}
            - {pkg: github.com/holdfast-db/holdfast/internal/patroni, desc: only the engine knows its tools}
            - {pkg: github.com/holdfast-db/holdfast/internal/pgbouncer, desc: only the engine knows its tools}
            - {pkg: github.com/holdfast-db/holdfast/internal/pgbackrest, desc: only the engine knows its tools}
