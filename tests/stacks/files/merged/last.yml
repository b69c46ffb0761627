services:
  added:
    hostname: last
    deploy: {mode: global}
