# Publishes under the GitHub repository's own name: the image and the chart to its container registry, and the
# package, the chart and the manifests as files of a release.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  kind:
    uses: ./.github/workflows/kind.yaml

  publish:
    needs: [ci, kind]
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@11d5960a326750d5838078e36cf38b85af677262 # v4.4.0
        with:
          persist-credentials: false
      - uses: actions/setup-node@49933ea5288caeca8642d1e84afbd3f7d6820020 # v4.4.0
        with:
          node-version: 24
      - uses: azure/setup-helm@1a275c3b69536ee54be43f2070a358922e12c8d4 # v4.3.1
        with:
          version: v4.2.4

      - name: Derive the names
        run: |
          version=$(node --print 'require("./package.json").version')
          if [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but package.json has version $version"
            exit 1
          fi
          echo "VERSION=$version" >> "$GITHUB_ENV"
          echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}" >> "$GITHUB_ENV"

      - name: Build the package, the chart and the manifests
        run: |
          mkdir --parents "$RUNNER_TEMP/files"
          npm ci
          npm pack --pack-destination "$RUNNER_TEMP/files"
          sed --in-place "s|repository: localhost/windvane|repository: $IMAGE|" charts/windvane/values.yaml
          npm run generate
          grep --quiet "$IMAGE:$VERSION" deploy/operator.yaml
          kubectl kustomize deploy > "$RUNNER_TEMP/files/install.yaml"
          helm package charts/windvane --destination "$RUNNER_TEMP"
          mv "$RUNNER_TEMP/windvane-$VERSION.tgz" "$RUNNER_TEMP/files/windvane-chart-$VERSION.tgz"

      - uses: docker/setup-qemu-action@c7c53464625b32c7a7e944ae62b3e17d2b600130 # v3.7.0
      - uses: docker/setup-buildx-action@8d2750c68a42422c14e847fe6c8ac0403b4cbd6f # v3.12.0
      - uses: docker/login-action@c94ce9fb468520275223c153574b00df6fe4bcc9 # v3.7.0
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - uses: docker/build-push-action@10e90e3645eae34f1e60eeb005ba3a3d33f178e8 # v6.19.2
        with:
          context: .
          platforms: linux/amd64,linux/arm64
          push: true
          tags: ${{ env.IMAGE }}:${{ env.VERSION }}
          labels: |
            org.opencontainers.image.source=${{ github.server_url }}/${{ github.repository }}
            org.opencontainers.image.revision=${{ github.sha }}
            org.opencontainers.image.version=${{ env.VERSION }}

      - name: Publish the chart and the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          helm registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          helm push "$RUNNER_TEMP/files/windvane-chart-$VERSION.tgz" "oci://$IMAGE/charts"
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes "$RUNNER_TEMP"/files/*
