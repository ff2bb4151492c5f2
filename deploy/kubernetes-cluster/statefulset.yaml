apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: wsmb
spec:
  replicas: 3
  # No node needs another, so one that cannot start must not hold back the rest.
  podManagementPolicy: Parallel
  # One pod at a time, and the next only when its successor has been ready for a while.
  updateStrategy: {type: RollingUpdate}
  minReadySeconds: 10
  template:
    spec:
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: wsmb}
      containers:
        - name: wsmb
          # Named one by one, so that no pod starts without them.
          env:
            - name: DATABASE
              valueFrom:
                secretKeyRef: {name: wsmb, key: DATABASE}
            - name: WSMB_TOKEN
              valueFrom:
                secretKeyRef: {name: wsmb, key: WSMB_TOKEN}
  volumeClaimTemplates:
    # Only for the snapshots of contracts, with which a node starts while a back end is down.
    - metadata:
        name: store
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
