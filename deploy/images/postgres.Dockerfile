# PostgreSQL under Patroni, with pgBackRest.
#
# Debian trixie has PostgreSQL 17. For another major version, name a base that has its packages:
#   docker build -f deploy/images/postgres.Dockerfile --build-arg BASE=postgres:16-trixie --build-arg PG_MAJOR=16 .
ARG BASE=debian:trixie-slim
FROM ${BASE}
ARG PG_MAJOR=17

# Holdfast's pods run as user 26, which initdb must find in /etc/passwd.
# Python's bytecode stays in the image: without it Patroni compiles itself at every start.
RUN apt-get update \
 && export DEBIAN_FRONTEND=noninteractive \
 && apt-get install -y --no-install-recommends postgresql-common \
 && echo 'create_main_cluster = false' >>/etc/postgresql-common/createcluster.conf \
 && apt-get install -y --no-install-recommends postgresql-${PG_MAJOR} patroni python3-kubernetes pgbackrest ca-certificates catatonit \
 && groupmod --non-unique --gid 26 postgres \
 && usermod --uid 26 --gid 26 postgres \
 && rm -rf /var/lib/apt/lists/* /etc/ssl/private/* /etc/pgbackrest.conf

ENV PATH=/usr/lib/postgresql/${PG_MAJOR}/bin:/usr/local/bin:/usr/bin:/bin LANG=C.UTF-8
USER 26
ENTRYPOINT ["catatonit", "--"]
