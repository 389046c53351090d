# From the repository's root: docker build -f deploy/Dockerfile -t grapevine:local .

# Any image with Go on its PATH. It needs no shell, since every RUN is in exec form.
ARG BUILDER=golang:1.26

FROM ${BUILDER} AS build
ENV CGO_ENABLED=0
# This makes the empty data folder that is copied below.
WORKDIR /out/data
WORKDIR /src
COPY go.mod go.sum ./
RUN ["go", "mod", "download"]
COPY . .
# What --version, INFO and the metrics report.
ARG VERSION=devel
ENV GOFLAGS=-ldflags=-X=github.com/grapevine-pubsub/grapevine/internal/version.stamp=${VERSION}
RUN ["go", "build", "-trimpath", "-o", "/out/grapevine", "./cmd/grapevine"]

FROM scratch
COPY --from=build /out/grapevine /usr/local/bin/grapevine
# A new volume on /data takes this owner.
COPY --from=build --chown=65532:65532 /out/data /data
# A number, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
ENV PATH=/usr/local/bin GRAPEVINE_BIND=0.0.0.0 GRAPEVINE_DIR=/data
EXPOSE 6379 7946 7946/udp 8379
# The check sees the container's environment, but not its arguments.
HEALTHCHECK --interval=5s --timeout=5s --start-period=1m CMD ["grapevine", "health"]
ENTRYPOINT ["grapevine"]
