apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: wsmb
  labels: {app.kubernetes.io/name: wsmb}
spec:
  serviceName: wsmb-admin
  # Each pod has a store of its own, so a second one would not know the first one's dedupe keys or order.
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: wsmb}
  template:
    metadata:
      labels: {app.kubernetes.io/name: wsmb}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 90
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: wsmb
          image: wsmb
          args: [run, --watch]
          ports:
            - {name: http, containerPort: 8080}
            - {name: admin, containerPort: 9464}
          # For ${NAME} in wsmb.yaml.
          envFrom:
            - secretRef: {name: wsmb, optional: true}
          # The ports open once the contracts are loaded and the store is checked.
          startupProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # SIGTERM closes the traffic port at once, and the Service takes a moment to stop sending to it.
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/wsmb, readOnly: true}
            - {name: store, mountPath: /var/lib/wsmb}
      volumes:
        - name: config
          configMap: {name: wsmb}
  volumeClaimTemplates:
    # It must be a disk, not a network file system, and outlives the StatefulSet.
    - metadata:
        name: store
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
