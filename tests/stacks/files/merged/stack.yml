# Deployed with prod/stack.yml and then last.yml.
services:
  web:
    image: tiny:1
    command: [sleep, "1"]
    entrypoint: [env]
    user: nobody
    init: true
    tty: true
    stop_grace_period: 5s
    cap_add: [CHOWN]
    dns: 192.0.2.1
    extra_hosts: ["b:192.0.2.2"]
    environment: {KEPT: a, CHANGED: a, BLANKED: a, BARE: a, FROM_FILE: a, WAS_EMPTY: ""}
    labels: {kept: a, blanked: a}
    sysctls: {net.core.somaxconn: 1}
    ulimits: {nofile: {soft: 1, hard: 2}, nproc: 3}
    healthcheck: {test: [CMD, a], interval: 5s, retries: 3}
    logging: {driver: json-file, options: {max-size: 1m}}
    ports: ["18281:81", "18280:80", "18253:53/tcp", "18253:53/udp"]
    volumes: ["/z:/z", "data:/data:nocopy", "/a:/a:rshared"]
    configs: [{source: site, target: /one, mode: 0400}]
    secrets: [token]
    networks:
      front: {aliases: [a], driver_opts: {a: a}}
      back: {aliases: [a]}
      side: {aliases: [a]}
    deploy:
      replicas: 3
      labels: [a=1]
      update_config: {parallelism: 3, delay: 5s, max_failure_ratio: 0.5}
      restart_policy: {condition: any, delay: 5s, max_attempts: 3}
      resources:
        limits: {cpus: "1", memory: 64M}
        reservations: {cpus: "1", generic_resources: [{discrete_resource_spec: {kind: a, value: 1}}]}
      placement:
        constraints: [node.role == manager]
        preferences: [{spread: node.labels.a}]
        max_replicas_per_node: 2
  other-driver:
    image: tiny:1
    logging: {driver: json-file, options: {max-size: 1m}}
    volumes: ["/z:/z", "/a:/a"]
    ports: ["81", "82"]
  no-options:
    image: tiny:1
    logging: {driver: json-file}
  empty-options:
    image: tiny:1
    logging: {options: {}}
  untouched:
    image: tiny:1
    volumes: ["/z:/z", "/a:/a"]

networks:
  front: {attachable: true, labels: {a: a}}
  back: {internal: true}
  side:

volumes:
  data: {driver: local, labels: {a: a}}

configs:
  site: {file: one.conf, labels: {a: a}}

secrets:
  token: {file: one.conf}
