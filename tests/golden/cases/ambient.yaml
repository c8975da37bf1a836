# Ambient mode opens the tunnel on both sides.
apiVersion: v1
kind: Namespace
metadata:
  name: ambient
  labels: {istio.io/dataplane-mode: ambient}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: caller, namespace: ambient}
spec:
  image: registry.example/app:1.0
  port: 8080
  replicas: 0
  accessPolicy: {outbound: {rules: [{application: target}]}}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: target, namespace: ambient}
spec:
  image: registry.example/app:1.0
  port: 8080
  ingresses: [ambient.example.com]
  authorizationSettings: {allowAll: true}
  accessPolicy: {inbound: {rules: [{application: caller}]}}
