{{- if .Values.browsers.enabled }}
# Apart from the clients' Service, so that opening this one to the internet does not open the Redis port.
apiVersion: v1
kind: Service
metadata:
  {{- include "grapevine.metadata" (list . "-public" (dict "app.kubernetes.io/component" "public")) | nindent 2 }}
  {{- with .Values.browsers.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.browsers.service.type }}
  selector: {{- include "grapevine.selector" . | nindent 4 }}
  ports:
    - {name: public, port: {{ int .Values.browsers.service.port }}, targetPort: public, protocol: TCP}
{{- $ingress := .Values.browsers.ingress }}
{{- if $ingress.enabled }}
{{- /* Streams stay open and unbuffered. The access log is off because it would have ?token=. */}}
{{- $annotations := dict
  "nginx.ingress.kubernetes.io/proxy-read-timeout" "3600"
  "nginx.ingress.kubernetes.io/proxy-send-timeout" "3600"
  "nginx.ingress.kubernetes.io/proxy-buffering" "off"
  "nginx.ingress.kubernetes.io/enable-access-log" "false"
  "nginx.ingress.kubernetes.io/backend-protocol" (ternary "HTTPS" "HTTP" .Values.tls.enabled) }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "grapevine.metadata" (list . "" dict) | nindent 2 }}
  annotations: {{- mergeOverwrite $annotations $ingress.annotations | toYaml | nindent 4 }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $ingress.tlsSecret }}
  tls:
    - hosts: [{{ quote $ingress.host }}]
      secretName: {{ quote . }}
  {{- end }}
  rules:
    - host: {{ quote $ingress.host }}
      http:
        paths:
          {{- range $ingress.paths }}
          - path: {{ quote . }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "grapevine.name" $ }}-public
                port: {name: public}
          {{- end }}
{{- end }}
{{- end }}
