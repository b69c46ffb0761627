services:
  web:
    image: tiny:1  # any busybox image
    command: [sh, -c, "echo Serving: $$(cat /www/index.html); exec httpd -f -p 8080 -h /www"]
    stop_signal: SIGKILL  # httpd has nothing to finish, and ignores SIGTERM as the first process
    configs:
      - source: page
        target: /www/index.html
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/"]
      interval: 2s
    deploy:
      replicas: ${REPLICAS:-1}

configs:
  page:
    file: index.html  # an edit makes a new config, and restarts the services that mount it
