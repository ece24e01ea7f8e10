FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
# Naming the target keeps the static flag away from procedural macros.
RUN target="$(rustc --print host-tuple)" \
 && RUSTFLAGS="-C target-feature=+crt-static" cargo build --locked --release --bin driftgate --target "$target" \
 && cp "target/$target/release/driftgate" /driftgate

FROM scratch
LABEL org.opencontainers.image.title="driftgate" org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /driftgate /driftgate
USER 65532:65532
ENTRYPOINT ["/driftgate"]
CMD ["serve"]
