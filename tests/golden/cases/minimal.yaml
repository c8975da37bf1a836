# The least that can be written, in each kind of namespace.
apiVersion: v1
kind: Secret
metadata: {name: registry-login, namespace: skiperator-system}
stringData:
  token: dXNlcjpwYXNzd29yZA==
---
apiVersion: v1
kind: Namespace
metadata:
  name: sidecar
  labels: {istio.io/rev: default}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: app, namespace: sidecar}
spec:
  image: registry.example/app:1.0
  port: 8080
---
apiVersion: v1
kind: Namespace
metadata:
  name: unmeshed
  labels: {team: maps}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: app, namespace: unmeshed}
spec:
  image: registry.example/app:1.0
  port: 8080
