x-busybox: &busybox
  image: tiny:1  # any busybox image
  stop_signal: SIGKILL

services:
  storefront:
    <<: *busybox
    command: [sh, -c, "while true; do echo Selling in $$CURRENCY; sleep 10; done"]
    environment:
      CURRENCY: USD
    deploy:
      replicas: 1

  stock:
    <<: *busybox
    command: [sh, -c, "while true; do echo Counting the stock; sleep 10; done"]
