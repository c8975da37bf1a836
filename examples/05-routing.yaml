# One path of a hostname, served by the API.
apiVersion: skiperator.kartverket.no/v1alpha1
kind: Routing
metadata:
  name: partners
  namespace: team-b
spec:
  hostname: partners.example.com
  routes:
    - pathPrefix: /orders/
      targetApp: api
      rewriteUri: true
