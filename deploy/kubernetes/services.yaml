apiVersion: v1
kind: Service
metadata:
  name: wsmb
  labels: {app.kubernetes.io/name: wsmb}
spec:
  selector: {app.kubernetes.io/name: wsmb}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
# Apart from the traffic port, so that exposing that does not expose this.
apiVersion: v1
kind: Service
metadata:
  name: wsmb-admin
  labels: {app.kubernetes.io/name: wsmb}
spec:
  clusterIP: None
  # A bus that drains is not ready, and is still worth watching.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: wsmb}
  ports:
    - {name: admin, port: 9464, targetPort: admin}
