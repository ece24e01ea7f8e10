FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN release/build.sh /driftgate

FROM scratch
LABEL org.opencontainers.image.title="driftgate" org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /driftgate /driftgate
USER 65532:65532
ENTRYPOINT ["/driftgate"]
CMD ["serve"]
