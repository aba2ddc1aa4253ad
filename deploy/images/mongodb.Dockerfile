# MongoDB with mongodump and mongorestore, from conda-forge. MongoDB is under the Server Side Public License.
#
#   docker build -f deploy/images/mongodb.Dockerfile --build-arg MONGODB_VERSION=8.0 -t localhost/holdfast-mongodb:8.0 .
ARG MAMBA_BASE=mambaorg/micromamba:2
ARG BASE=debian:trixie-slim
FROM ${MAMBA_BASE} AS packages
ARG MONGODB_VERSION=8.0
USER root
RUN micromamba create -y -q -p /opt/mongodb --override-channels -c conda-forge mongodb=${MONGODB_VERSION} mongo-tools \
 && cd /opt/mongodb \
 && find bin -mindepth 1 ! -name mongod ! -name mongodump ! -name mongorestore -delete \
 && rm -rf include share man lib/*.a

FROM ${BASE}
COPY --from=packages /opt/mongodb /opt/mongodb
ENV PATH=/opt/mongodb/bin:/usr/bin:/bin SSL_CERT_FILE=/opt/mongodb/ssl/cacert.pem
USER 999
