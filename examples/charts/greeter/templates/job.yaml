{{- if eq .Values.role "job" }}
services:
  job:
    image: {{ quote .Values.image }}
    command: [echo, {{ printf "%s is ready" .Release.Name | quote }}]
    deploy:
      mode: replicated-job
      restart_policy:
        condition: on-failure
        max_attempts: 2
{{- end }}
