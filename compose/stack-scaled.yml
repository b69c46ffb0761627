# The scaled-out controller. docs/operations.md has the steps, and how to reach it.
#
#   openssl rand -hex 32 | (umask 077; tee token) | docker secret create swarmcli-cd-token -
#   for name in secret-key database-password broker-password; do
#     openssl rand -hex 32 | docker secret create swarmcli-cd-$name -
#   done
#   echo "admin:$(openssl rand -hex 16)" | (umask 077; tee flower-login) | docker secret create swarmcli-cd-flower-login -
#   docker config create swarmcli-cd-applications applications.yaml
#   docker node update --label-add swarmcli-cd.database=true NODE
#   docker stack deploy --compose-file compose/stack-scaled.yml swarmcli-cd

x-image: &image swarmcli-cd:0.1.0

x-broker: &broker
  SWARMCLI_CD_BROKER_URL: redis://redis
  SWARMCLI_CD_BROKER_PASSWORD_FILE: /run/secrets/swarmcli-cd-broker-password
  SWARMCLI_CD_HEALTH_LISTEN: 127.0.0.1:8080

x-environment: &environment
  <<: *broker
  SWARMCLI_CD_DATABASE_URL: postgresql://swarmcli-cd@postgres/swarmcli-cd
  SWARMCLI_CD_DATABASE_PASSWORD_FILE: /run/secrets/swarmcli-cd-database-password
  # To follow an app set in git, set these and remove both `configs` sections.
  # SWARMCLI_CD_APPSET_REPO: https://git.example.com/team/platform.git
  # SWARMCLI_CD_APPSET_REVISION: main
  # SWARMCLI_CD_APPSET_PATH: applications.yaml

# All replicas at once, so that two workers never disagree about the app set.
x-update: &update {parallelism: 0, order: stop-first, failure_action: rollback, monitor: 30s}

services:
  # No port is published: the token is root on the swarm, and would cross the network in the clear.
  web:
    image: *image
    command: [web]
    environment:
      <<: *environment
      SWARMCLI_CD_ADMIN_TOKEN_FILE: /run/secrets/swarmcli-cd-token
      SWARMCLI_CD_SECRET_KEY_FILE: /run/secrets/swarmcli-cd-secret-key
    secrets: [swarmcli-cd-token, swarmcli-cd-secret-key, swarmcli-cd-database-password, swarmcli-cd-broker-password]
    networks: [private]
    deploy:
      update_config: *update

  worker:
    image: *image
    command: [worker]
    environment: *environment
    configs:
      - source: swarmcli-cd-applications
        target: /etc/swarmcli-cd/applications.yaml
    # Also mount each secret that an application names as `credentials` or `registryAuth`, here and nowhere else.
    secrets: [swarmcli-cd-database-password, swarmcli-cd-broker-password]
    volumes:
      - /var/run/docker.sock:/var/run/docker.sock:ro
      - mirrors:/var/lib/swarmcli-cd
    networks: [private]
    deploy:
      replicas: 2
      placement:
        constraints: [node.role == manager]
      update_config: *update
      rollback_config: {parallelism: 0}

  beat:
    image: *image
    command: [beat]
    environment: *environment
    secrets: [swarmcli-cd-database-password, swarmcli-cd-broker-password]
    networks: [private]
    deploy:
      update_config: *update

  flower:
    image: *image
    command: [flower]
    environment:
      <<: *broker
      SWARMCLI_CD_FLOWER_LOGIN_FILE: /run/secrets/swarmcli-cd-flower-login
    secrets: [swarmcli-cd-flower-login, swarmcli-cd-broker-password]
    networks: [private]
    deploy:
      update_config: *update

  postgres:
    image: postgres:17
    command: [postgres, --max-connections=300]
    environment:
      POSTGRES_USER: swarmcli-cd
      POSTGRES_PASSWORD_FILE: /run/secrets/swarmcli-cd-database-password
    secrets: [swarmcli-cd-database-password]
    volumes: [database:/var/lib/postgresql/data]
    networks: [private]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=swarmcli-cd]
      interval: 10s
      start_period: 2m
    deploy:
      # A virtual IP drops connections that have been idle for a quarter of an hour.
      endpoint_mode: dnsrr
      # Its volume is on one node. Label exactly one.
      placement:
        constraints: [node.labels.swarmcli-cd.database == true]

  # It keeps nothing: whatever it loses is sent again.
  redis:
    image: redis:7.2
    user: redis
    command:
      - sh
      - -c
      - |
        exec redis-server - <<END
        save ""
        requirepass "$$(cat /run/secrets/swarmcli-cd-broker-password)"
        END
    secrets: [swarmcli-cd-broker-password]
    networks: [private]
    healthcheck:
      test: REDISCLI_AUTH=$$(cat /run/secrets/swarmcli-cd-broker-password) redis-cli ping | grep -q PONG
      interval: 10s
    deploy:
      endpoint_mode: dnsrr

networks:
  # No other stack can be allowed onto it. Containers reach git through their node's gateway.
  private:
    driver_opts: {encrypted: ""}

configs:
  swarmcli-cd-applications: {external: true}

secrets:
  swarmcli-cd-token: {external: true}
  swarmcli-cd-secret-key: {external: true}
  swarmcli-cd-database-password: {external: true}
  swarmcli-cd-broker-password: {external: true}
  swarmcli-cd-flower-login: {external: true}

volumes:
  database:
  mirrors:
