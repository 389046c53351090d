# Reaches any ready pod: for pub/sub, shared keys and Sentinel clients.
apiVersion: v1
kind: Service
metadata:
  {{- include "grapevine.metadata" (list . "" dict) | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "grapevine.selector" . | nindent 4 }}
  ports:
    - {name: redis, port: 6379, targetPort: redis, protocol: TCP}
    {{- if .Values.sentinel.enabled }}
    - {name: sentinel, port: {{ int .Values.sentinel.port }}, targetPort: sentinel, protocol: TCP}
    {{- end }}
---
# Resolves to every pod, ready or not, for joining and scraping, and gives each pod a name.
apiVersion: v1
kind: Service
metadata:
  {{- include "grapevine.metadata" (list . "-mesh" (dict "app.kubernetes.io/component" "mesh")) | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "grapevine.selector" . | nindent 4 }}
  ports:
    - {name: redis, port: 6379, targetPort: redis, protocol: TCP}
    - {name: mesh-tcp, port: 7946, targetPort: mesh-tcp, protocol: TCP}
    - {name: mesh-udp, port: 7946, targetPort: mesh-udp, protocol: UDP}
    - {name: http, port: 8379, targetPort: http, protocol: TCP}
    {{- if .Values.sentinel.enabled }}
    - {name: sentinel, port: {{ int .Values.sentinel.port }}, targetPort: sentinel, protocol: TCP}
    {{- end }}
