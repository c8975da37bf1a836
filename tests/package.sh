#!/bin/bash
# Packages the three crates, and installs the binary from those archives alone, as from a registry that holds them.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

cargo package --locked --no-verify --target-dir "$work" -p skiperator -p skiperator-actors -p skiperator-crds
cargo vendor --quiet --locked --versioned-dirs "$work/registry"
for archive in "$work"/package/*.crate; do
  tar -xzf "$archive" -C "$work/registry"
  printf '{"files": {}, "package": "%s"}' "$(sha256sum <"$archive" | cut -d' ' -f1)" \
    >"$work/registry/$(basename "$archive" .crate)/.cargo-checksum.json"
done

cd "$work"
cargo install skiperator --locked --debug --root installed --config profile.dev.debug=false \
  --config 'source.crates-io.replace-with="packaged"' --config "source.packaged.directory='$work/registry'"
installed/bin/skiperator check --strict --complete "$OLDPWD/examples"
