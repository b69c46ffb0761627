# Every key that the Docker CLI accepts. It needs nothing external, and its ports are 18000 to 18099.
version: "3.13"

x-rollout: &rollout
  parallelism: 2
  delay: 1m30s
  failure_action: pause
  monitor: 7s
  max_failure_ratio: 0.3
  order: start-first

services:
  web:
    image: tiny:1
    entrypoint: [/bin/sh, -c]
    command: sleep "86400"
    hostname: "web-{{.Task.Slot}}"
    user: "1000:1000"
    working_dir: /srv
    init: true
    read_only: true
    stdin_open: true
    tty: true
    isolation: default
    stop_signal: SIGINT
    stop_grace_period: 20s
    cap_add: [net_admin, CAP_SYS_TIME]
    cap_drop: [MKNOD, NET_ADMIN]
    dns: [192.0.2.53, 192.0.2.1]
    dns_search: example.test
    extra_hosts: ["mail:192.0.2.25", "archive=[2001:db8::1]"]
    env_file: web.env
    environment:
      COLOUR: teal
      WORKERS: 4
      PASSED_ON:
    labels:
      tier: front
    sysctls:
      net.core.somaxconn: 1024
    ulimits:
      nproc: 512
      nofile: {soft: 1024, hard: 4096}
    healthcheck:
      test: [CMD, "true"]
      interval: 30s
      timeout: 2500ms
      retries: 4
      start_period: 1m
      start_interval: 2s
    logging:
      driver: json-file
      options: {max-size: 5m, max-file: 3}
    ports:
      - 18080:80
      - {target: 53, published: 18053, protocol: udp, mode: host}
    networks:
      front:
        aliases: [www, site]
        driver_opts: {com.example.weight: 2}
        ipv4_address: 10.211.0.9
        ipv6_address: "2001:db8::9"
      default:
    volumes:
      - data:/var/lib/data
      - type: volume
        source: shared
        target: /shared
        read_only: true
        volume: {nocopy: true, subpath: web}
      - type: bind
        source: /etc/hostname
        target: /etc/node
        consistency: cached
        bind: {propagation: rslave}
      - type: tmpfs
        target: /scratch
        tmpfs: {size: 1048576}
    configs:
      - site
      - {source: motd, target: /etc/motd, uid: "1000", gid: "1001", mode: 0440}
    secrets:
      - {source: token, target: api-token, uid: "1000", gid: "1001", mode: 0o400}
    depends_on: [agent]
    deploy:
      mode: replicated
      replicas: 3
      endpoint_mode: vip
      labels: [team=shop, public]
      update_config: *rollout
      rollback_config:
        <<: *rollout
        parallelism: 0
        failure_action: continue
        order: stop-first
      restart_policy: {condition: on-failure, delay: 5s, max_attempts: 3, window: 2m}
      resources:
        limits: {cpus: "1.5", memory: 256M, pids: 100}
        reservations:
          cpus: "0.25"
          memory: 0.5gb
          generic_resources:
            - discrete_resource_spec: {kind: gpu, value: 2}
      placement:
        constraints: [node.role == manager, node.labels.zone!=east]
        preferences: [{spread: node.labels.zone}]
        max_replicas_per_node: 2

  agent:
    image: tiny
    restart: on-failure:5
    healthcheck: {disable: true}
    credential_spec: {config: site}
    networks: [back]
    deploy: {mode: global, endpoint_mode: dnsrr}

  migrate:
    image: docker.io/library/tiny:2
    credential_spec: {file: account.json}
    deploy: {mode: replicated-job, replicas: 2}

  sweep:
    image: tiny:1
    credential_spec: {registry: account}
    deploy: {mode: global-job}

  # Swarm has a use for none of these keys but the image.
  ignored:
    image: tiny:1
    build: {context: ., args: [A=1]}
    cgroup_parent: shop
    cgroupns_mode: host
    container_name: shop
    devices: [/dev/null:/dev/nothing]
    domainname: example.test
    expose: [80]
    external_links: [other]
    ipc: host
    links: [web]
    mac_address: 02:00:00:00:00:01
    network_mode: host
    oom_score_adj: 100
    pid: host
    privileged: true
    security_opt: [no-new-privileges]
    shm_size: 64M
    tmpfs: /run
    userns_mode: host

networks:
  front:
    driver: overlay
    driver_opts: {com.docker.network.driver.mtu: 1400}
    attachable: true
    labels: {tier: front}
    ipam:
      driver: default
      config: [{subnet: 10.211.0.0/24}]
  back:
    name: every-key-back
    internal: true
    external: false
  unused:

volumes:
  data:
    x-cluster-spec: {group: fast}
  shared:
    name: every-key-shared
    driver: local
    driver_opts: {type: tmpfs, device: tmpfs}
    labels: [backup=daily]
    external: false

configs:
  site:
    file: site.conf
    labels: {role: site}
  motd:
    name: every-key-motd
    file: ./site.conf
    template_driver: golang
    external: false

secrets:
  token:
    name: every-key-token
    file: token.txt
    labels: {role: token}
    template_driver: golang
    external: false
