apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: tabserve-decisions
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 20Gi }
