{{- if .Values.dashboard.enabled }}
{{- $dashboard := .Files.Get "files/dashboard.json" }}
{{- $_ := required "files/dashboard.json must be, or link to, deploy/monitoring/dashboard.json" (fromJson $dashboard).panels }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "grapevine.metadata" (list . "-dashboard" .Values.dashboard.labels) | nindent 2 }}
data:
  grapevine.json: {{ quote $dashboard }}
{{- end }}
