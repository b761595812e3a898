# Both must be Debian with Node.js 24. The build's output is JavaScript only, so it runs on the builder's platform.
ARG BUILD_IMAGE=docker.io/library/node:24-bookworm-slim
ARG RUNTIME_IMAGE=docker.io/library/node:24-bookworm-slim

FROM --platform=$BUILDPLATFORM $BUILD_IMAGE AS tools
ARG TARGETARCH
# The checksums are from a copy of Helm's release notes for this version.
ARG HELM_URL=https://get.helm.sh
ARG HELM_VERSION=4.2.4
ARG HELM_SHA256_AMD64=c306b46f719b0a4da32d0f78ee21bf90ce8d602f15b22ab753f0674d1670a7f3
ARG HELM_SHA256_ARM64=564de2191b881e9f71b5606b25345821ea1682f06ab90499d3ab22b530176da1
# The checksums are those that several unrelated public projects pin for these two archives.
ARG KUSTOMIZE_URL=https://github.com/kubernetes-sigs/kustomize/releases/download
ARG KUSTOMIZE_VERSION=5.8.1
ARG KUSTOMIZE_SHA256_AMD64=029a7f0f4e1932c52a0476cf02a0fd855c0bb85694b82c338fc648dcb53a819d
ARG KUSTOMIZE_SHA256_ARM64=0953ea3e476f66d6ddfcd911d750f5167b9365aa9491b2326398e289fef2c142
# These too are pinned by unrelated public projects.
ARG SOPS_URL=https://github.com/getsops/sops/releases/download
ARG SOPS_VERSION=3.13.1
ARG SOPS_SHA256_AMD64=620a9d7e3352ababeca6908cea24a6e8b14ce89a448ddbd3f94f1ef3398f470a
ARG SOPS_SHA256_ARM64=19576fb1734dbf8fb77eda0cf0f3a2218f99bf4d33b814318e5e10d6babb9820
WORKDIR /downloads
ADD ${HELM_URL}/helm-v${HELM_VERSION}-linux-${TARGETARCH}.tar.gz helm.tar.gz
ADD ${KUSTOMIZE_URL}/kustomize/v${KUSTOMIZE_VERSION}/kustomize_v${KUSTOMIZE_VERSION}_linux_${TARGETARCH}.tar.gz kustomize.tar.gz
ADD ${SOPS_URL}/v${SOPS_VERSION}/sops-v${SOPS_VERSION}.linux.${TARGETARCH} sops
RUN set -eu; \
    case "$TARGETARCH" in \
      amd64) helm=$HELM_SHA256_AMD64 kustomize=$KUSTOMIZE_SHA256_AMD64 sops=$SOPS_SHA256_AMD64 ;; \
      arm64) helm=$HELM_SHA256_ARM64 kustomize=$KUSTOMIZE_SHA256_ARM64 sops=$SOPS_SHA256_ARM64 ;; \
      *) echo "no checksums for the architecture '$TARGETARCH'; build for amd64 or arm64" >&2; exit 1 ;; \
    esac; \
    printf '%s  %s\n' "$helm" helm.tar.gz "$kustomize" kustomize.tar.gz "$sops" sops | sha256sum --check --strict; \
    mkdir /tools; \
    install --mode 755 sops /tools/; \
    tar --extract --no-same-owner --file helm.tar.gz --directory /tools --strip-components 1 "linux-$TARGETARCH/helm"; \
    tar --extract --no-same-owner --file kustomize.tar.gz --directory /tools kustomize

FROM --platform=$BUILDPLATFORM $BUILD_IMAGE AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund && chmod +x dist/cli/main.js

FROM $RUNTIME_IMAGE
# ssh refuses to run for a user with no passwd entry. tini reaps what a git that was cut off leaves behind.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git openssh-client tini \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 65532 windvane \
    && useradd --uid 65532 --gid 65532 --no-log-init --home-dir /nonexistent --shell /usr/sbin/nologin windvane \
    && ln -s /app/dist/cli/main.js /usr/local/bin/windvane
COPY --from=tools /tools/ /usr/local/bin/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
COPY package.json LICENSE /app/
LABEL org.opencontainers.image.title="Windvane" \
      org.opencontainers.image.licenses="Apache-2.0"
ENV NODE_ENV=production
# Node.js 24 would otherwise keep up to 128 MiB for short-lived objects.
ENV NODE_OPTIONS=--max-semi-space-size=16
# A number, so that the kubelet can check runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["tini", "--", "windvane"]
CMD ["run"]
