{{- if not .Values.auth.existingSecret }}
{{- include "grapevine.fillAuth" . }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "grapevine.metadata" (list . "" dict) | nindent 2 }}
  annotations:
    # It outlasts an uninstall, as the volumes do, and a new install takes it up.
    helm.sh/resource-policy: keep
data:
  password: {{ b64enc .Values.auth.password | quote }}
  cluster-key: {{ b64enc .Values.auth.clusterKey | quote }}
{{- end }}
{{- with .Values.users.rules }}
{{- $file := "" }}
{{- range $user, $rules := . }}
{{- $file = printf "%suser %s %s\n" $file $user (regexReplaceAll "\\s+" (trim $rules) " ") }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "grapevine.metadata" (list $ "-users" dict) | nindent 2 }}
data:
  users.acl: {{ b64enc $file | quote }}
{{- end }}
{{- if and .Values.browsers.enabled .Values.browsers.tokenSecrets }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "grapevine.metadata" (list . "-tokens" dict) | nindent 2 }}
data:
  token-secret: {{ join "\n" .Values.browsers.tokenSecrets | b64enc | quote }}
{{- end }}
