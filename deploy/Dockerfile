# Registra with a local Spark. From the repository's root:
#   docker build -f deploy/Dockerfile -t registra .
#   docker run -v "$PWD:/data" registra run pages/ --lake out/
FROM python:3.11-slim-bookworm
RUN apt-get update && apt-get install -y --no-install-recommends openjdk-17-jre-headless libgomp1 procps \
    && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml README.md requirements/spark-4.1.txt /src/
COPY lib /src/lib
RUN pip install --no-cache-dir --constraint /src/spark-4.1.txt "/src[s3]"
WORKDIR /data
ENTRYPOINT ["registra"]
