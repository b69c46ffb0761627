# The app set of `make demo`, which treats this folder as the root of a repository.
defaults:
  source:
    repoURL: https://git.example.com/team/infra.git
    revision: main
  syncPolicy:
    automated: true

applications:
  # Follows git, and undoes changes that are made by hand.
  - name: hello
    source:
      compose:
        release: hello
        files: [hello/stack.yml]
        env: {REPLICAS: "2"}
    driftDetection: live

  # Shows what a commit would change, and waits for `swarmcli-cd app sync shop`.
  - name: shop
    source:
      compose:
        release: shop
        files: [shop/stack.yml]
    syncPolicy:
      automated: false

  # Two releases of one chart, in waves: a job, then a web server.
  - name: greeter
    source:
      releaseFile: charts/releases.yaml

  # Degraded until SMTP_HOST has a value.
  - name: mailer
    source:
      compose:
        release: mailer
        files: [mailer/stack.yml]
        env: {SMTP_HOST: ""}
