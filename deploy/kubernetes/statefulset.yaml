apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: grapevine
  labels:
    app.kubernetes.io/name: grapevine
spec:
  replicas: 3
  serviceName: grapevine-mesh
  # No node needs another in order to start. Updates still go one pod at a time.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      app.kubernetes.io/name: grapevine
  template:
    metadata:
      labels:
        app.kubernetes.io/name: grapevine
    spec:
      # Service links would set GRAPEVINE_PORT and others, which are the names of settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      # Covers the preStop pause, 8 seconds of draining and the last sync of the files.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          # DoNotSchedule makes the spread a requirement, and lets pods wait for it.
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: grapevine
      containers:
        - name: grapevine
          image: grapevine
          args:
            - --name=$(POD_NAME)
            - --advertise=$(POD_IP)
            - --join=grapevine-mesh
            - --appendonly=yes
            - --maxmemory=256mb
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: POD_IP
              valueFrom:
                fieldRef:
                  fieldPath: status.podIP
            # Not arguments, so that `kubectl exec ... -- grapevine status` finds the password.
            - name: GRAPEVINE_REQUIREPASS_FILE
              value: /secrets/password
            - name: GRAPEVINE_CLUSTER_KEY_FILE
              value: /secrets/cluster-key
            # Makes Go collect garbage harder before the memory limit is reached.
            - name: GOMEMLIMIT
              value: 900MiB
          ports:
            - {name: redis, containerPort: 6379, protocol: TCP}
            - {name: mesh-tcp, containerPort: 7946, protocol: TCP}
            - {name: mesh-udp, containerPort: 7946, protocol: UDP}
            - {name: http, containerPort: 8379, protocol: TCP}
          # /healthz passes while the files load, so a long load is not cut short. It fails once
          # the engine has been stuck for 30 seconds, and this restarts the node within 30 more.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            # Gives clients time to reconnect before an update takes the next pod. Kubernetes
            # 1.30 to 1.33 ignore minReadySeconds under the Parallel policy.
            initialDelaySeconds: 10
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 3
          lifecycle:
            # Keeps serving until the Service has stopped sending new clients here.
            preStop:
              sleep:
                seconds: 5
          resources:
            requests:
              cpu: 500m
              memory: 1Gi
            # No CPU limit: a throttled node slows the publishers of its peers.
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: secrets, mountPath: /secrets, readOnly: true}
      volumes:
        - name: secrets
          secret:
            secretName: grapevine
            defaultMode: 288 # 0440
            items:
              - {key: password, path: password}
              - {key: cluster-key, path: cluster-key}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 2Gi
