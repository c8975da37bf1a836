name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Build the image, and take the binary from it
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-$ARCH
          docker build -f deploy/Dockerfile -t "$image" .
          test "$(docker run --rm "$image" --version)" = "skiperator ${GITHUB_REF_NAME#v}"
          docker push "$image"
          docker cp "$(docker create "$image"):/skiperator" skiperator
          tar -czf "skiperator-linux-$ARCH.tar.gz" skiperator LICENSE
      - uses: actions/upload-artifact@v4
        with:
          name: linux-${{ matrix.arch }}
          path: "*.tar.gz"

  macos:
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95 && cargo build --release --locked -p skiperator
      - run: tar -czf skiperator-darwin-arm64.tar.gz LICENSE -C target/release skiperator
      - uses: actions/upload-artifact@v4
        with:
          name: darwin-arm64
          path: "*.tar.gz"

  publish:
    needs: [build, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v4
      - uses: azure/setup-helm@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Publish the image for both architectures, the chart and the binaries
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          version=${GITHUB_REF_NAME#v} repository=ghcr.io/${GITHUB_REPOSITORY,,}
          docker buildx imagetools create -t "$repository:$version" "$repository:$version"-{amd64,arm64}
          sed -i "s|^  repository: .*|  repository: $repository|" deploy/chart/values.yaml
          helm package deploy/chart --version "$version" --app-version "$version" -d dist
          helm push "dist/skiperator-$version.tgz" "oci://$repository/charts"
          (cd dist && sha256sum -- * >../SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" dist/* SHA256SUMS --generate-notes
