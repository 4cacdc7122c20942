# One image for Kubeflow's steps and Dataflow's workers:
#   docker build --tag IMAGE .
# For GPUs, add --build-arg CUDA=1.
FROM python:3.13-slim-trixie

# Dataflow starts a worker through this program. Its version must be the lock file's.
COPY --from=apache/beam_python3.13_sdk:2.79.0 /opt/apache/beam /opt/apache/beam

COPY requirements/tfx-1.21.txt /tmp/requirements.txt
ARG CUDA=
# g++ builds pyfarmhash, which TFDV needs and which has no wheel.
RUN apt-get update && apt-get install -y --no-install-recommends g++ \
    && pip install --no-cache-dir uv \
    && uv pip install --system --no-cache --compile-bytecode --no-deps -r /tmp/requirements.txt \
    && apt-get purge -y --auto-remove g++ && rm -r /var/lib/apt/lists/* \
    && if [ -n "$CUDA" ]; then \
        uv pip install --system --no-cache -c /tmp/requirements.txt "tensorflow[and-cuda]"; \
    fi

COPY pyproject.toml setup.py README.md /src/
COPY tfx_vision /src/tfx_vision
RUN uv pip install --system --no-cache --compile-bytecode --no-deps /src && rm -r /src

# Kubeflow's steps name their own command.
ENTRYPOINT ["/opt/apache/beam/boot"]
