# From the repository's root: docker build -f deploy/Dockerfile -t skiperator .
FROM docker.io/library/rust:1.95-slim-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked -p skiperator && deploy/rootfs.sh target/release/skiperator /rootfs

FROM scratch
COPY --from=build /rootfs /
USER 65532:65532
EXPOSE 8081 8181 9443
ENTRYPOINT ["/skiperator"]
