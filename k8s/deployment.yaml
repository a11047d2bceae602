# The nodes, which keep nothing of their own. Both ports use TLS.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: muninn
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app: muninn}
  template:
    metadata:
      labels: {app: muninn}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 50 # preStop, server.drain_timeout, and 15 s to store what waits.
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: muninn}
      containers:
        - name: muninn
          image: muninn:0.2.0 # Replace it with the name that you pushed your build under.
          args: [serve]
          env:
            - {name: MUNINN_CONFIG, value: /etc/muninn/muninn.toml}
          ports:
            - {name: rest, containerPort: 3000}
            - {name: grpc, containerPort: 50051}
          startupProbe:
            httpGet: {scheme: HTTPS, port: rest, path: /api/healthz}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          # It does not ask the store, since restarting the nodes would not bring a database back.
          livenessProbe:
            httpGet: {scheme: HTTPS, port: rest, path: /api/healthz}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {scheme: HTTPS, port: rest, path: /api/readyz}
            periodSeconds: 5
            timeoutSeconds: 4 # The node gives the store 2 s.
            failureThreshold: 2
          lifecycle:
            preStop: # The node stops accepting at SIGTERM, so the Service must have dropped it by then.
              exec:
                command: [sleep, "5"]
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/muninn, readOnly: true}
            - {name: secrets, mountPath: /run/secrets/muninn, readOnly: true}
            - {name: tls, mountPath: /run/secrets/tls, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: muninn}
        - name: secrets
          secret:
            secretName: muninn
            defaultMode: 0440
            items: # Not the superuser's password.
              - {key: database_url, path: database_url}
        - name: tls
          secret: {secretName: muninn-tls, defaultMode: 0440}
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: muninn
spec:
  selector: {app: muninn}
  ports:
    - {name: rest, port: 3000, targetPort: rest, appProtocol: https}
    - {name: grpc, port: 50051, targetPort: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: muninn
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: muninn}
