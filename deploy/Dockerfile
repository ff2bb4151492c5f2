# From the root of the repository: docker build --file deploy/Dockerfile --tag wsmb .

FROM rust:1.95-bookworm AS build
RUN apt-get update \
 && apt-get install --yes --no-install-recommends libssl-dev libxml2-dev libxslt1-dev pkg-config
WORKDIR /src
COPY . .
RUN cargo build --locked --release --package wsmb

FROM debian:bookworm-slim
# sqlite3 is for backups, and tzdata for the time zones of schedules. A new volume takes its owner from the folder here.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates libssl3 libxml2 libxslt1.1 sqlite3 tzdata \
 && rm -rf /var/lib/apt/lists/* \
 && groupadd --gid 10001 wsmb \
 && useradd --uid 10001 --gid wsmb --home-dir /var/lib/wsmb --shell /usr/sbin/nologin wsmb \
 && install --directory --owner wsmb --group wsmb --mode 0700 /var/lib/wsmb
COPY --from=build /src/target/release/wsmb /usr/bin/wsmb

# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
ENV WSMB_DATA=/var/lib/wsmb
VOLUME /var/lib/wsmb
# Mount the configuration here. Commands such as `wsmb queue` then find it too.
WORKDIR /etc/wsmb
EXPOSE 8080 9464
HEALTHCHECK --interval=10s --start-period=60s CMD ["bash", "-c", \
  "exec 3<>/dev/tcp/127.0.0.1/9464 && printf 'GET /readyz HTTP/1.0\\r\\n\\r\\n' >&3 && head -n 1 <&3 | grep -q ' 200 '"]
ENTRYPOINT ["wsmb"]
# Nothing outside a container can reach its loopback address, which is the bus's default.
CMD ["run", "--listen", "0.0.0.0:8080", "--admin", "0.0.0.0:9464"]
