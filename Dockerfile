FROM python:3.12-slim

# git is for repository sources.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git openssh-client \
    && rm -rf /var/lib/apt/lists/*

COPY . /src
RUN pip install --no-cache-dir --constraint /src/constraints.txt "/src[postgres]"

RUN useradd --uid 10001 --create-home docent \
    && install -d -o docent -g docent -m 700 /data /cache
USER 10001

# /cache holds the models, so that a new container does not download them again.
ENV DOCENT_DATA_DIR=/data XDG_CACHE_HOME=/cache PYTHONUNBUFFERED=1
VOLUME ["/data", "/cache"]
WORKDIR /config
ENTRYPOINT ["docent"]
