{{- $name := include "grapevine.name" . }}
{{- $voters := include "grapevine.voters" . }}
{{- $users := include "grapevine.usersSecret" . }}
{{- $sentinelSecret := and .Values.sentinel.enabled .Values.sentinel.passwordSecret }}
{{- $tokens := include "grapevine.tokensSecret" . }}
{{- $tokenKeys := and .Values.browsers.enabled .Values.browsers.keysSecret }}
{{- $scheme := ternary "HTTPS" "HTTP" .Values.tls.enabled }}
{{- $annotations := deepCopy .Values.podAnnotations }}
{{- if not .Values.auth.existingSecret }}
{{- /* A node reads these two only at its start, so a change must replace the pods. */}}
{{- include "grapevine.fillAuth" . }}
{{- $_ := set $annotations "checksum/auth" (list .Values.auth.clusterKey .Values.auth.password | toJson | sha256sum) }}
{{- end }}
{{- if and .Values.browsers.enabled .Values.browsers.tokenSecrets }}
{{- $_ := set $annotations "checksum/tokens" (toJson .Values.browsers.tokenSecrets | sha256sum) }}
{{- end }}
{{- include "grapevine.keepVoters" . }}
# deploy/kubernetes gives the reasons for the probes, pauses and other fixed fields.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "grapevine.metadata" (list . "" dict) | nindent 2 }}
  {{- with $voters }}
  annotations:
    grapevine/voters: {{ . }}
  {{- end }}
spec:
  replicas: {{ int .Values.replicas }}
  serviceName: {{ $name }}-mesh
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "grapevine.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "grapevine.selector" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with $annotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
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
          whenUnsatisfiable: {{ ternary "DoNotSchedule" "ScheduleAnyway" .Values.sharedKeys.enabled }}
          labelSelector:
            matchLabels: {{- include "grapevine.selector" . | nindent 14 }}
      containers:
        - name: grapevine
          image: {{ print .Values.image.repository ":" .Values.image.tag | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --name=$(POD_NAME)
            - --advertise=$(POD_IP)
            - --join={{ $name }}-mesh
            {{- if and .Values.sentinel.enabled .Values.tls.enabled }}
            - --sentinel-announce-ip=$(POD_NAME).{{ $name }}-mesh.{{ .Release.Namespace }}.svc
            {{- end }}
            {{- range $setting, $value := .Values.settings }}
            - {{ printf "--%s=%s" $setting (include "grapevine.setting" $value) | quote }}
            {{- end }}
          # What `kubectl exec ... -- grapevine status` needs is here rather than in the arguments.
          env:
            {{- with $voters }}
            - {name: GRAPEVINE_SHARED_KEYS, value: {{ quote . }}}
            {{- end }}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: GRAPEVINE_REQUIREPASS_FILE, value: /secrets/password}
            - {name: GRAPEVINE_CLUSTER_KEY_FILE, value: /secrets/cluster-key}
            {{- if $users }}
            - {name: GRAPEVINE_ACLFILE, value: /users/users.acl}
            {{- end }}
            {{- if .Values.sentinel.enabled }}
            - {name: GRAPEVINE_SENTINEL_PORT, value: "{{ int .Values.sentinel.port }}"}
            {{- end }}
            {{- if $sentinelSecret }}
            - {name: GRAPEVINE_SENTINEL_REQUIREPASS_FILE, value: /sentinel/password}
            {{- end }}
            {{- if .Values.browsers.enabled }}
            - {name: GRAPEVINE_PUBLIC_PORT, value: "8380"}
            {{- end }}
            {{- if $tokens }}
            - {name: GRAPEVINE_TOKEN_SECRET_FILE, value: /tokens/token-secret}
            {{- end }}
            {{- if $tokenKeys }}
            - {name: GRAPEVINE_TOKEN_KEY_FILE, value: /token-keys/token-keys}
            {{- end }}
            {{- if .Values.tls.enabled }}
            - {name: GRAPEVINE_PORT, value: "0"}
            - {name: GRAPEVINE_TLS_PORT, value: "6379"}
            - {name: GRAPEVINE_TLS_CERT_FILE, value: /tls/tls.crt}
            - {name: GRAPEVINE_TLS_KEY_FILE, value: /tls/tls.key}
            - {name: GRAPEVINE_TLS_AUTH_CLIENTS, value: {{ get (dict "none" "no" "optional" "optional" "required" "yes") .Values.tls.clientCertificates | quote }}}
            {{- if ne .Values.tls.clientCertificates "none" }}
            - {name: GRAPEVINE_TLS_CA_CERT_FILE, value: /tls/ca.crt}
            {{- end }}
            {{- end }}
          ports:
            - {name: redis, containerPort: 6379, protocol: TCP}
            - {name: mesh-tcp, containerPort: 7946, protocol: TCP}
            - {name: mesh-udp, containerPort: 7946, protocol: UDP}
            - {name: http, containerPort: 8379, protocol: TCP}
            {{- if .Values.sentinel.enabled }}
            - {name: sentinel, containerPort: {{ int .Values.sentinel.port }}, protocol: TCP}
            {{- end }}
            {{- if .Values.browsers.enabled }}
            - {name: public, containerPort: 8380, protocol: TCP}
            {{- end }}
          {{- if $voters }}
          startupProbe:
            httpGet: {path: /startupz, port: http, scheme: {{ $scheme }}}
            initialDelaySeconds: 10
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 1800
          {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ $scheme }}}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ $scheme }}}
            initialDelaySeconds: 10
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 3
          lifecycle:
            preStop:
              sleep:
                seconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          # A mount with a subPath would not see changes of its Secret.
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: secrets, mountPath: /secrets, readOnly: true}
            {{- if $users }}
            - {name: users, mountPath: /users, readOnly: true}
            {{- end }}
            {{- if $sentinelSecret }}
            - {name: sentinel, mountPath: /sentinel, readOnly: true}
            {{- end }}
            {{- if $tokens }}
            - {name: tokens, mountPath: /tokens, readOnly: true}
            {{- end }}
            {{- if $tokenKeys }}
            - {name: token-keys, mountPath: /token-keys, readOnly: true}
            {{- end }}
            {{- if .Values.tls.enabled }}
            - {name: tls, mountPath: /tls, readOnly: true}
            {{- end }}
      volumes:
        - name: secrets
          secret:
            secretName: {{ include "grapevine.authSecret" . | quote }}
            defaultMode: 288 # 0440
            items:
              - {key: password, path: password}
              - {key: cluster-key, path: cluster-key}
        {{- with $users }}
        - name: users
          secret:
            secretName: {{ quote . }}
            defaultMode: 288
            items:
              - {key: users.acl, path: users.acl}
        {{- end }}
        {{- with $sentinelSecret }}
        - name: sentinel
          secret:
            secretName: {{ quote . }}
            defaultMode: 288
            items:
              - {key: password, path: password}
        {{- end }}
        {{- with $tokens }}
        - name: tokens
          secret:
            secretName: {{ quote . }}
            defaultMode: 288
            items:
              - {key: token-secret, path: token-secret}
        {{- end }}
        {{- with $tokenKeys }}
        - name: token-keys
          secret:
            secretName: {{ quote . }}
            defaultMode: 288
            items:
              - {key: token-keys, path: token-keys}
        {{- end }}
        {{- if .Values.tls.enabled }}
        - name: tls
          secret:
            secretName: {{ quote .Values.tls.existingSecret }}
            defaultMode: 288
            items:
              - {key: tls.crt, path: tls.crt}
              - {key: tls.key, path: tls.key}
              {{- if ne .Values.tls.clientCertificates "none" }}
              - {key: ca.crt, path: ca.crt}
              {{- end }}
        {{- end }}
  {{- if not .Values.persistence.enabled }}
        - {name: data, emptyDir: {}}
  {{- else }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.persistence.size }}
  {{- end }}
