{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "grapevine.metadata" (list . "" dict) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "grapevine.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- include "grapevine.selector" . | nindent 14 }}
      ports:
        - {port: 7946, protocol: TCP}
        - {port: 7946, protocol: UDP}
    - from: {{- toYaml .Values.networkPolicy.clientsFrom | nindent 8 }}
      ports:
        - {port: 6379, protocol: TCP}
        {{- if .Values.sentinel.enabled }}
        - {port: {{ int .Values.sentinel.port }}, protocol: TCP}
        {{- end }}
    - from: {{- toYaml .Values.networkPolicy.httpFrom | nindent 8 }}
      ports:
        - {port: 8379, protocol: TCP}
    {{- if .Values.browsers.enabled }}
    - ports:
        - {port: 8380, protocol: TCP}
      {{- with .Values.networkPolicy.browsersFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
  egress:
    - to:
        - podSelector:
            matchLabels: {{- include "grapevine.selector" . | nindent 14 }}
      ports:
        - {port: 7946, protocol: TCP}
        - {port: 7946, protocol: UDP}
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
{{- end }}
