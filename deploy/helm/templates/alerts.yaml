{{- if .Values.alerts.enabled }}
{{- /* Every series is limited to this release, or two releases would raise each other's alerts. */}}
{{- $scope := printf "job=%q, namespace=%q" (include "grapevine.name" .) .Release.Namespace }}
{{- $rules := .Files.Get "files/alerts.yml" | fromYaml }}
{{- range required "files/alerts.yml must be, or link to, deploy/monitoring/alerts.yml" $rules.groups }}
  {{- range .rules }}
    {{- $expr := .expr | replace `job="grapevine"` $scope }}
    {{- $expr = regexReplaceAll `\b(grapevine_\w+)\{` $expr (printf "${1}{%s, " $scope) }}
    {{- $expr = regexReplaceAll `\b(grapevine_\w+)([^\w{]|$)` $expr (printf "${1}{%s}${2}" $scope) }}
    {{- if eq .alert "GrapevineTooFewMembers" }}
      {{- $expr = regexReplaceAll `< \d+\s*$` $expr (printf "< %d" (int $.Values.replicas)) }}
    {{- end }}
    {{- $_ := set . "expr" $expr }}
  {{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "grapevine.metadata" (list . "" .Values.alerts.labels) | nindent 2 }}
spec: {{- toYaml $rules | nindent 2 }}
{{- end }}
