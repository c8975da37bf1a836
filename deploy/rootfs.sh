#!/bin/sh
# Usage: rootfs.sh BINARY FOLDER
# Lays out all that the image holds: the binary, the libraries that it links, and the public CAs.
set -eu
install -D -m 755 "$1" "$2/skiperator"
ldd "$1" | grep -o '/[^ ]*' | while read -r library; do
  install -D -m 755 "$library" "$2$library"
done
install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$2/etc/ssl/certs/ca-certificates.crt"
