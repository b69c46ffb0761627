# The embedded controller. docs/operations.md has the steps, and how to reach it.
#
#   openssl rand -hex 32 | (umask 077; tee token) | docker secret create swarmcli-cd-token -
#   docker config create swarmcli-cd-applications applications.yaml
#   docker stack deploy --compose-file compose/stack.yml swarmcli-cd

services:
  controller:
    image: swarmcli-cd:0.1.0
    environment:
      SWARMCLI_CD_ADMIN_TOKEN_FILE: /run/secrets/swarmcli-cd-token
      # To follow an app set in git, set these and remove both `configs` sections.
      # SWARMCLI_CD_APPSET_REPO: https://git.example.com/team/platform.git
      # SWARMCLI_CD_APPSET_REVISION: main
      # SWARMCLI_CD_APPSET_PATH: applications.yaml
    configs:
      - source: swarmcli-cd-applications
        target: /etc/swarmcli-cd/applications.yaml
    # Also mount each secret that an application names as `credentials` or `registryAuth`.
    secrets: [swarmcli-cd-token]
    volumes:
      - /var/run/docker.sock:/var/run/docker.sock:ro
      - swarmcli-cd-data:/var/lib/swarmcli-cd
    # No port is published: the token is root on the swarm, and would cross the network in the clear.
    deploy:
      replicas: 1
      placement:
        constraints: [node.role == manager]
      # The data folder has one user at a time. A new version that does not turn healthy is rolled back.
      update_config: {order: stop-first, failure_action: rollback, monitor: 30s}

configs:
  swarmcli-cd-applications: {external: true}

secrets:
  swarmcli-cd-token: {external: true}

volumes:
  swarmcli-cd-data:
