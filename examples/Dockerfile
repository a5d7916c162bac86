# Any image with glibc 2.17 or newer will do. From the root of the checkout:
#   scripts/package
#   docker build --file examples/Dockerfile --tag watched .
#   docker run --gpus all --volume "$PWD/logs:/logs" watched
FROM python:3.12-slim

# libdw gives C++ frames their lines, and libunwind makes them cheap. Both are optional.
RUN apt-get update && apt-get install -y --no-install-recommends libdw1 libunwind8 && rm -rf /var/lib/apt/lists/*
COPY build/dist/*.whl /tmp/wheels/
RUN pip install --no-cache-dir torch /tmp/wheels/*.whl

WORKDIR /app
COPY examples/train.py .

# `docker run --env NANWATCH_ENABLE=0` runs the same image unwatched.
ENV NANWATCH_OUTPUT_DIR=/logs
ENTRYPOINT ["nanwatch", "run", "--"]
CMD ["python", "train.py"]
