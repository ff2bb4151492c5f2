# Draining machines takes one node at a time, as an update does.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: wsmb
  labels: {app.kubernetes.io/name: wsmb}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: wsmb}
