# An internal service. There is no `admin`, so `skiperator graph` shows that rule as dangling.
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata:
  name: api
  namespace: team-b
spec:
  image: nginxinc/nginx-unprivileged:1.27
  port: 8080
  replicas: 2
  readiness:
    path: /
    port: main
  accessPolicy:
    inbound:
      rules:
        - application: web
          namespace: team-a
        - application: report-skipjob
        - application: admin
