# One image for every service. Build it from the repository's root: make image
ARG BASE=debian:trixie-slim

FROM ${BASE} AS system
# A base that has these already needs no network.
RUN packages="ca-certificates git python3 tini"; \
    dpkg -s $packages >/dev/null 2>&1 \
    || { apt-get update && apt-get install -y --no-install-recommends $packages && rm -rf /var/lib/apt/lists/*; }

FROM system AS build
RUN dpkg -s python3-venv >/dev/null 2>&1 \
    || { apt-get update && apt-get install -y --no-install-recommends python3-venv; }
# PIP_NO_INDEX=1 installs from deploy/wheels alone.
ARG PIP_NO_INDEX=0
ARG PIP_INDEX_URL
ENV PIP_FIND_LINKS=/wheels PIP_ONLY_BINARY=:all: PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
COPY deploy/wheels /wheels
COPY requirements.txt /source/
# pip compiles the bytecode, which a read-only file system could not keep.
RUN python3 -m venv /opt/prparty && /opt/prparty/bin/pip install -q --no-deps -r /source/requirements.txt
COPY pyproject.toml README.md /source/
COPY prompts /source/prompts
COPY fixtures /source/fixtures
COPY services /source/services
RUN /opt/prparty/bin/pip install -q --no-deps /source && /opt/prparty/bin/pip uninstall -q -y pip

FROM system
RUN useradd --uid 10001 --user-group --home-dir /var/lib/prparty --shell /usr/sbin/nologin prparty \
    && install -d -o prparty -g root -m 770 /var/lib/prparty
COPY --from=build /opt/prparty /opt/prparty
ENV PATH=/opt/prparty/bin:$PATH PRPARTY_HOME=/var/lib/prparty LANG=C.UTF-8 PYTHONDONTWRITEBYTECODE=1
USER 10001:10001
WORKDIR /var/lib/prparty
EXPOSE 8080 50051
# tini reaps the helpers of a git that was ended, and lets SIGTERM stop a service that is still starting.
ENTRYPOINT ["tini", "--", "prparty"]
CMD ["serve", "--grpc", "0.0.0.0:50051", "--http", "0.0.0.0:8080"]
