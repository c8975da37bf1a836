#!/bin/bash
# Usage: hardened.sh BINARY [ARG...]
# Runs the operator as the suite's `hardened` tests need it, in a throwaway cluster: it replaces config.json.
set -euo pipefail
config='{"isDeployment": true, "enableLocallyBuiltImages": true, "clusterCIDRExclusionEnabled": true,
  "clusterCIDRMap": {"clusters": [{"name": "outside", "controlPlaneCIDRs": ["'${MESH_OUTSIDE:?}'/32"]}]}}'
kubectl create configmap skiperator-config -n skiperator-system --from-literal=config.json="$config" \
  --dry-run=client -o yaml | kubectl apply --server-side --force-conflicts -f -
exec "$@" --hostname-conflicts=refuse \
  --wildcard-certificate="wild.${MESH_DOMAIN:-traffic.test}=traffic-wildcard"
