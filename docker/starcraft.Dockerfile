# StarCraft II on top of either image. docs/docker.md says how to build it. Do not publish it.

ARG BASE=mact:cpu
FROM ${BASE}
USER 0
# Debian withdraws old versions, so a pin would soon break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl git unzip \
    && rm -rf /var/lib/apt/lists/*
# It is no secret: typing it is how the licence is accepted.
# hadolint ignore=DL3064
ARG SC2_PASSWORD
ENV SC2PATH=/opt/StarCraftII
COPY docker/install_starcraft.sh /opt/mact/
RUN /opt/mact/install_starcraft.sh
USER 1000:1000
