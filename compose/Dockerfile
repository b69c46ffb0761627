# From the top of the checkout: docker build --file compose/Dockerfile --tag swarmcli-cd:0.1.0 .

# Any Debian image with Python 3.11 or newer, and any image with the official sops program.
ARG PYTHON_IMAGE=python:3.13-slim-trixie
ARG SOPS_IMAGE=ghcr.io/getsops/sops:v3.13.2-alpine

FROM ${SOPS_IMAGE} AS sops

FROM ${PYTHON_IMAGE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python3 -m venv /opt/swarmcli-cd
COPY requirements.txt /source/
RUN /opt/swarmcli-cd/bin/pip install --requirement /source/requirements.txt
COPY . /source/
RUN /opt/swarmcli-cd/bin/pip install --no-deps /source

FROM ${PYTHON_IMAGE}
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git openssh-client tini \
    && rm -rf /var/lib/apt/lists/*
COPY --from=sops /usr/local/bin/sops /usr/local/bin/sops
COPY --from=build /opt/swarmcli-cd /opt/swarmcli-cd
# Stack files written for the Go controller call /swarmcli-cd.
RUN ln -s /opt/swarmcli-cd/bin/swarmcli-cd /swarmcli-cd \
    && ln -s /opt/swarmcli-cd/bin/swarmcli-cd /usr/local/bin/swarmcli-cd

LABEL org.opencontainers.image.title="swarmcli-cd" \
      org.opencontainers.image.description="A GitOps controller for Docker Swarm" \
      org.opencontainers.image.licenses="Apache-2.0"
HEALTHCHECK --interval=10s --timeout=10s --start-period=2m CMD ["/swarmcli-cd", "healthcheck"]
# A fetch that is killed leaves orphans, which only an init process collects.
ENTRYPOINT ["tini", "--", "/swarmcli-cd"]
CMD ["controller"]
