# Registry logins of a resource's own.
apiVersion: v1
kind: Namespace
metadata: {name: pull-secrets}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: app, namespace: pull-secrets}
spec:
  image: registry.example/app:1.0
  imagePullSecrets: [{name: first}, {name: second}]
  port: 8080
  replicas: 1
---
apiVersion: skiperator.kartverket.no/v1beta1
kind: SKIPJob
metadata: {name: once, namespace: pull-secrets}
spec:
  image: registry.example/app:1.0
  imagePullSecrets: [{name: first}]
