# Its paths are relative to the first file's folder.
services:
  web:
    image: tiny:2
    command: sleep 2
    entrypoint: []
    user: ""
    init: false
    tty: false
    stop_grace_period: 0s
    cap_add: [KILL]
    dns: [192.0.2.1, 192.0.2.2]
    extra_hosts: {a: 192.0.2.1}
    env_file: prod/web.env
    environment: {CHANGED: b, BLANKED: "", BARE: null, WAS_EMPTY: null, ADDED: b}
    labels: {blanked: "", added: b}
    sysctls: {net.ipv4.ip_forward: 1}
    ulimits: {nofile: 5}
    healthcheck: {test: [CMD, b], timeout: 1s, retries: 0}
    logging: {options: {max-file: "2"}}
    ports: ["18280:8080", {target: 79, published: 18279, mode: host}]
    volumes: ["data:/data:ro", "/b:/a", "/m:/m"]
    configs: [{source: site, target: /two}, extra]
    networks:
      front: {aliases: [b], driver_opts: {b: b}}
      back:
      side: {}
      default:
    deploy:
      replicas: 0
      labels: {b: 2}
      update_config: {parallelism: 0, delay: 0s, order: start-first, max_failure_ratio: 0}
      rollback_config: {delay: 1s}
      restart_policy: {condition: on-failure, delay: 0s, max_attempts: 0}
      resources:
        limits: {memory: 128M, cpus: "0"}
        reservations: {cpus: "", generic_resources: [{discrete_resource_spec: {kind: b, value: 2}}]}
      placement:
        constraints: [node.role == manager, node.labels.a == b]
        preferences: [{spread: node.labels.b}]
        max_replicas_per_node: 0
  other-driver:
    logging: {driver: local}
    dns: []
  no-options:
    logging: {options: {max-size: 1m}}
    volumes: ["/z:/z", "/a:/a"]
  empty-options:
    logging: {driver: local, options: {max-size: 1m}}
  added:
    image: tiny:1

networks:
  front: {labels: {b: b}}
  back:

volumes:
  data: {labels: {b: b}}

configs:
  site: {file: prod/two.conf}
  extra: {file: one.conf}
