# Rules in both directions, and Google Cloud.
apiVersion: v1
kind: Namespace
metadata:
  name: access
  labels: {istio.io/rev: default, zone: access}
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: app, namespace: access}
spec:
  image: registry.example/app:1.0
  port: 8080
  accessPolicy:
    inbound:
      rules:
        - application: target
        - {application: caller, namespace: elsewhere, ports: [{port: 7000, endPort: 7010, protocol: UDP}]}
        - {application: caller, namespacesByLabel: {zone: access}}
    outbound:
      rules:
        - {application: target, namespacesByLabel: {zone: access}}
        - {application: queue, namespace: elsewhere, ports: [{port: 9000, endPort: 9005, protocol: TCP}, {port: 53}]}
      external:
        - host: "*.example.org"
        - {host: db.example.org, ip: 10.1.2.3, ports: [{name: sql, port: 5432, protocol: TCP}]}
  gcp:
    auth: {serviceAccount: reader@project.iam.gserviceaccount.com}
    cloudSqlProxy:
      connectionName: project:europe-north1:db
      ip: 10.9.8.7
      serviceAccount: db@project.iam.gserviceaccount.com
      publicIP: true
      version: 2.16.0
---
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata: {name: target, namespace: access}
spec:
  image: registry.example/app:1.0
  port: 5353
  appProtocol: udp
  replicas: 1
  accessPolicy: {inbound: {rules: [{application: app}]}}
