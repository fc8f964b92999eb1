# From the repository's root: docker build -f packaging/Dockerfile -t rbac-probe .
# Alpine's Rust links statically, so the image needs no libraries and no shell.
FROM rust:1-alpine AS build
RUN apk add --no-cache bash ca-certificates musl-dev
WORKDIR /src
COPY . .
RUN cargo build --release --locked && scripts/notices >THIRD-PARTY-NOTICES
RUN install -d -m 1777 /empty/tmp

FROM scratch
# For a registry, or an API server, whose certificate comes from a public authority.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/LICENSE /src/THIRD-PARTY-NOTICES /src/target/release/kubectl-rbac_probe /
# An archive that is compressed, or on standard input, is copied there.
COPY --from=build /empty/ /
# A number, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/kubectl-rbac_probe"]
