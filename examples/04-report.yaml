# A job that calls the API every night.
apiVersion: skiperator.kartverket.no/v1beta1
kind: SKIPJob
metadata:
  name: report
  namespace: team-b
spec:
  image: busybox:1.37
  command: [wget, -qO-, "http://api:8080/"]
  cron:
    schedule: "0 3 * * *"
    timeZone: Europe/Oslo
  accessPolicy:
    outbound:
      rules:
        - application: api
