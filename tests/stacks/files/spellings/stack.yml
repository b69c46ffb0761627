# Other spellings, empty values and variables. It needs the network, config and secret named spellings-shared,
# and the variables TAG=2, COUNT=3, ON=yes, MODE=0440, PORT=18101 and BLANK, which is empty.
services:
  bare:
    image: tiny:1

  empty:
    image: tiny:1
    command: ""
    entrypoint: []
    init: false
    dns: []
    environment: []
    healthcheck: {}
    logging: {}
    credential_spec: {}
    networks: []
    stop_grace_period: 0s
    restart: "no"
    deploy:
      replicas: 0
      update_config: {}
      restart_policy: {delay: 0s, max_attempts: 0}
      resources: {limits: {}, reservations: {cpus: "0"}}

  typing:
    image: registry.example.test:5000/team/app
    restart: unless-stopped
    command: |
      run 'a  b' "c \"d\" \e" f\ g h#i '' # a comment
      next
    cap_add: [all, CHOWN]
    cap_drop: [ALL, kill]
    extra_hosts: {b: 192.0.2.2, a-b: 192.0.2.3, a: "::1"}
    sysctls: [net.ipv4.ip_forward=1]
    healthcheck: {test: exit 0}
    environment:
      WORD: yes
      TIME: 22:22
      OCTAL: 0440
      NOT_OCTAL: 089
      VERSION: 1.10
      THOUSAND: 1e3
      MILLION: 1000000.0
      SMALL: 0.00001
      HEX: 0x1F
      GROUPED: 1_000
      SCRIPT: "日本語 é"
      TEMPLATE: '{{index .Service.Labels "a.b"}} {{"{{"}}'
      A: prefix of the next
      A-B: sorts before it
    labels: {none: null, number: 2.50}
    ports:
      - 2222
      - 18122:22
      - 18153:53/UDP
      - 18153:53
      - 0.0.0.0:18108-18111:98-101
      - 18120-18121:80
      - {target: 9, protocol: sctp}

  mounts:
    image: tiny:1
    volumes:
      - /anonymous
      - /etc/ssl:/ssl:ro,z,rshared
      - cache:/cache:nocopy,rw
      - outside:/outside:ro
      - old:/old
      - 'C:\data:D:\data:ro'
      - {type: npipe, source: '\\.\pipe\engine', target: '\\.\pipe\engine'}
      - {type: bind, source: /srv, target: /srv, bind: {create_host_path: true}}
      - {type: tmpfs, target: /tmp}
    networks: [shared]
    configs: [{source: shared, UID: "7"}]
    secrets: [shared]

  on-host:
    image: tiny@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
    networks: [host]

  variables:
    image: tiny:${TAG}
    tty: ${ON}
    ports: [{target: 80, published: "${PORT}"}]
    configs: [{source: shared, mode: "${MODE}"}]
    environment:
      - TAG
      - COUNT=
      - UNSET
      - PLAIN=$TAG/${TAG}
      - DEFAULTS=${UNSET:-a} ${UNSET-b} ${BLANK:-c} ${BLANK-d}
      - ESCAPED=$$TAG $${TAG}
    labels:
      $TAG: keys are not interpolated
    deploy:
      replicas: ${COUNT}
      labels: ["in.${TAG}.a.list=they are"]

networks:
  shared: {external: true, name: spellings-shared}
  host: {external: true}

volumes:
  cache: {driver_opts: {}}
  outside: {external: true}
  old: {external: {name: older}}

configs:
  shared: {external: {name: spellings-shared}}

secrets:
  shared: {external: true, name: spellings-shared}
