{{- if .Values.serviceMonitor.enabled }}
{{- $name := include "grapevine.name" . }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "grapevine.metadata" (list . "" .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "grapevine.selector" . | nindent 6 }}
      app.kubernetes.io/component: mesh
  endpoints:
    - port: http
      path: /metrics
      scheme: {{ ternary "https" "http" .Values.tls.enabled }}
      interval: {{ .Values.serviceMonitor.interval }}
      {{- with .Values.serviceMonitor.basicAuthSecret }}
      basicAuth:
        username: {name: {{ quote . }}, key: username}
        password: {name: {{ quote . }}, key: password}
      {{- else }}
      authorization:
        credentials: {name: {{ include "grapevine.authSecret" . | quote }}, key: password}
      {{- end }}
      {{- if .Values.tls.enabled }}
      {{- /* Prometheus connects to a pod's address, which no certificate names. */}}
      {{- $tls := dict "serverName" (printf "%s.%s.svc" $name .Release.Namespace) "ca" (dict "secret" (dict "name" .Values.tls.existingSecret "key" "ca.crt")) }}
      {{- range $field, $value := .Values.serviceMonitor.tlsConfig }}
      {{- $_ := set $tls $field $value }}
      {{- end }}
      tlsConfig: {{- toYaml $tls | nindent 8 }}
      {{- end }}
      relabelings:
        - {action: replace, targetLabel: job, replacement: {{ quote $name }}}
        # A pod keeps its name when it is replaced, but not its address.
        - {action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_name]}
{{- end }}
