# The holdfast program, which is both the worker and the CLI.
#
#   docker build -f deploy/images/worker.Dockerfile --build-arg VERSION=v0.1.0 -t localhost/holdfast:dev .
ARG GO_BASE=golang:1.26
FROM ${GO_BASE} AS build
ARG VERSION=dev
# Go's build cache is keyed by path: a build that mounts the host's cache sets this to the host's checkout.
ARG SRC=/src
WORKDIR ${SRC}
COPY . .
RUN CGO_ENABLED=0 go build -o /holdfast \
    -ldflags "-s -w -X github.com/holdfast-db/holdfast/internal/version.Version=${VERSION}" ./cmd/holdfast

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /holdfast /holdfast
USER 65532:65532
ENTRYPOINT ["/holdfast"]
