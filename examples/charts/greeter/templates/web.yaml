{{- if eq .Values.role "web" }}
services:
  web:
    image: {{ quote .Values.image }}
    command: [httpd, -f, -p, "8080", -h, /www]
    stop_signal: SIGKILL  # httpd has nothing to finish, and ignores SIGTERM as the first process
    configs:
      - source: page
        target: /www/index.html
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/"]
      interval: 2s
    deploy:
      replicas: {{ .Values.replicas }}

configs:
  page:
    file: values/page
    # Swarm cannot change a config, so its name follows its content.
    name: {{ .Release.Name }}_page-{{ sha256sum .Values.page | trunc 12 }}
{{- end }}
