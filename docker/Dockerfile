# docs/docker.md says how to build these. DEVICE is cpu or cuda.
ARG DEVICE=cpu

FROM node:20-bookworm-slim AS omniboard
RUN npm install --global omniboard@2.16.1
USER 1000:1000
ENTRYPOINT ["omniboard"]

FROM python:3.11-slim-bookworm AS base
ENV PIP_NO_CACHE_DIR=1
WORKDIR /opt/mact
COPY constraints.txt ./

FROM base AS cpu
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --requirement constraints.txt --index-url "$TORCH_INDEX"

FROM base AS cuda
# PyPI's torch brings its own CUDA libraries. The host needs only a driver. torch.compile needs gcc.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/* && pip install --requirement constraints.txt

FROM ${DEVICE} AS trainer
WORKDIR /opt/mact
COPY pyproject.toml README.md LICENSE ./
COPY src src
RUN pip install --no-cache-dir --constraint constraints.txt . && install -d -m 777 /experiments
# It may run as any user, so that results belong to the host's. That one has no name and no home.
ENV HOME=/tmp USER=mact NUMBA_CACHE_DIR=/tmp/numba PYTHONUNBUFFERED=1
WORKDIR /experiments
USER 1000:1000
ENTRYPOINT ["mact"]
CMD ["doctor"]
