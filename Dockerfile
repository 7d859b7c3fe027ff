# The program with its workers and its web page: docker build -t tributary:0.1.0 .
FROM node:22-bookworm-slim AS node

FROM rust:1.95-bookworm AS build
COPY --from=node /usr/local /usr/local
WORKDIR /source
COPY . .
RUN cargo build --release --locked -p tributary --features runtime && strip target/release/tributary

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 7470 tributary && install -d -o tributary /data
COPY --from=build /source/target/release/tributary /usr/local/bin/
USER 7470
WORKDIR /data
EXPOSE 7470
ENTRYPOINT ["tributary"]
CMD ["--help"]
