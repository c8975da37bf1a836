# Two teams, each with a namespace whose pods get an Istio sidecar.
apiVersion: v1
kind: Namespace
metadata:
  name: team-a
  labels:
    istio.io/rev: default
    team: storefront
---
apiVersion: v1
kind: Namespace
metadata:
  name: team-b
  labels:
    istio.io/rev: default
    team: orders
