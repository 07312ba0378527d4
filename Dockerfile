# docker build -t methloom:0.2.0 .
FROM python:3.14-slim-bookworm

# Nextflow measures its tasks with ps.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends procps \
    && rm -rf /var/lib/apt/lists/*

RUN --mount=target=/source pip install --no-cache-dir /source

# There is no entry point, because Galaxy and Nextflow start a shell.
RUN useradd --create-home --uid 1000 methloom
USER 1000
WORKDIR /home/methloom
CMD ["methloom", "--help"]
