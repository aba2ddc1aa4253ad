# PgBouncer, apart from PostgreSQL so that a new server image restarts no pooler.
#
#   docker build -f deploy/images/pgbouncer.Dockerfile -t localhost/holdfast-pgbouncer:1 .
ARG BASE=debian:trixie-slim
FROM ${BASE}
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends pgbouncer \
 && rm -rf /var/lib/apt/lists/* /etc/ssl/private/* /etc/pgbouncer

ENV PATH=/usr/sbin:/usr/bin:/bin
USER 26
