services:
  sender:
    image: tiny:1  # any busybox image
    command:
      - sh
      - -c
      - |
        [ -n "$$SMTP_HOST" ] || { echo "SMTP_HOST is empty" >&2; exit 1; }
        while true; do echo "Sending through $$SMTP_HOST"; sleep 10; done
    stop_signal: SIGKILL
    environment:
      SMTP_HOST: ${SMTP_HOST}
    deploy:
      restart_policy:
        delay: 1s
        max_attempts: 3
