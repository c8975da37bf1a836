# A public site that calls another team's API and one host on the internet.
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Application
metadata:
  name: web
  namespace: team-a
spec:
  image: nginxinc/nginx-unprivileged:1.27
  port: 8080
  ingresses:
    - shop.example.com
  accessPolicy:
    outbound:
      rules:
        - application: api
          namespace: team-b
      external:
        - host: payments.example.org
