apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: tabserve-models
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: { storage: 1Gi }
