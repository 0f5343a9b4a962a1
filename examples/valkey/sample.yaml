apiVersion: example.com/v1
kind: Valkey
metadata:
  name: cache
spec:
  replicas: 3
  resources:
    limits:
      memory: 256Mi
  storage:
    accessModes: [ReadWriteOnce]
    resources:
      requests:
        storage: 1Gi
  backup:
    schedule: 0 3 * * 0
    timeZone: Europe/Paris
    claimName: backups
